//! Builds libcurig from the sources in native/, or takes a built one from CURIG_LIB_DIR.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

const FETCH_PACKAGES: &str = "libarchive-dev libisal-dev liblzma-dev libzstd-dev libbz2-dev \
                              libssl-dev libcurl4-openssl-dev";

fn variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// By the names that the cc crate reads.
fn tool_setting(name: &str) -> Option<String> {
    let target = env::var("TARGET").unwrap().replace('-', "_");
    variable(&format!("{name}_{target}")).or_else(|| variable(name))
}

fn tool(name: &str, default: &str) -> Command {
    let is_cross = env::var("TARGET") != env::var("HOST");
    let cpu = env::var("CARGO_CFG_TARGET_ARCH").unwrap();
    let prefix = if is_cross {
        format!("{cpu}-linux-gnu-")
    } else {
        String::new()
    };
    let line = tool_setting(name).unwrap_or(prefix + default);
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

fn run(command: &mut Command) -> String {
    let help = "curig needs a C++20 compiler (g++ 12 or clang 14)";
    let output = command.output();
    let output = output.unwrap_or_else(|error| panic!("{help}: {command:?}: {error}"));
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{said}\n{help}, and for the feature `fetch` what Debian calls {FETCH_PACKAGES}"
    );
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn compiler() -> Command {
    let mut command = tool("CXX", "g++");
    let level = if env::var("OPT_LEVEL").unwrap() == "0" {
        "-O0"
    } else {
        "-O2"
    };
    command.args([
        "-std=c++20",
        level,
        "-w",
        "-fPIC",
        "-ffunction-sections",
        "-fdata-sections",
    ]);
    command.args([
        "-Inative/src",
        "-Inative/include",
        "-isystem",
        "third_party",
    ]);
    command.args(
        tool_setting("CXXFLAGS")
            .unwrap_or_default()
            .split_whitespace(),
    );
    command
}

/// The arguments of each call of a command in one of curig's CMake files.
fn cmake_calls(file: &str, start: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(Path::new("native").join(file)).unwrap();
    let calls = text.lines().filter_map(|line| line.strip_prefix(start));
    calls
        .map(|rest| {
            rest.trim_end_matches(')')
                .split_whitespace()
                .map(String::from)
                .collect()
        })
        .collect()
}

/// The probe, the launcher and the auditor, which libcurig carries as data.
fn embedded_programs(out: &Path) -> String {
    let mut text = format!("#define CURIG_VERSION {:?}\n", env!("CARGO_PKG_VERSION"));
    for name in ["probe", "launcher", "auditor"] {
        let kind = if name == "auditor" { "-shared" } else { "-pie" };
        run(compiler()
            .args([
                "-Os",
                "-fno-exceptions",
                "-fvisibility=hidden",
                "-s",
                kind,
                "-o",
            ])
            .arg(out.join(name))
            .arg(format!("native/src/launch/bin/{name}.cc"))
            .args(["-Wl,-z,now,--gc-sections,--as-needed", "-ldl"]));
        text += &format!(
            "#define CURIG_{}_FILE {:?}\n",
            name.to_uppercase(),
            out.join(name)
        );
    }
    text
}

/// Each is compiled as one file. Like CMake's unity build, it leaves some sources on their own.
fn units(modules: &[String]) -> Vec<String> {
    let include =
        |path: &PathBuf| format!("#include {:?}\n", path.strip_prefix("native/src").unwrap());
    let mut units = Vec::new();
    for module in modules {
        let folders = [module.clone(), format!("{module}/rules")];
        let listings = folders
            .iter()
            .flat_map(|name| fs::read_dir(format!("native/src/{name}")));
        let mut sources: Vec<_> = listings
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect();
        sources.retain(|path| path.extension().map_or(false, |ending| ending == "cc"));
        sources.sort();
        let (apart, together): (Vec<_>, Vec<_>) = sources.into_iter().partition(|path| {
            ["format.cc", "checksum.cc", "checksum_wide.cc", "toml_tree.cc"]
                .iter()
                .any(|name| path.ends_with(name))
        });
        units.extend(apart.iter().map(include));
        units.extend(
            together
                .chunks(12)
                .map(|chunk| chunk.iter().map(include).collect()),
        );
    }
    for call in cmake_calls("cmake/Templates.cmake", "curig_embed(") {
        if modules.contains(&call[0]) {
            let text = fs::read_to_string(format!("native/src/{}/{}", call[0], call[2])).unwrap();
            units.push(format!(
                "#include <string_view>\nnamespace curig {{ std::string_view {}() {{\n\
                 __attribute__((section(\"curig_texts\"))) static const char text[] = \
                 R\"curig({text})curig\";\nreturn text; }} }}\n",
                call[1]
            ));
        }
    }
    units
}

fn build(out: &Path, name: &str, modules: &[String]) {
    println!("cargo:rerun-if-changed=native");
    let macros = embedded_programs(out);
    let mut objects = Vec::new();
    let mut commands = Vec::new();
    for (number, unit) in units(modules).iter().enumerate() {
        let source = out.join(format!("unit{number}.cc"));
        fs::write(&source, macros.clone() + unit).unwrap();
        objects.push(source.with_extension("o"));
        let mut command = compiler();
        command
            .args(["-fvisibility=hidden", "-c", "-o"])
            .arg(&objects[number])
            .arg(source);
        commands.push(command);
    }
    let commands = Mutex::new(commands);
    let next = || commands.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..env::var("NUM_JOBS").map_or(1, |jobs| jobs.parse().unwrap_or(1)) {
            scope.spawn(|| while next().map(|mut command| run(&mut command)).is_some() {});
        }
    });
    let library = out.join(format!("lib{name}.a"));
    fs::remove_file(&library).ok();
    run(tool("AR", "ar").arg("crs").arg(library).args(objects));
}

/// Cargo does not tell a build script that nothing is to be linked, so its command line is read.
fn is_only_checked() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let parent = status
        .lines()
        .find_map(|line| line.strip_prefix("PPid:"))
        .unwrap_or_default();
    let line = fs::read_to_string(format!("/proc/{}/cmdline", parent.trim())).unwrap_or_default();
    let verb = line
        .split('\0')
        .skip(1)
        .find(|word| !word.starts_with(['-', '+']));
    let only_checks = ["check", "c", "clippy", "fix", "doc", "d", "rustdoc"];
    variable("CURIG_ALWAYS_BUILD").is_none() && only_checks.contains(&verb.unwrap_or_default())
}

/// Statically where that suits a shared library too, so that the program needs less to start.
fn link_system(name: &str) {
    let file = run(tool("CXX", "g++").arg(format!("-print-file-name=lib{name}.a")));
    match Path::new(&file)
        .parent()
        .filter(|folder| folder.is_absolute() && name != "bz2")
    {
        Some(folder) => {
            println!("cargo:rustc-link-search=native={}", folder.display());
            println!("cargo:rustc-link-lib=static:-bundle={name}");
        }
        None => println!("cargo:rustc-link-lib={name}"),
    }
}

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    if !env::var("TARGET").unwrap().ends_with("-linux-gnu") || variable("DOCS_RS").is_some() {
        return;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let given = variable("CURIG_LIB_DIR").map(PathBuf::from);
    if given.is_none() && is_only_checked() {
        // `cargo build` shares this run's result, unless a file that it names is missing.
        return println!("cargo:rerun-if-changed={}", out.join("not-built").display());
    }
    let list = |name: &str| cmake_calls("cmake/Library.cmake", &format!("set({name} ")).remove(0);
    let fetches = env::var_os("CARGO_FEATURE_FETCH").is_some();
    let name = if fetches { "curig_fetch" } else { "curig" };
    match &given {
        Some(folder) => println!("cargo:rerun-if-changed={}/lib{name}.a", folder.display()),
        None if fetches => build(&out, name, &[list("loading"), list("fetching")].concat()),
        None => build(&out, name, &list("loading")),
    }
    println!(
        "cargo:rustc-link-search=native={}",
        given.unwrap_or(out).display()
    );
    println!("cargo:rustc-link-lib=static={name}");
    if fetches {
        list("fetch_needs")
            .iter()
            .for_each(|library| link_system(library));
    }
    println!("cargo:rustc-link-lib=stdc++");
}
