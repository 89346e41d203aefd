//! Strings and paths across the C edge.

use std::ffi::{CStr, CString, NulError, OsStr};
use std::path::Path;

use crate::sys::Text;

pub fn to_c(text: impl AsRef<OsStr>) -> Result<CString, NulError> {
    #[cfg(unix)]
    return CString::new(std::os::unix::ffi::OsStrExt::as_bytes(text.as_ref()));
    #[cfg(not(unix))]
    CString::new(text.as_ref().to_string_lossy().as_bytes())
}

pub fn or_null(text: &Option<CString>) -> Text {
    text.as_ref().map_or(std::ptr::null(), |text| text.as_ptr())
}

/// # Safety
/// `text` is null, or a string that lives for `'a`. So for the next two.
pub unsafe fn string<'a>(text: Text) -> Option<&'a str> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_str().ok())?
}

pub unsafe fn lossy(text: Text) -> String {
    match text.is_null() {
        true => String::new(),
        false => CStr::from_ptr(text).to_string_lossy().into_owned(),
    }
}

pub unsafe fn path<'a>(text: Text) -> Option<&'a Path> {
    #[cfg(unix)]
    return (!text.is_null()).then(|| {
        let bytes = CStr::from_ptr(text).to_bytes();
        Path::new(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes))
    });
    #[cfg(not(unix))]
    string(text).map(Path::new)
}
