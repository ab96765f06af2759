"""python -m papikit: a program runs as it does alone, and its functions are reported."""

import json
import zipapp

import pytest

import papikit
from support import gate, machines, pythons, run, workload_library

INTROSPECT = """
import __main__, pickle, sys
class Thing: pass
pickle.loads(pickle.dumps(Thing()))
assert vars(__main__) is globals() is locals()
print(sys.argv, sys.path[:2], type(__loader__).__name__, __spec__ and __spec__.name)
print({name: value for name, value in sorted(globals().items()) if name[:2] == "__" and
       name not in ("__loader__", "__spec__")})
"""
ENDINGS = {
    "exception": "def f():\n    raise KeyError('k') from OSError()\nf()",
    "status": "import sys\nsys.exit(7)",
    "message": "raise SystemExit('goodbye')",
    "interrupt": "raise KeyboardInterrupt",
    "syntax": "def f(:\n",
    "own hook": "import sys, traceback\n"
    "sys.excepthook = lambda k, e, t: print(traceback.format_tb(t))\n1 / 0",
    "papikit's error": "import papikit\npapikit.counters('nonsense')",
    "fork": "import os, sys\nif not os.fork():\n    sys.exit(3)\nprint(os.wait()[1])",
}
WORKER = """
import atexit, ctypes, os, sys, threading
work = ctypes.CDLL(sys.argv[1]).workload_run
def early(): work(b"touch", 3000)
def late():
    threading.main_thread().join()
    work(b"touch", 2000)
def last(): work(b"touch", 1000)
atexit.register(last)
threading.Thread(target=late).start()
early()
os.chdir("/")
print("done")
sys.stderr = None
"""


def traced(folder, *words, version=pythons.OWN, prefix=(), **options):
    python, env = pythons.with_package(version)
    return run(*prefix, python, "-m", "papikit", *words, cwd=folder, env=env, **options)


def assert_runs_as_alone(version, folder, *words):
    python, env = pythons.with_package(version)
    alone = run(python, *words, cwd=folder, env=env, check=False)
    ours = traced(folder, "-o", "saved.json", *words, version=version, check=False)
    assert (ours.returncode, ours.stdout, ours.stderr) == (
        alone.returncode,
        alone.stdout,
        alone.stderr,
    )
    return alone


@pytest.mark.parametrize("version", [pythons.OLDEST, pythons.NEWEST])
@pytest.mark.parametrize("form", ["app/__main__.py", "-m app", "app", "app.pyz", "app.pyc"])
def test_the_program_sees_what_it_would_alone(version, form, tmp_path):
    script = tmp_path / "app/__main__.py"
    script.parent.mkdir()
    script.write_text(INTROSPECT)
    zipapp.create_archive(script.parent, tmp_path / "app.pyz")
    if form == "app.pyc":
        compiler = f"import py_compile as c; c.compile('{script}', 'app.pyc')"
        run(pythons.interpreter(version), "-c", compiler, cwd=tmp_path)
    alone = assert_runs_as_alone(version, tmp_path, *form.split(), "-e", "a b", "--help")
    assert alone.returncode == 0, alone.stderr
    functions = papikit.load(tmp_path / "saved.json").functions
    assert ("<module>", "__main__") in [(f.name, f.module) for f in functions]


@pytest.mark.parametrize("version", [pythons.OLDEST, pythons.NEWEST])
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_program_ends_as_it_would_alone(version, ending, tmp_path):
    (tmp_path / "script.py").write_text(ENDINGS[ending])
    assert_runs_as_alone(version, tmp_path, "script.py")
    assert (tmp_path / "saved.json").exists() == (ending != "syntax")
    if ending == "exception":
        assert_runs_as_alone(version, tmp_path, "-m", "script")
        assert_runs_as_alone(version, tmp_path, "-m", "absent")


def test_threads_and_exit_handlers_are_traced_and_two_checkouts_agree(tmp_path):
    names = []
    for folder in tmp_path / "one", tmp_path / "another":
        folder.mkdir()
        (folder / "job.py").write_text(WORKER)
        done = traced(folder, "-efaults", "--output=run.json", "job.py", workload_library())
        assert (done.stdout, done.stderr) == ("done\n", "")
        result = papikit.load(folder / "run.json")
        assert [(f.name, f.self_count // 100) for f in result.functions[:3]] == [
            ("early", 30),
            ("late", 20),
            ("last", 10),
        ]
        assert result.complete
        assert not [f for f in result.functions if f.module.startswith("papikit")]
        names.append(
            {(f.name, f.module) for f in result.functions if f.module in ("__main__", "ctypes")}
        )
    assert names[0] == names[1]


def test_the_report_is_shown_or_saved_by_suffix(tmp_path):
    (tmp_path / "job.py").write_text(WORKER)
    job = "-e", "PAGE_FAULTS", "job.py", workload_library()
    assert "early" in traced(tmp_path, *job).stderr
    for suffix, start in ("html", "<!"), ("txt", "counts"):
        traced(tmp_path, "-o", f"run.{suffix}", *job)
        saved = (tmp_path / f"run.{suffix}").read_text()
        assert saved.startswith(start)
        assert "early" in saved


@pytest.mark.parametrize(("ending", "status"), [(0, 2), (7, 7)])
def test_a_report_that_cannot_be_saved_is_shown(tmp_path, ending, status):
    (tmp_path / "gone").mkdir()
    (tmp_path / "job.py").write_text(f"import os\nos.rmdir('gone')\nraise SystemExit({ending})")
    done = traced(tmp_path, "-o", "gone/run.json", "job.py", check=False)
    assert done.returncode == status
    assert "gone/run.json" in done.stderr
    assert "rmdir" in done.stderr


def test_a_script_that_leaves_no_descriptor_has_its_report_shown(tmp_path):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))"
    (tmp_path / "job.py").write_text(limit)
    done = traced(tmp_path, "-o", "run.json", "job.py", check=False)
    assert done.returncode == 2
    assert "cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    assert "TASK_CLOCK" in done.stderr


DAEMON = """
import ctypes, os, sys
work = ctypes.CDLL(sys.argv[1]).workload_run
def before(): work(b"touch", 3000)
def after(): work(b"touch", 3000)
before()
os.closerange(0, 256)
files = [os.open(__file__, os.O_RDONLY) for _ in range(9)]
after()
sys.exit(files != list(range(9)) or any(os.lseek(file, 0, os.SEEK_CUR) for file in files))
"""


@pytest.mark.parametrize("event", ["TASK_CLOCK", "PAGE_FAULTS"])
def test_a_script_that_closes_its_descriptors_keeps_its_profile(tmp_path, event):
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("perf_event_open is denied here, so counters take no descriptors")
    (tmp_path / "job.py").write_text(DAEMON)
    traced(tmp_path, "-e", event, "-o", "run.json", "job.py", workload_library())
    result = json.loads((tmp_path / "run.json").read_text())
    assert (result["complete"], result["totals"][event]["quality"]) == (False, "estimated")
    before, after = (
        next(each for each in result["functions"] if each["name"] == name)
        for name in ("before", "after")
    )
    assert (before["calls"], after["calls"]) == (1, 1)
    if event == "PAGE_FAULTS":
        assert (before["count"] // 100, after["count"]) == (30, 0)
    else:
        assert min(before["count"], after["count"]) > 100_000


def test_a_report_with_nowhere_to_go_is_a_failure(tmp_path):
    (tmp_path / "job.py").write_text("import os\nos.close(2)")
    assert traced(tmp_path, "job.py", check=False).returncode == 2


def test_under_the_simulator_it_counts_instructions(tmp_path):
    (tmp_path / "job.py").write_text("sum(range(10_000))")
    traced(
        tmp_path, "-o", "run.json", "job.py", prefix=("papikit", "stat", "--simulate", "-eTOT_INS")
    )
    saved = json.loads((tmp_path / "run.json").read_text())
    assert saved["totals"]["TOT_INS"]["quality"] == "simulated"
    assert saved["functions"][0]["name"] == "sum"


CHANGING = """
import sys
def steady(): return sorted(range(200_000), key=float)
def changing(rounds):
    for _ in range(rounds): pass
steady(), changing(1000 + int(sys.argv[1]))
"""


def test_a_gate_names_the_function(tmp_path):
    (tmp_path / "job.py").write_text(CHANGING)
    simulate = "papikit", "stat", "--simulate", "-eTOT_INS"

    def measure(file, extra):
        traced(tmp_path, "-o", file, "job.py", extra, prefix=simulate)

    gate.assert_the_changed_function_is_named("changing", tmp_path, measure)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a script"),
        ("-e", "-e needs a value"),
        ("-e faults --event=cycles job.py", "only once"),
        ("--fast job.py", "unknown option --fast"),
        ("absent.py", "cannot open absent.py: No such file"),
        ("-e TOT_INZ job.py", "TOT_INS"),
        ("-o nowhere/run.json job.py", "there is no folder"),
        ("-o . job.py", "it is a folder"),
        ("-o job.py job.py", "it is Python source"),
        ("-o run.md job.py", "not 'markdown'"),
    ],
)
def test_bad_input_is_refused_before_the_program_runs(words, message, tmp_path):
    (tmp_path / "job.py").write_text("print('ran')")
    done = traced(tmp_path, *words.split(), check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
