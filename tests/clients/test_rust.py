"""The Rust example, against the installed library."""

import shutil

import pytest

from support import PREFIX, ROOT, run, skip_outside_ci

EXAMPLE = ROOT / "examples/rust"
FLAGS = ["--edition", "2021", "-D", "warnings", "-L", PREFIX / "lib"]


def test_counts_are_exact(tmp_path):
    run("rustc", *FLAGS, "-O", EXAMPLE / "count.rs", "--out-dir", tmp_path)
    *counts, error = run(tmp_path / "count").stdout.splitlines()
    assert counts == [
        "1000 pages: 1000 faults",
        *(f"{pages} pages on a thread: {pages} faults" for pages in (100, 200, 300)),
    ]
    assert error.startswith("ENOEVNT: ") and "PAGE_FAULTS" in error


@pytest.mark.parametrize(
    ("use", "refusal"),
    [
        ("drop(guard.stop())", None),
        ("std::thread::spawn(move || guard.stop())", "cannot be sent between threads"),
        ("std::thread::scope(|s| drop(s.spawn(|| &guard)))", "cannot be shared between threads"),
    ],
)
def test_the_guard_stays_on_its_thread(tmp_path, use, refusal):
    program = f"""
        #[path = "{EXAMPLE / "papikit.rs"}"] mod papikit;
        fn main() {{
            let guard = papikit::Counting::start("PAGE_FAULTS").unwrap();
            {use};
        }}"""
    options = ["--edition", "2021", "--emit=metadata", "--out-dir", tmp_path]
    done = run("rustc", *options, "-", input=program, check=refusal is None)
    if refusal:
        assert done.returncode != 0 and refusal in done.stderr


def lint(tool, *arguments):
    # rustup puts a stand-in on PATH for a component that is not installed.
    if not shutil.which(tool) or run(tool, "--version", check=False).returncode != 0:
        skip_outside_ci(f"this Rust toolchain has no {tool}")
    run(tool, *arguments, EXAMPLE / "count.rs")


def test_rustfmt():
    lint("rustfmt", "--edition", "2021", "--check")


def test_clippy(tmp_path):
    lint("clippy-driver", *FLAGS, "--emit=metadata", "--out-dir", tmp_path)
