//! Allocates through each of the standard allocator's four routes to the C library.
use std::{collections::BTreeMap, hint::black_box};

#[repr(align(256))]
struct Aligned(#[allow(dead_code)] [u8; 512]);

fn main() {
    let mut grown = Vec::new();
    let mut names = BTreeMap::new();
    for i in 0..2000 {
        grown.push(Box::new(Aligned([0; 512])));
        names.insert(format!("item {i}"), vec![0u8; 1 + i]);
    }
    black_box((grown, names));
}
