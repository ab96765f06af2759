"""Scenes that check a trace against cProfile, and against the untraced count."""

import gc
import sys

from stage import faults, scene, the, work

import papikit


@scene
def calls_agree_with_cprofile():
    import ast
    import cProfile
    import difflib
    import json
    import pathlib
    import tokenize
    from collections import Counter

    source = pathlib.Path(json.__file__).read_text()

    def program():
        lines = source.splitlines(keepends=True)
        tokens = list(tokenize.generate_tokens(iter(lines).__next__))
        json.loads(json.dumps([token[:4] for token in tokens], indent=1))
        list(difflib.unified_diff(lines, ast.unparse(ast.parse(source)).splitlines(True)))

    program()
    gc.collect()
    gc.disable()
    profiler, theirs, ours = cProfile.Profile(), Counter(), Counter()
    profiler.runcall(program)
    for entry in profiler.getstats():
        if not isinstance(entry.code, str):
            theirs[entry.code.co_filename, entry.code.co_firstlineno] += entry.callcount
        elif "_lsprof" not in entry.code:
            name = entry.code.split("'")[1] if "'" in entry.code else entry.code.split()[2]
            theirs[name.strip(">").split(".")[-1]] += entry.callcount
    for function in faults(program).functions:
        key = (function.file, function.line) if function.file else function.name.split(".")[-1]
        ours[key] += function.calls
        if function.name.endswith(".__call__") and not function.file:  # cProfile has no such row.
            del ours[key]
    gc.enable()
    assert len(ours) > 80 and sum(ours.values()) > 10_000
    assert ours == theirs, (ours - theirs, theirs - ours)


def instructions(function):
    return papikit.profile(function, "TOT_INS", warmup=2)["TOT_INS"]


def slowdown_under_any_hook(function):
    """What Python itself adds to a function that makes no calls, and so never calls the hook."""

    def in_a_block(work):  # `profile` would pause the hook.
        for _ in range(10):
            with papikit.counters("TOT_INS") as block:
                work()
        return block["TOT_INS"]

    def beyond_an_empty_function():
        return in_a_block(function) - in_a_block(lambda: None)

    plain = beyond_an_empty_function()
    sys.setprofile(lambda *_: None)
    hooked = beyond_an_empty_function()
    sys.setprofile(None)
    return hooked - plain


@scene
def simulated_counts_are_near_the_untraced():
    """It runs only under the simulator, and prints each shape's counts."""
    import json

    numbers = [n * 7919 % 1009 for n in range(1000)]

    def add(number):
        return number + 1

    def counter():
        for number in numbers:  # noqa: UP028
            yield number

    def native():
        work(b"loop", 500_000)

    def sorting():
        sorted(numbers)

    def arithmetic():
        for number in numbers:
            number = (number + 1) & 255

    def calls():
        for number in numbers:
            add(number)

    def calls_left_out():
        for number in numbers:
            _ = number + 1

    def builtins():
        stack = []
        for _ in numbers:
            stack.append(len(stack))

    def builtins_left_out():
        stack = []
        for _ in numbers:
            _ = stack is len

    def chained():
        size = abs
        for number in numbers:
            size(size(number).bit_length()).bit_length()

    def bare_loop():
        for number in numbers:
            _ = number

    # From Python 3.12, the hook is told of offsets past 256 in ints that must be allocated.
    padding = "    size = abs\n" * 100
    made = {"numbers": numbers}
    exec(f"def late_calls():\n{padding}    for number in numbers: size(number)", made)

    def generator():
        for _ in counter():
            pass

    def generator_left_out():
        for number in numbers:
            _ = number
        for _ in numbers:
            pass

    # Each shape has a twin, with about the same bytecodes but for those of the calls themselves.
    counts = {}
    for shape, twin in [
        (native, lambda: None),
        (sorting, lambda: None),
        (arithmetic, arithmetic),
        (calls, calls_left_out),
        (builtins, builtins_left_out),
        (chained, bare_loop),
        (made["late_calls"], bare_loop),
        (generator, generator_left_out),
    ]:
        untraced = instructions(shape)
        result = papikit.trace(shape)
        assert result.quality("TOT_INS") == "simulated" and "hook" in result.reason("TOT_INS")
        counts[shape.__name__] = (
            untraced,
            slowdown_under_any_hook(twin),
            the(result, shape.__name__).count,
            result.overhead["TOT_INS"],
        )
    print(json.dumps([counts, result.reason("TOT_INS")]))
