//! Downloads, over `curig_fetch.h`.

use std::any::Any;
use std::ffi::{NulError, OsString};
use std::os::raw::{c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use crate::{sys, text, Report, Request};

type Consent<'a> = Box<dyn FnMut(&str, u64) -> bool + 'a>;
type Progress<'a> = Box<dyn FnMut(&str, u64, u64) -> bool + 'a>;

/// How to download. Its closures are called on the caller's thread.
#[derive(Default)]
pub struct Fetch<'a> {
    project: Option<OsString>,
    release: Option<OsString>,
    consent: Option<Consent<'a>>,
    progress: Option<Progress<'a>>,
    panic: Option<Box<dyn Any + Send>>,
}

impl<'a> Fetch<'a> {
    pub fn new() -> Self {
        Self::default()
    }

    /// A folder with `curig.toml` and `curig.lock`, whose set is then the one that is fetched.
    pub fn project(mut self, folder: impl AsRef<Path>) -> Self {
        self.project = Some(folder.as_ref().into());
        self
    }

    /// A CUDA release, such as `12.8`.
    pub fn release(mut self, release: &str) -> Self {
        self.release = Some(release.into());
        self
    }

    /// Is given a question and a size before the network is touched. Without it, the answer is yes.
    pub fn consent(mut self, ask: impl FnMut(&str, u64) -> bool + 'a) -> Self {
        self.consent = Some(Box::new(ask));
        self
    }

    /// Is given a package, its bytes so far and its size, and says whether to go on.
    pub fn progress(mut self, tell: impl FnMut(&str, u64, u64) -> bool + 'a) -> Self {
        self.progress = Some(Box::new(tell));
        self
    }
}

/// A panic must not cross C, so it counts as no, and goes on once the call has returned.
unsafe fn answer(context: *mut c_void, ask: impl FnOnce(&mut Fetch) -> bool) -> bool {
    let fetch = &mut *context.cast::<Fetch>();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| ask(fetch)));
    outcome
        .map_err(|panic| fetch.panic = Some(panic))
        .unwrap_or(false)
}

unsafe extern "C" fn consent(context: *mut c_void, question: sys::Text, size: u64) -> c_int {
    let question = text::lossy(question);
    answer(context, |fetch| {
        fetch
            .consent
            .as_mut()
            .map_or(true, |ask| ask(&question, size))
    })
    .into()
}

unsafe extern "C" fn progress(context: *mut c_void, name: sys::Text, done: u64, all: u64) -> c_int {
    let name = text::lossy(name);
    let goes_on = answer(context, |fetch| {
        fetch
            .progress
            .as_mut()
            .map_or(true, |tell| tell(&name, done, all))
    });
    (!goes_on).into()
}

impl Request {
    /// Makes the set present, downloading if it must, and gives its folder. It loads nothing.
    ///
    /// With a [`pin_folder`](Self::pin_folder), what this machine has is copied there. Otherwise the
    /// set goes into curig's store, where [`preload`](Self::preload) finds it.
    pub fn fetch(&self, mut fetch: Fetch) -> Result<Report, NulError> {
        let project = fetch.project.as_ref().map(text::to_c).transpose()?;
        let release = fetch.release.as_ref().map(text::to_c).transpose()?;
        let how = sys::How {
            size: std::mem::size_of::<sys::How>(),
            project: text::or_null(&project),
            release: text::or_null(&release),
            consent,
            progress,
            context: (&mut fetch as *mut Fetch).cast(),
        };
        // SAFETY: `fetch` outlives the call, and only the callbacks touch it meanwhile.
        let report = self.call(|options| unsafe { sys::curig_fetch(options, &how) });
        fetch
            .panic
            .map_or(report, |panic| panic::resume_unwind(panic))
    }
}
