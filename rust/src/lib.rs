//! Finds one coherent set of NVIDIA's CUDA libraries, and loads it. A safe layer over `curig.h`.
//!
//! ```no_run
//! let report = curig::Request::new().library("cublas").library("cudnn").preload()?;
//! if !report.is_ready() {
//!     eprint!("{report}"); // nothing was loaded, so use the CPU
//! }
//! # Ok::<(), std::ffi::NulError>(())
//! ```

use std::ffi::{CStr, CString, NulError, OsStr, OsString};
use std::os::raw::{c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fmt, mem, ptr};

const GLOBAL: c_uint = 1;
const NO_DRIVER: c_uint = 2;
const NO_PROBE: c_uint = 4;

#[repr(C)]
struct Options {
    size: usize,
    target: *const c_char,
    libraries: *const *const c_char,
    dirs: *const *const c_char,
    cuda: c_int,
    flags: c_uint,
}

extern "C" {
    fn curig_preload(options: *const Options) -> *mut c_void;
    fn curig_plan(options: *const Options) -> *mut c_void;
    fn curig_doctor(options: *const Options) -> *mut c_void;
    fn curig_ready(result: *const c_void) -> c_int;
    fn curig_path(result: *const c_void, library: *const c_char) -> *const c_char;
    fn curig_report(result: *const c_void) -> *const c_char;
    fn curig_report_json(result: *const c_void) -> *const c_char;
    fn curig_free(result: *mut c_void);
    fn curig_version() -> *const c_char;
}

/// The version of libcurig.
pub fn version() -> &'static str {
    // SAFETY: it is a constant string.
    unsafe { CStr::from_ptr(curig_version()) }
        .to_str()
        .unwrap_or_default()
}

/// What to load. With no target and no library, the fullest set on the machine.
#[derive(Clone, Debug, Default)]
pub struct Request {
    target: Option<OsString>,
    libraries: Vec<OsString>,
    dirs: Vec<OsString>,
    cuda: u8,
    flags: c_uint,
}

impl Request {
    pub fn new() -> Self {
        Self::default()
    }

    /// The program or library whose needs are to be met. A bare name is sought beside the program.
    pub fn target(mut self, path: impl AsRef<Path>) -> Self {
        self.target = Some(path.as_ref().into());
        self
    }

    /// A package, such as `cudnn`.
    pub fn library(mut self, name: &str) -> Self {
        self.libraries.push(name.into());
        self
    }

    /// A library folder, prefix or environment to prefer.
    pub fn dir(mut self, path: impl AsRef<Path>) -> Self {
        self.dirs.push(path.as_ref().into());
        self
    }

    /// The CUDA major.
    pub fn cuda(mut self, major: u8) -> Self {
        self.cuda = major;
        self
    }

    /// Loads with `RTLD_GLOBAL`.
    pub fn global(self) -> Self {
        self.flag(GLOBAL)
    }

    /// Does not ask for a driver or GPU.
    pub fn no_driver(self) -> Self {
        self.flag(NO_DRIVER)
    }

    /// Judges the driver by its files, and starts no child process.
    pub fn no_probe(self) -> Self {
        self.flag(NO_PROBE)
    }

    /// Plans the whole set, and loads it if it is ready. The error is for a name with a NUL in it.
    pub fn preload(&self) -> Result<Report, NulError> {
        self.call(curig_preload)
    }

    /// The same, but loads nothing.
    pub fn plan(&self) -> Result<Report, NulError> {
        self.call(curig_plan)
    }

    /// What the target would load without curig's help, and what is wrong with that.
    pub fn doctor(&self) -> Result<Report, NulError> {
        self.call(curig_doctor)
    }

    fn flag(mut self, flag: c_uint) -> Self {
        self.flags |= flag;
        self
    }

    fn call(
        &self,
        function: unsafe extern "C" fn(*const Options) -> *mut c_void,
    ) -> Result<Report, NulError> {
        let text = |text: &OsString| CString::new(text.as_bytes());
        let texts = |list: &[OsString]| list.iter().map(text).collect::<Result<Vec<_>, _>>();
        let pointers = |list: &[CString]| -> Vec<_> {
            let items = list.iter().map(|item| item.as_ptr());
            items.chain([ptr::null()]).collect()
        };
        let target = self.target.as_ref().map(text).transpose()?;
        let (libraries, dirs) = (texts(&self.libraries)?, texts(&self.dirs)?);
        let (library_pointers, dir_pointers) = (pointers(&libraries), pointers(&dirs));
        let options = Options {
            size: mem::size_of::<Options>(),
            target: target.as_ref().map_or(ptr::null(), |text| text.as_ptr()),
            libraries: library_pointers.as_ptr(),
            dirs: dir_pointers.as_ptr(),
            cuda: self.cuda.into(),
            flags: self.flags,
        };
        // SAFETY: all that `options` points to outlives the call, which keeps none of it.
        Ok(Report(unsafe { function(&options) }))
    }
}

/// The answer. It displays as doctor's text. Dropping it unloads nothing.
#[derive(Debug)]
pub struct Report(*mut c_void);

// SAFETY: a result never changes, and belongs to no thread.
unsafe impl Send for Report {}
unsafe impl Sync for Report {}

// SAFETY, for each call below: every function takes any result, even a null one, and the strings
// that it returns live as long as that does.
impl Report {
    pub fn is_ready(&self) -> bool {
        unsafe { curig_ready(self.0) != 0 }
    }

    /// By package (`cudnn`), file (`libcublasLt`) or SONAME.
    pub fn path(&self, library: &str) -> Option<&Path> {
        let name = CString::new(library).ok()?;
        let path = unsafe { curig_path(self.0, name.as_ptr()) };
        let bytes = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }.to_bytes())?;
        Some(Path::new(OsStr::from_bytes(bytes)))
    }

    /// What `curig doctor --json` prints.
    pub fn json(&self) -> &str {
        unsafe { CStr::from_ptr(curig_report_json(self.0)) }
            .to_str()
            .unwrap_or_default()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&unsafe { CStr::from_ptr(curig_report(self.0)) }.to_string_lossy())
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        unsafe { curig_free(self.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_is_a_report_and_a_nul_is_an_error() {
        let report = Request::new().library("cublass").plan().unwrap();
        assert!(!report.is_ready() && report.path("cublas").is_none());
        assert!(report.to_string().contains("did you mean `cublas`"));
        assert!(report.json().contains("bad-request"));
        assert!(Request::new().target("a\0b").plan().is_err());
    }

    #[test]
    fn the_crate_has_the_librarys_version() {
        assert_eq!(version(), env!("CARGO_PKG_VERSION"));
    }
}
