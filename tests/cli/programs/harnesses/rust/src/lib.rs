//! `cargo bench` also runs this, with the standard harness and no benchmark.
