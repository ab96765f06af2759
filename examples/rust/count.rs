//! Counts page faults from Rust, with nothing but libpapikit.so.1 and what its header declares.
//!
//!     rustc --edition 2021 -O count.rs $(pkg-config --libs-only-L papikit) && ./count

mod papikit;

use papikit::{Counting, Error};
use std::os::raw::{c_int, c_long, c_void};
use std::{ptr, thread};

extern "C" {
    fn sysconf(name: c_int) -> c_long;
    fn mmap(
        at: *mut c_void,
        size: usize,
        access: c_int,
        flags: c_int,
        fd: c_int,
        from: i64,
    ) -> *mut c_void;
    fn madvise(at: *mut c_void, size: usize, advice: c_int) -> c_int;
    fn munmap(at: *mut c_void, size: usize) -> c_int;
}

/// Writes to fresh pages, each of which faults once.
fn touch(pages: usize) {
    const SC_PAGESIZE: c_int = 30;
    const READ_WRITE: c_int = 0x3;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    const NO_HUGE_PAGES: c_int = 15;
    // SAFETY: every write is inside a mapping that nothing else knows of.
    unsafe {
        let page = sysconf(SC_PAGESIZE) as usize;
        let size = pages * page;
        let memory = mmap(ptr::null_mut(), size, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
        assert!(memory as isize != -1, "cannot map {pages} pages");
        madvise(memory, size, NO_HUGE_PAGES);
        for offset in (0..size).step_by(page) {
            memory.cast::<u8>().add(offset).write_volatile(1);
        }
        munmap(memory, size);
    }
}

fn faults(pages: usize) -> Result<i64, Error> {
    let counting = Counting::start("PAGE_FAULTS")?;
    touch(pages);
    let counts = counting.stop()?;
    Ok(counts[0].expect("an event asked for by name counts, or fails to start"))
}

fn main() -> Result<(), Error> {
    faults(1)?; // Code faults too, the first time it runs.
    println!("1000 pages: {} faults", faults(1000)?);

    // A guard cannot move to another thread, so each thread starts its own.
    let workers = [100, 200, 300].map(|pages| {
        let work = move || faults(1).and_then(|_| faults(pages));
        (pages, thread::spawn(work))
    });
    for (pages, worker) in workers {
        let count = worker.join().expect("a worker panicked")?;
        println!("{pages} pages on a thread: {count} faults");
    }

    if let Err(error) = Counting::start("PAGE_FAULTZ") {
        println!("{error}");
    }
    Ok(())
}
