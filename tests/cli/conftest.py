import json

import jsonschema
import pytest

from support import ROOT, c_program, run

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/result.schema.json").read_text()))


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Each test runs in an empty folder, and must leave no temporary file."""
    for name in ("work", "tmp"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    yield
    assert not list((tmp_path / "tmp").glob("papikit*"))


@pytest.fixture
def subject():
    return c_program("tests/cli/programs/subject.c", "-fopenmp")


@pytest.fixture
def load():
    def load_valid(path):
        with open(path, encoding="utf-8") as file:
            document = json.load(file)
        SCHEMA.validate(document)
        return document

    return load_valid


@pytest.fixture
def stat(load):
    """Runs `papikit stat`, and returns the process with its saved result as `.result`."""

    def measure(*words, prefix=(), **options):
        done = run(*prefix, "papikit", "stat", "--json", "stat.json", *words, **options)
        done.result = load("stat.json")
        return done

    return measure
