"""papikit.simulate(), and the simulated Jupyter kernel."""

import os
import sys

import pytest

from support import machines, run

NO_PMU = machines.NO_COUNTERS
PROGRAM = """\
import os, sys
print("once")
os.chdir("inner")
import papikit
papikit.simulate()
with papikit.counters(["TOT_INS"]) as c:
    sum(range(1000))
print(c["TOT_INS"] > 1000, sys.flags.optimize, sys.argv[1:], sys.prefix, __name__)
"""


@pytest.mark.parametrize(
    "way",
    ["script", "pipe", *(pytest.param(way, marks=pytest.mark.long) for way in ("-m", "-c"))],
)
def test_the_program_starts_again_as_it_began(way, tmp_path):
    (tmp_path / "inner").mkdir()
    # Only a file's path tells where Python began, so the others import papikit before they move.
    program = PROGRAM if way in ("script", "-m") else "import papikit\n" + PROGRAM
    (tmp_path / "job.py").write_text(program)
    words = {"script": ["job.py"], "pipe": ["-"], "-m": ["-m", "job"], "-c": ["-c", program]}[way]
    env = {**NO_PMU, "PYTHONUNBUFFERED": None}
    done = run(sys.executable, "-O", *words, "a b", "-w", input=program, cwd=tmp_path, env=env)
    assert (done.stdout, done.stderr) == (f"once\nTrue 1 ['a b', '-w'] {sys.prefix} __main__\n", "")


def test_what_cannot_start_again_says_what_to_run(tmp_path):
    call = "import papikit; papikit.simulate()\n"
    prompt = run(sys.executable, "-i", input=call + "print('alive')\n", env=NO_PMU)
    assert f"`papikit stat -w --simulate {sys.executable} -i`" in prompt.stderr
    assert prompt.stdout == "alive\n"
    (tmp_path / "test_it.py").write_text(call)
    suite = run(sys.executable, "-m", "pytest", cwd=tmp_path, env=NO_PMU, check=False)
    assert "`pytest --papikit-simulate`" in suite.stdout
    forked = run(
        sys.executable, "-c", f"import os\nos.wait() if os.fork() else exec({call!r})", env=NO_PMU
    )
    assert "forked child" in forked.stderr


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """Starts a kernel over Unix sockets. It gives a function that runs a cell, and the manager."""
    from jupyter_client import KernelManager

    for name in "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert str(tmp_path) in run(sys.executable, "-m", "papikit", "--install-kernel").stdout
    started = []

    def start(name):
        manager = KernelManager(kernel_name=name, transport="ipc", ip="socket")
        manager.start_kernel(env={**os.environ, **NO_PMU})
        client = manager.client()
        started.append((manager, client))
        client.start_channels()
        client.wait_for_ready(timeout=600)

        def cell(code, on_output=lambda: None):
            printed = []

            def take(message):
                if message["msg_type"] == "stream":
                    printed.append(message["content"]["text"])
                    on_output()

            reply = client.execute_interactive(code, output_hook=take, timeout=600)["content"]
            return "".join(printed), reply

        return cell, manager

    yield start
    for manager, client in started:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_plain_kernel_names_the_simulated_one(kernel):
    cell, manager = kernel("python3")
    assert "--install-kernel" in cell("import papikit; papikit.simulate()")[1]["evalue"]
    assert "--simulate" in manager.kernel_spec_manager.get_kernel_spec("papikit-simulated").argv


@pytest.mark.long
def test_the_simulated_kernel_counts_and_survives_an_interrupt(kernel):
    cell, manager = kernel("papikit-simulated")
    cell(
        "import papikit; papikit.simulate()\n"
        "def count(n):\n"
        "    return papikit.profile(lambda: sum(range(n)), ['TOT_INS'], warmup=1)['TOT_INS']"
    )
    endless = "print('begun', flush=True)\nwhile True: pass"
    assert cell(endless, manager.interrupt_kernel)[1]["ename"] == "KeyboardInterrupt"
    assert 20 < int(cell("print(count(100_000))")[0]) / 100_000 < 500, "instructions an item"
