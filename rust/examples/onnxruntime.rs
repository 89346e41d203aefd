//! All the CUDA handling of a program on ONNX Runtime. Usage: onnxruntime PROVIDER FOLDER [setup]

use curig::{Fetch, Report, Request};
use std::{env::args, error::Error, process::ExitCode, sync::OnceLock};

fn request() -> Request {
    let argument = |number| args().nth(number).expect("PROVIDER FOLDER [setup]");
    Request::new().target(argument(1)).pin_folder(argument(2))
}

/// Call it before making a session, and take the CUDA provider only if it is ready.
fn cuda() -> &'static Report {
    static LOADED: OnceLock<Report> = OnceLock::new();
    LOADED.get_or_init(|| request().preload().expect("no NUL in a path"))
}

/// Fills the folder from this machine, and downloads the rest.
fn setup() -> Result<Report, Box<dyn Error>> {
    let fetch = Fetch::new().progress(|package, done, total| {
        eprint!("\r{package}: {} of {} MiB", done >> 20, total >> 20);
        true
    });
    Ok(request().fetch(fetch)?)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if args().nth(3).as_deref() == Some("setup") {
        let report = setup()?;
        println!("\n{report}");
        return Ok(ExitCode::from(u8::from(!report.is_ready())));
    }
    match cuda().driver() {
        Some(driver) => println!("driver {}", driver.version.unwrap_or("found")),
        None => println!("no driver"),
    }
    print!("{}", cuda()); // the preflight report
    Ok(ExitCode::from(u8::from(!cuda().is_ready())))
}
