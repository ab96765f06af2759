"""Printing, saving and exporting results."""

import gc
import io
import json
import os
import pickle
import pty

import pandas as pd
import pytest

import papikit
from papikit import PapiError, Status


def totals(**counts):
    origin = {"source": "papi", "domain": "user", "quality": "exact"}
    return {event: {"value": count, **origin} for event, count in counts.items()}


def region(name, count, *inner):
    return {"name": name, "calls": 3, "totals": totals(TOT_INS=count), "regions": list(inner)}


SAVED = {
    "format": "papikit",
    "version": 1,
    "scope": "thread",
    "totals": totals(TOT_INS=2**62 + 1, TOT_CYC=2**61),
    "regions": [region("solve", 30, region("sweep", 20))],
    "threads": [{"pid": 41, "tid": 42, "name": "worker", "totals": totals(TOT_INS=7)}],
}


@pytest.fixture
def result():
    return papikit.loads(json.dumps(SAVED))


def test_all_64_bits_survive_every_route(result, tmp_path):
    result.save(tmp_path / "run.json")
    for copy in (papikit.load(tmp_path / "run.json"), pickle.loads(pickle.dumps(result))):
        assert copy == {"TOT_INS": 2**62 + 1, "TOT_CYC": 2**61}
        assert copy.to_dict() == result.to_dict()
    assert result.to_dict()["totals"]["TOT_INS"]["value"] == 2**62 + 1
    assert result.metrics["ipc"] == 2


def test_parts_outlive_their_result():
    sweep = papikit.loads(json.dumps(SAVED)).regions["solve"].regions["sweep"]
    gc.collect()
    others = [papikit.loads(json.dumps(SAVED).replace("sweep", "other")) for _ in range(10)]
    assert (sweep.name, sweep["TOT_INS"], sweep.calls, sweep.rank) == ("sweep", 20, 3, None)
    assert "other" in others[0].regions["solve"].regions


def test_pandas_takes_the_rows(result):
    frame = pd.DataFrame(result.rows())
    assert frame[["region", "event", "value"]].values.tolist() == [
        ["", "TOT_INS", 2**62 + 1],
        ["", "TOT_CYC", 2**61],
        ["solve", "TOT_INS", 30],
        ["solve/sweep", "TOT_INS", 20],
        ["", "TOT_INS", 7],
    ]
    assert frame[frame.tid == 42].thread.tolist() == ["worker"]


@pytest.mark.parametrize(
    ("suffix", "kind"), [(".csv", "csv"), (".HTML", "html"), (".txt", "text"), ("", "json")]
)
def test_the_suffix_picks_the_format(result, tmp_path, suffix, kind):
    path = tmp_path / f"caf\udce9{suffix}"
    result.save(path)
    assert path.read_text() == result.format(kind)


def test_a_long_text_is_whole():
    many = {**SAVED, "regions": [region(f"region {n}", n) for n in range(2000)]}
    assert len(papikit.loads(json.dumps(many)).to_dict()["regions"]) == 2000


def test_notebooks_get_a_table(result):
    assert "<table" in result._repr_html_()
    assert "<html" not in result._repr_html_()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_for_terminals(result, monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    ours, theirs = pty.openpty()
    with open(theirs, "w") as terminal:
        result.show(terminal)
        terminal.flush()
        assert (b"\x1b[" in os.read(ours, 4096)) == (not no_color)
    os.close(ours)
    result.show(plain := io.StringIO())
    assert plain.getvalue() == f"{result}\n"
    assert "\x1b" not in str(result)


def test_bad_files_are_named(result, tmp_path):
    (tmp_path / "cut.json").write_text(result.format("json")[:50])
    for name, status in (("cut.json", Status.EFORMAT), ("absent.json", Status.EIO)):
        with pytest.raises(PapiError, match=name) as caught:
            papikit.load(tmp_path / name)
        assert caught.value.code is status
    with pytest.raises(ValueError, match="null"):
        result.save(f"{tmp_path}/cut.json\0")
    with pytest.raises(ValueError, match="format"):
        result.save(tmp_path / "cut.json", "markdown")
    assert (tmp_path / "cut.json").stat().st_size == 50
