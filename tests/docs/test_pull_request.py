"""examples/github gates a branch against its merge base, wherever its target has got to."""

import re
import sys
import sysconfig
import textwrap

import pytest

from support import ROOT, run
from support.pytests import OUTSIDE_A_TEST

GATE = ROOT / "examples/github/gate.sh"
WORKFLOW = GATE.with_name("papikit.yml").read_text()
# git allows this name, and a shell that expanded it would leave a file.
AWKWARD = "main-$(touch${IFS}expanded)"
PROGRAM = "int main(void) {{ for (volatile long step = 0; step < {}; step++) {{}} }}\n"
MEASURE = """
cc work.c -o work
papikit stat -w --simulate -e TOT_INS --json "$PAPIKIT_BASELINES/work.json" ./work
"""


def git(repository, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return run("git", "-C", repository, *identity, *arguments).stdout.strip()


def commit(repository, branch, start, files):
    git(repository, "checkout", "-qB", branch, *filter(None, [start]))
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "add", *files)
    git(repository, "commit", "-qm", "A change")


@pytest.fixture
def repository(tmp_path):
    """Since the branches began, one target has become much faster, and one much slower."""
    git(tmp_path, "init", "-q")
    commit(tmp_path, "start", None, {"work.c": PROGRAM.format(1_000_000)})
    commit(tmp_path, AWKWARD, "start", {"work.c": PROGRAM.format(500_000)})
    commit(tmp_path, "slower-main", "start", {"work.c": PROGRAM.format(2_000_000)})
    commit(tmp_path, "regressed", "start", {"work.c": PROGRAM.format(1_050_000)})
    commit(tmp_path, "unchanged", "start", {"README": "Words\n"})
    return tmp_path


def gate(repository, target, branch, command=MEASURE):
    return run(GATE, target, branch, command, cwd=repository, check=False)


def test_an_unchanged_branch_passes_though_its_target_is_faster(repository):
    done = gate(repository, AWKWARD, "HEAD")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"TOT_INS +([\d,]+) +\1 ", done.stdout), done.stdout
    assert git(repository, "status", "--short", "--branch") == "## unchanged\n?? work"


def test_a_regression_fails_though_its_target_is_slower(repository):
    done = gate(repository, "slower-main", "regressed")
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.search(r"TOT_INS .* \+4\.\d\d% .* FAIL", done.stdout), done.stdout


@pytest.mark.parametrize(
    ("target", "branch", "command"),
    [
        ("missing", "HEAD", MEASURE),
        ("start", "missing", MEASURE),
        ("start", "HEAD", f"false\n{MEASURE}"),
        ("start", "HEAD", "echo saves nothing"),
    ],
    ids=["no target", "no branch", "failing command", "no baselines"],
)
def test_what_cannot_be_compared_does_not_pass(repository, target, branch, command):
    assert gate(repository, target, branch, command).returncode == 2
    assert git(repository, "branch", "--show-current") == "unchanged"


def test_uncommitted_changes_are_kept(repository):
    (repository / "work.c").write_text("edited")
    done = gate(repository, "start", "HEAD")
    assert (done.returncode, "commit or stash" in done.stderr) == (2, True)
    assert (repository / "work.c").read_text() == "edited"


def test_a_shallow_clone_is_refused(repository):
    git(repository, "clone", "-q", "--depth=1", "--no-single-branch", repository.as_uri(), "clone")
    done = gate(repository / "clone", "origin/start", "HEAD")
    assert (done.returncode, "fetch-depth: 0" in done.stderr) == (2, True)


def scripts():
    return [textwrap.dedent(text) for text in re.findall(r"run: \|\n((?: {10}.*\n)+)", WORKFLOW)]


def test_the_workflows_scripts_have_no_expression():
    assert len(scripts()) == 2
    assert "${{" not in "".join(scripts())


@pytest.mark.long
@pytest.mark.parametrize(
    ("branch", "status", "verdict"), [("unchanged", 0, "the same"), ("regressed", 1, "FAIL")]
)
def test_the_workflows_step_on_a_python_package(tmp_path, branch, status, verdict):
    """As on GitHub, the checkout is the merge of the branch into its target."""
    venv, project, summary = tmp_path / "venv", tmp_path / "project", tmp_path / "summary.md"
    run(sys.executable, "-m", "venv", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "pytest.pth").write_text(sysconfig.get_path("purelib"))
    module = "def work():\n    return sum(range({}))\n"
    files = {
        "pyproject.toml": '[project]\nname = "sums"\nversion = "1"\n',
        "src/sums.py": module.format(10_000),
        "test_sums.py": "import sums\n\ndef test_work(benchmark):\n    benchmark(sums.work)\n",
    }
    git(tmp_path, "init", "-q", project)
    commit(project, "start", None, files)
    commit(project, "unchanged", "start", {"README": "Words\n"})
    commit(project, "regressed", "start", {"src/sums.py": module.format(10_500)})
    commit(project, AWKWARD, "start", {".github/gate.sh": GATE.read_text()})

    git(project, "checkout", "-q", "--detach")
    git(project, "merge", "-q", "--no-edit", branch)
    env = {"TARGET": AWKWARD, "BRANCH": branch, "GITHUB_STEP_SUMMARY": summary, "CI": "true"}
    shell = "bash", "-eo", "pipefail", "-c", f". {venv}/bin/activate\n{scripts()[1]}"
    done = run(*shell, cwd=project, env={**OUTSIDE_A_TEST, **env}, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    assert re.search(f"test.{{1,2}}work.*TOT.{{1,2}}INS.*{verdict}", summary.read_text())
    assert (project / "papikit.html").exists()
    assert not (project / "expanded").exists()
