//! Fills maps of strings, and prints the milliseconds of processor time that it took.
use std::{collections::BTreeMap, ffi::c_long, hint::black_box};

extern "C" {
    fn clock() -> c_long;
}

fn main() {
    let began = unsafe { clock() };
    for _ in 0..2000 {
        let names: BTreeMap<_, _> = (0..100).map(|i| (i, "x".repeat(20 + i))).collect();
        black_box(names);
    }
    println!("{:.3}", (unsafe { clock() } - began) as f64 / 1000.0);
}
