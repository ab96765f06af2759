"""IPython's %counters and %%counters."""

from __future__ import annotations

import argparse
import ast
import itertools
import keyword
import linecache
import re
import shlex
from importlib import import_module
from types import CodeType
from typing import Any, NoReturn

from ._counting import counters
from ._enums import Domain, Scope
from ._errors import PapiError

# By name, so that checking our types does not need IPython.
magic = import_module("IPython.core.magic")
UsageError: type[Exception] = import_module("IPython.core.error").UsageError

DESCRIPTION = """Count what a statement or a cell costs the processor, as papikit.counters does.

    %counters -e PAGE_FAULTS words = text.split()

    %%counters -e TASK_CLOCK,PAGE_FAULTS --scope process -v cost
    product = left @ right
    product.shape

Assignments stay, the last value shows, and compiling is not counted. Code that raises gives its
traceback and no counts. `await` works only inside a function. $name and {name} expand in the
flags, and not in the code.
"""

SWITCHES = {
    "--multiplex": "let events take turns on the counters",
    "--skip-unavailable": "carry on without events that cannot count here",
    "--split-gc": "show the garbage collector's share",
    "--descendants": "with --scope process, add the child processes that already exist",
}
TAKE_A_VALUE = "-e", "--events", "--scope", "--domain", "--pid", "-v", "--variable"

# As in a shell, but a blank after a comma does not end it, so that `-e A, B` is one list.
WORD = re.compile(r"""\s*((?:"[^"]*"|'[^']*'|,\s*|\S)+)""")

# Each piece of code has a name of its own, by which tracebacks find its lines.
NUMBERS = itertools.count(1)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. `%counters?` lists the flags")


def variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(name)
    return name


def make_parser() -> Parser:
    parser = Parser(
        prog="%counters",
        usage="%(prog)s [FLAGS] [--] STATEMENT",
        add_help=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-e", "--events", action="append", help="comma-separated; may be repeated")
    add("--scope", type=str.lower, choices=[scope.value for scope in Scope], help="whom to count")
    add("--domain", type=str.lower, choices=[mode.value for mode in Domain], help="in which modes")
    add("--pid", type=int, help="count that process, and not this one")
    for switch, effect in SWITCHES.items():
        add(switch, action="store_true", help=effect)
    add("-v", "--variable", type=variable, metavar="NAME", help="keep the result in NAME")
    add("-q", "--quiet", action="store_true", help="print no table")
    return parser


def split_flags(line: str) -> tuple[list[str], str]:
    """The words of the leading flags, and the rest of the line as it was typed."""
    words: list[str] = []
    position = 0
    while found := WORD.match(line, position):
        word = found[1]
        if word == "--":
            return words, line[found.end() :].strip()
        if not re.match("--?[A-Za-z]", word) and not (words and words[-1] in TAKE_A_VALUE):
            break
        words.append(word)
        position = found.end()
    return words, line[position:].strip()


def parse_flags(shell: Any, words: list[str]) -> dict[str, Any]:
    try:
        # Only the flags expand $name and {name}: in code, those mean something else.
        plain = [" ".join(shlex.split(shell.var_expand(word))) for word in words]
    except ValueError as error:
        raise UsageError(f"{error} in {' '.join(words)}") from None
    return vars(make_parser().parse_args(plain))


def compile_parts(shell: Any, source: str) -> tuple[CodeType, CodeType]:
    """The statements, and the final expression, which is None if the source ends in no other."""
    python = shell.transform_cell(source)
    name = f"<counted code {next(NUMBERS)}>"
    linecache.cache[name] = len(python), None, python.splitlines(keepends=True), name
    module = shell.transform_ast(shell.compile.ast_parse(python, filename=name))
    ends_in_value = module.body and isinstance(module.body[-1], ast.Expr)
    last = ast.Expression(module.body.pop().value if ends_in_value else ast.Constant(None))
    ast.fix_missing_locations(last)
    return shell.compile(module, name, "exec"), shell.compile(last, name, "eval")


def count_source(shell: Any, source: str, flags: dict[str, Any], local_names: Any) -> Any:
    __tracebackhide__ = True
    name, quiet = flags.pop("variable"), flags.pop("quiet")
    try:
        statements, expression = compile_parts(shell, source)
    except SyntaxError:
        shell.showsyntaxerror()  # Raising it would list our frames too.
        raise UsageError("nothing was run or counted") from None
    global_names = shell.user_global_ns
    try:
        block = counters(**flags)
        block.__enter__()
    except (PapiError, ValueError) as error:
        raise UsageError(str(error)) from None
    try:
        exec(statements, global_names, local_names)
        value = eval(expression, global_names, local_names)
    except BaseException as error:
        block.__exit__(type(error), error, None)
        raise
    block.__exit__(None, None, None)
    if name:
        shell.user_ns[name] = block
    if not quiet:
        block.show()
    return value


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext papikit` calls."""

    def count(line: str, cell: str | None = None, local_ns: Any = None) -> Any:
        __tracebackhide__ = True
        words, rest = split_flags(line)
        flags = parse_flags(shell, words)
        if cell is not None and rest and not rest.startswith("#"):
            raise UsageError(f"the first line takes only flags, as in -e EVENTS, not {rest!r}")
        if cell is None and not rest:
            raise UsageError("give a statement to count, or start a cell with %%counters")
        return count_source(shell, rest if cell is None else cell, flags, local_ns)

    count.__doc__ = f"{DESCRIPTION}\n{make_parser().format_help()}"
    for mark in magic.no_var_expand, magic.needs_local_scope, magic.output_can_be_silenced:
        mark(count)
    shell.register_magic_function(count, "line_cell", "counters")
