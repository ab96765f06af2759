"""%counters and %%counters, in a real IPython."""

import re
import sys

import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import papikit
from support import ROOT, run


@pytest.fixture
def shell(touch, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython takes it.
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path), colors="nocolor")
    shell.user_ns["touch"] = touch
    shell.run_cell("%load_ext papikit").raise_error()
    return shell


def enter(shell, text):
    outcome = shell.run_cell(text, store_history=True)
    outcome.raise_error()
    return outcome.result


def test_a_cell_is_counted_and_runs_as_any_other(shell, capsys):
    cell = """%%counters -e PAGE_FAULTS -v cost  # a remark
pages = 1000
def work(): touch(pages)
work()
f"{pages} $pages"
"""
    assert enter(shell, cell) == "1000 $pages"
    cost = shell.user_ns["cost"]
    assert isinstance(cost, papikit.Result) and 1000 <= cost["PAGE_FAULTS"] <= 1010
    assert shell.user_ns["pages"] == 1000
    assert capsys.readouterr().out.startswith(str(cost))


def test_a_statement_is_counted_as_typed(shell, capsys):
    assert enter(shell, "%counters -q -v c -e faults x = {'-e  {y}': touch(500)}") is None
    assert list(shell.user_ns["x"]) == ["-e  {y}"]
    assert 500 <= shell.user_ns["c"]["PAGE_FAULTS"] <= 505
    assert capsys.readouterr().out == ""
    enter(shell, "n = 3\ndef twice(n):\n    value = %counters -q n * 2\n    return value")
    assert enter(shell, "twice(21)") == 42
    assert (enter(shell, "%counters -q -- -n"), enter(shell, "%counters -q -1")) == (-3, -1)
    assert enter(shell, "%counters -q n;") is None


@pytest.mark.parametrize(
    "events",
    [
        "-e faults,TASK_CLOCK",
        "-e faults, task_clock",
        "-e 'faults, TASK_CLOCK'",
        "--events=faults -e TASK_CLOCK",
        "-e $wanted",
    ],
)
def test_events_as_people_type_them(shell, events):
    shell.user_ns["wanted"] = "faults,TASK_CLOCK"
    assert enter(shell, f"%counters  {events}  -v c 7") == 7
    assert list(shell.user_ns["c"]) == ["PAGE_FAULTS", "TASK_CLOCK"]


def test_the_options_of_counters(shell):
    flags = "--scope Children --domain user --split-gc --skip-unavailable --multiplex"
    thread = "t = threading.Thread(target=touch, args=(1000,)); t.start(); t.join()"
    enter(shell, f"%%counters -e faults,L3_TCM {flags} -v c\nimport threading\n{thread}")
    result = shell.user_ns["c"]
    assert (result.scope, result.domain("faults"), len(result)) == ("children", "user", 2)
    assert 1000 <= result["faults"] <= 1100 and result.gc["faults"] is not None


def test_compiling_is_not_counted(shell, touch):
    class Costly:
        def visit(self, tree):
            touch(1000)
            return tree

    shell.ast_transformers.append(Costly())
    enter(shell, "%%counters -e faults -v c\nif 0:\n" + "    x = [1, y, 3]\n" * 3000 + "touch(100)")
    assert 100 <= shell.user_ns["c"]["faults"] <= 110


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("%counters", "give a statement"),
        ("%counters -e TOT_INZ ran = 1", "TOT_INS"),
        ("%counters -e", "expected one argument"),
        ("%counters -e 'faults ran = 1", "quotation"),
        ("%counters --scope galaxy ran = 1", "process"),
        ("%counters --pid 0 ran = 1", "above zero"),
        ("%counters --splitgc ran = 1", "--splitgc"),
        ("%counters -v 1st ran = 1", "1st"),
        ("%%counters faults\nran = 1", "-e EVENTS"),
    ],
)
def test_a_mistake_is_one_line_and_runs_nothing(shell, capsys, text, words):
    assert isinstance(shell.run_cell(text).error_in_exec, UsageError)
    (line,) = "".join(capsys.readouterr()).splitlines()
    assert words in line
    assert "ran" not in shell.user_ns


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("1 / 0", ZeroDivisionError),
        ("a = (1 +* 2)", UsageError),
        ("return", UsageError),
        ("raise KeyboardInterrupt", KeyboardInterrupt),
        ("import papikit; papikit.counters('TOT_INZ')", papikit.PapiError),
    ],
)
def test_the_cells_own_error_shows_its_line_and_none_of_ours(shell, capsys, line, error):
    outcome = shell.run_cell(f"%%counters -e faults -v c\nbefore = 1\n{line}", store_history=True)
    assert isinstance(outcome.error_in_exec, error)
    shown = re.sub(r"\x1b\[[\d;]*m", "", "".join(capsys.readouterr()))
    assert re.search(rf"(-> 2|line 2\n|:2\n) +{re.escape(line)}", shown), shown
    assert "_ipython.py" not in shown and "PAGE_FAULTS" not in shown, shown
    assert ("before" in shell.user_ns) == (error is not UsageError)
    assert "c" not in shell.user_ns


def test_the_manuals_session_in_the_ipython_command(tmp_path):
    manual = (ROOT / "docs/guides/python.md").read_text()
    cells = re.findall(r"^```ipython\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    script = "".join(f"get_ipython().run_cell({cell!r}).raise_error()\n" for cell in cells)
    command = sys.executable, "-m", "IPython", "-c", f"{script}%counters?"
    shown = run(*command, env={"IPYTHONDIR": tmp_path}).stdout
    assert shown.count("PAGE_FAULTS  ") == len(cells) and "--split-gc" in shown, shown
