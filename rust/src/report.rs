//! What a request gives.

use std::fmt;
use std::path::Path;

use crate::{sys, text};

const UNSUPPORTED: &str = "curig works only on Linux with glibc";

/// A file of the set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Library<'a> {
    /// Such as `libcublasLt.so.12`.
    pub name: &'a str,
    pub package: Option<&'a str>,
    /// `None` if it is needed and not found.
    pub path: Option<&'a Path>,
    pub version: Option<&'a str>,
    pub found_by: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// Something that is wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// Such as `missing-library`.
    pub code: &'a str,
    pub severity: Severity,
    pub message: String,
    pub evidence: Vec<String>,
    /// For a shell. It may use the curig command.
    pub fix: String,
    /// The same for a user who has no curig command.
    pub advice: String,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Driver<'a> {
    pub path: &'a Path,
    pub version: Option<&'a str>,
    /// The newest release that it knows, such as `13.0`.
    pub cuda: Option<&'a str>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gpu<'a> {
    pub name: Option<&'a str>,
    /// 90 for sm_90.
    pub capability: Option<u32>,
}

/// The answer. It displays as doctor's text. Dropping it unloads nothing.
#[derive(Debug)]
pub struct Report(pub(crate) sys::Handle);

// SAFETY: a result never changes, and belongs to no thread.
unsafe impl Send for Report {}
unsafe impl Sync for Report {}

// SAFETY, for each call below: every function takes any result, even a null one, and what it returns
// lives as long as that does.
impl Report {
    pub fn is_ready(&self) -> bool {
        unsafe { sys::curig_ready(self.0) != 0 }
    }

    /// By package (`cudnn`), file (`libcublasLt`) or SONAME.
    pub fn path(&self, library: &str) -> Option<&Path> {
        let name = text::to_c(library).ok()?;
        unsafe { text::path(sys::curig_path(self.0, name.as_ptr())) }
    }

    /// What `pin` or `fetch` has filled.
    pub fn folder(&self) -> Option<&Path> {
        unsafe { text::path(sys::curig_folder(self.0)) }
    }

    /// The CUDA major of the set.
    pub fn cuda(&self) -> Option<u8> {
        u8::try_from(unsafe { sys::curig_cuda(self.0) })
            .ok()
            .filter(|&major| major != 0)
    }

    /// In the order of loading.
    pub fn libraries(&self) -> Vec<Library<'_>> {
        let rows = (0..).map_while(|at| unsafe { sys::curig_library_at(self.0, at).as_ref() });
        rows.map(|row| unsafe {
            Library {
                name: text::string(row.name).unwrap_or_default(),
                package: text::string(row.package),
                path: text::path(row.path),
                version: text::string(row.version),
                found_by: text::string(row.found_by),
            }
        })
        .collect()
    }

    /// The first is the one to act on.
    pub fn findings(&self) -> Vec<Finding<'_>> {
        let rows = (0..).map_while(|at| unsafe { sys::curig_finding_at(self.0, at).as_ref() });
        rows.map(|row| unsafe {
            let lines = (0..)
                .map(|at| *row.evidence.add(at))
                .take_while(|line| !line.is_null());
            Finding {
                code: text::string(row.code).unwrap_or_default(),
                severity: match row.severity {
                    0 => Severity::Error,
                    1 => Severity::Warning,
                    _ => Severity::Note,
                },
                message: text::lossy(row.message),
                evidence: lines.map(|line| text::lossy(line)).collect(),
                fix: text::lossy(row.fix),
                advice: text::lossy(row.advice),
            }
        })
        .collect()
    }

    pub fn driver(&self) -> Option<Driver<'_>> {
        unsafe {
            let row = sys::curig_driver_of(self.0).as_ref()?;
            Some(Driver {
                path: text::path(row.path)?,
                version: text::string(row.version),
                cuda: text::string(row.cuda),
            })
        }
    }

    pub fn gpus(&self) -> Vec<Gpu<'_>> {
        let rows = (0..).map_while(|at| unsafe { sys::curig_gpu_at(self.0, at).as_ref() });
        rows.map(|row| Gpu {
            name: unsafe { text::string(row.name) },
            capability: u32::try_from(row.capability)
                .ok()
                .filter(|&number| number != 0),
        })
        .collect()
    }

    /// What `curig doctor --json` prints.
    pub fn json(&self) -> &str {
        unsafe { text::string(sys::curig_report_json(self.0)) }.unwrap_or(
            r#"{"schema": 1, "ready": false, "verdict": "not-ready", "libraries": [], "findings": []}"#,
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !sys::IS_SUPPORTED {
            return writeln!(formatter, "Not ready: {UNSUPPORTED}");
        }
        formatter.write_str(&unsafe { text::lossy(sys::curig_report(self.0)) })
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        unsafe { sys::curig_free(self.0) }
    }
}
