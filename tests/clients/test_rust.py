"""The Rust example, against the installed library."""

import json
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


def test_a_function_has_its_own_line_and_not_that_of_inlined_code(tmp_path):
    source = tmp_path / "lines.rs"
    source.write_text(
        "// The loop's first instruction is from the standard library.\n"
        "#[inline(never)] fn turn(n: u64) {"
        " for i in 0..n { unsafe { std::ptr::read_volatile(&i); } } }\n"
        "fn main() { turn(std::env::args().count() as u64 * 100_000) }\n"
    )
    run("rustc", "-O", "-g", source, "--out-dir", tmp_path)
    profile = "papikit", "stat", "--simulate", "-e", "TOT_INS", "--hotspots", "--json", "-"
    hottest = json.loads(run(*profile, tmp_path / "lines").stdout)["functions"][0]
    assert (hottest["name"], hottest["file"], hottest["line"]) == ("lines::turn", str(source), 2)
