"""Types, and the native layer's warnings. The whole tree's linters cover the rest."""

import ast
import sys
import sysconfig

import pytest

from papikit import _native
from support import BUILD, ROOT, run
from support.lint import clang_tidy

GLUE = sorted((ROOT / "bindings/python/native").glob("*.c"))
INCLUDES = [
    f"-I{ROOT}/core/include",
    f"-I{ROOT}/bindings/python/native",
    "-isystem",
    sysconfig.get_path("include"),
]

USE = """
from typing_extensions import assert_type
from papikit import Event, EventSet, Quality, counters, region, sample

@region("solve")
def solve(size: int) -> str: return ""
@region
async def fetch() -> bytes: return b""

async def main() -> None:
    with counters(["TASK_CLOCK", Event.PAGE_FAULTS], scope="process") as c:
        assert_type(solve(1), str)
        assert_type(await fetch(), bytes)
    assert_type(c.quality(Event.PAGE_FAULTS), Quality)
    total: int = c["PAGE_FAULTS"] + EventSet().read()[0]
    middle: float = sample(lambda: solve(1))["TASK_CLOCK"].median
    counters(scope="galaxy")  # type: ignore[arg-type]
    solve("one")  # type: ignore[arg-type]
    c["PAGE_FAULTS"].upper()  # type: ignore[union-attr]
"""


def test_the_package_and_its_use_are_strictly_typed(tmp_path):
    (tmp_path / "use.py").write_text(USE)
    run(
        *(sys.executable, "-m", "mypy", "--strict", f"--cache-dir={BUILD}/mypy-python"),
        *("papikit", "pytest_papikit", ROOT / "examples/python/demo.py", tmp_path / "use.py"),
        cwd=ROOT / "bindings/python",
        env={"PYTHONPATH": None},
    )


def test_the_stub_declares_what_swig_built():
    stub = ast.parse((ROOT / "bindings/python/papikit/_native.pyi").read_text())

    def check(owner, body):
        for node in body:
            if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.AnnAssign)):
                member = getattr(owner, getattr(node, "name", None) or node.target.id)
                check(member, node.body if isinstance(node, ast.ClassDef) else [])

    check(_native, stub.body)
    built = {name for name, value in vars(_native).items() if type(value) is type(len)}
    declared = {node.name for node in stub.body if isinstance(node, ast.FunctionDef)}
    assert {name for name in built - declared if not name.startswith("SWIG")} == set()


def test_the_native_layer_has_no_warnings(tmp_path):
    wrapper = tmp_path / "wrapper.c"
    swig = "swig", "-python", "-builtin", "-O", "-Wall", "-Werror", INCLUDES[0]
    run(*swig, "-o", wrapper, ROOT / "swig/native.i")
    strict = "cc", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", *INCLUDES
    run(*strict, *GLUE)
    run(*strict, "-Wno-unused-parameter", "-Wno-missing-field-initializers", wrapper)


@pytest.mark.stress
def test_clang_tidy():
    clang_tidy(GLUE, INCLUDES)
