//! The smallest useful binding: a guard that counts events on its thread.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::os::raw::{c_char, c_void};
use std::{fmt, ptr};

const EINVAL: i32 = -1;
const NOT_COUNTED: i64 = i64::MIN;

#[link(name = "papikit")]
extern "C" {
    fn papikit_error_message() -> *const c_char;
    fn papikit_status_name(status: i32) -> *const c_char;
    fn papikit_set_open(events: *const c_char, options: *const c_void, set: *mut u64) -> i32;
    fn papikit_set_size(set: u64, size: *mut u64) -> i32;
    fn papikit_set_start(set: u64) -> i32;
    fn papikit_set_stop(set: u64, counts: *mut i64, length: u64) -> i32;
    fn papikit_set_destroy(set: u64) -> i32;
}

/// The status stays a number, so that the codes of a newer library pass through.
#[derive(Debug)]
pub struct Error {
    pub status: i32,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the library's strings are never null, and a status's name is never freed.
        let name = unsafe { CStr::from_ptr(papikit_status_name(self.status)) };
        write!(out, "{}: {}", name.to_string_lossy(), self.message)
    }
}

impl std::error::Error for Error {}

fn check(status: i32) -> Result<(), Error> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the message lasts until this thread's next failure, and is copied at once.
    let message = unsafe { CStr::from_ptr(papikit_error_message()) };
    let message = message.to_string_lossy().into_owned();
    Err(Error { status, message })
}

/// Running counters. Dropping the guard frees them, during a panic too.
///
/// The handle is a plain number, which Rust would let any thread have. The raw pointer in the
/// marker takes away `Send` and `Sync`, so moving the guard to another thread, or holding it over
/// an `.await` in a future that must be `Send`, does not compile.
pub struct Counting {
    set: u64,
    counts: Vec<i64>,
    on_this_thread: PhantomData<*const ()>,
}

impl Counting {
    /// Starts the comma-separated events.
    pub fn start(events: &str) -> Result<Self, Error> {
        let events = CString::new(events).map_err(|nul| Error {
            status: EINVAL,
            message: nul.to_string(),
        })?;
        let (mut set, mut size) = (0, 0);
        // SAFETY: the pointers outlive these calls, and the library checks every handle.
        unsafe {
            check(papikit_set_open(events.as_ptr(), ptr::null(), &mut set))?;
            let mut guard = Counting {
                set,
                counts: Vec::new(),
                on_this_thread: PhantomData,
            };
            check(papikit_set_size(set, &mut size))?;
            guard.counts.resize(size as usize, NOT_COUNTED); // Now, or allocating is counted.
            check(papikit_set_start(set))?;
            Ok(guard)
        }
    }

    /// Stops, and gives each event's count: `None` for one that was not counted.
    pub fn stop(mut self) -> Result<Vec<Option<i64>>, Error> {
        let length = self.counts.len() as u64;
        // SAFETY: the library writes at most `length` counts.
        check(unsafe { papikit_set_stop(self.set, self.counts.as_mut_ptr(), length) })?;
        let counted = |&count| (count != NOT_COUNTED).then_some(count);
        Ok(self.counts.iter().map(counted).collect())
    }
}

impl Drop for Counting {
    fn drop(&mut self) {
        // SAFETY: a set may be destroyed whether or not it runs.
        unsafe { papikit_set_destroy(self.set) };
    }
}
