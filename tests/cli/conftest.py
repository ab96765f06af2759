import ctypes
import json

import jsonschema
import pytest

from support import PREFIX, ROOT, c_program, run
from support.browser import browser_tab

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


@pytest.fixture
def merged(load):
    core = ctypes.CDLL(PREFIX / "lib/libpapikit.so.1")
    core.papikit_error_message.restype = ctypes.c_char_p

    def call(function, *arguments):
        if getattr(core, f"papikit_result_{function}")(*arguments):
            raise ValueError(core.papikit_error_message().decode())

    def merge(how, *documents):
        parts, whole = [ctypes.c_void_p() for _ in documents], ctypes.c_void_p()
        for content, part in zip(documents, parts):
            text = json.dumps(content).encode()
            call("parse", text, ctypes.c_uint64(len(text)), ctypes.byref(part))
        array = (ctypes.c_void_p * len(parts))(*parts)
        call("merge", array, ctypes.c_uint64(len(parts)), how, ctypes.byref(whole))
        call("save", whole, 1, b"merged.json")
        for result in [*parts, whole]:
            core.papikit_result_free(result)
        saved = load("merged.json")
        assert json.loads(run("papikit", "report", "merged.json", "--json", "-").stdout) == saved
        return saved

    return merge


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    """One browser for a file's tests."""
    with browser_tab(tmp_path_factory.mktemp("browser")) as opened:
        yield opened
