//! Loads NVRTC, which needs no GPU, from wherever this machine has it.

use std::process::ExitCode;

fn main() -> Result<ExitCode, std::ffi::NulError> {
    let report = curig::Request::new()
        .library("nvrtc")
        .no_driver()
        .preload()?;
    match report.path("nvrtc").filter(|_| report.is_ready()) {
        Some(path) => println!("loaded {}", path.display()),
        None => eprint!("{report}"),
    }
    Ok(ExitCode::from(u8::from(!report.is_ready())))
}
