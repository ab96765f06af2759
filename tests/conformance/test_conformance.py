import itertools
import json
import sys

import jsonschema
import pytest

from conformance import driver
from support import ROOT, cores, run
from support.journals import journaled


def check(language, text, folder):
    adapter = driver.adapter(language)
    driver.check(text, adapter.command(), adapter.SLACK, folder)


def test_every_language_has_an_adapter():
    assert driver.LANGUAGES == ["c", "fortran", "haskell", "julia", "ocaml", "python"]


@pytest.mark.parametrize("scenario", driver.SCENARIOS, ids=lambda path: path.stem)
@pytest.mark.parametrize("language", driver.LANGUAGES)
def test_scenario(language, scenario, tmp_path):
    check(language, scenario.read_text(encoding="utf-8"), tmp_path)


@pytest.mark.parametrize("scenario", driver.SCENARIOS, ids=lambda path: path.stem)
def test_scenario_on_the_newer_libpapi(scenario, tmp_path):
    env = {"LD_LIBRARY_PATH": cores.core_on_newer_libpapi()}
    command = driver.adapter("c").command()
    assert "libpapi.so.7.2" in run("ldd", *command, env=env).stdout
    text = scenario.read_text(encoding="utf-8")
    driver.check(text, command, 0, tmp_path, env, cores.newer_libpapi())


@pytest.mark.parametrize("language", driver.LANGUAGES)
def test_an_unknown_command_fails(language, tmp_path):
    with pytest.raises(driver.ConformanceError, match=r"exit status [^0]"):
        check(language, "create s\nlevitate s\n", tmp_path)


def test_a_file_from_any_language_loads_in_every_other(tmp_path):
    schema = json.loads((ROOT / "docs/result.schema.json").read_text())
    for language in driver.LANGUAGES:
        script = f"""
            scope r PAGE_FAULTS touch 700
            save r {{tmp}}/{language}-own.json
            load big {{samples}}/version-1.json
            save big {{tmp}}/{language}-big.json
        """
        check(language, script, tmp_path)
    saved = {path.name: json.loads(path.read_text()) for path in tmp_path.glob("*.json")}
    for document in saved.values():
        jsonschema.validate(document, schema)
    lines = []
    for writer, (kind, event) in itertools.product(
        driver.LANGUAGES, [("own", "PAGE_FAULTS"), ("big", "TOT_INS")]
    ):
        value = saved[f"{writer}-{kind}.json"]["totals"][event]["value"]
        assert value == 2**63 - 1 if kind == "big" else value >= 700
        lines += [f"load r {{tmp}}/{writer}-{kind}.json", f"value r '' {event} => ok {value} ..."]
    for reader in driver.LANGUAGES:
        check(reader, "\n".join(lines), tmp_path)


@pytest.mark.parametrize("language", driver.LANGUAGES)
def test_a_folder_of_journals_loads(language, tmp_path):
    for steps in ("calls work 2", "calls work 3 begin late sigkill"):
        env = {"PAPIKIT_OUTPUT": f"{tmp_path}/out/", "PAPIKIT_EVENTS": "PAGE_FAULTS"}
        run(journaled(), *steps.split(), env=env, check=False)
    script = """
        load r {tmp}/out
        calls r work => ok 5 0
        value r work PAGE_FAULTS => ok 50..56 ...
        complete r => ok 0 call regions 1
    """
    check(language, script, tmp_path)


SABOTEUR = """
import subprocess, sys
replies = subprocess.run(sys.argv[3:], capture_output=True, text=True).stdout
sys.stdout.write(replies.replace(sys.argv[1], sys.argv[2]))
"""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("ok\t1000\n", "ok\t999\n"),
        ("ok\t1000\n", "ok\t1001\n"),
        ("ok\t1000\n", "ok\t1000\t0\n"),
        ("ok\t1000\n", "skip\n"),
        ("ok\t1000\n", ""),
        ("ENOTRUN", "EISRUN"),
    ],
)
def test_the_driver_catches_an_adapter_that_answers_wrongly(right, wrong, tmp_path):
    scenario = """
        work touch 1 => ok *
        open s PAGE_FAULTS
        start s
        work touch 1000 => ok *
        stop s => ok 1000+
        stop s => error ENOTRUN *
    """
    honest = driver.adapter("c").command()
    driver.check(scenario, [sys.executable, "-c", SABOTEUR, right, right, *honest], 0, tmp_path)
    with pytest.raises(driver.ConformanceError):
        driver.check(scenario, [sys.executable, "-c", SABOTEUR, right, wrong, *honest], 0, tmp_path)
