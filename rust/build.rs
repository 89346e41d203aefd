//! Links libcurig.a, from CURIG_LIB_DIR or from where pkg-config says that it is installed.

use std::{env, process::Command};

fn installed_folder() -> Option<String> {
    let output = Command::new("pkg-config")
        .args(["--variable=libdir", "curig"])
        .output()
        .ok()?;
    let folder = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| folder.trim().to_owned())
}

fn main() {
    println!("cargo:rerun-if-env-changed=CURIG_LIB_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = env::var("CURIG_LIB_DIR")
        .ok()
        .or_else(installed_folder)
        .expect("libcurig is not installed: set CURIG_LIB_DIR to the folder of libcurig.a");
    println!("cargo:rerun-if-changed={folder}/libcurig.a");
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib=static=curig");
    println!("cargo:rustc-link-lib=stdc++");
}
