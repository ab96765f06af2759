"""simulate(): telling the core what only the interpreter knows of its program."""

from __future__ import annotations

import marshal
import os
import sys

from . import _native

# Code objects name a script on standard input in the first way.
STREAMS = ("<stdin>", "/dev/stdin", "/dev/fd/")


def session_advice() -> str | None:
    """None for a program that can be started again, and "" for the core's own advice."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if hasattr(shell, "kernel"):
        return f"run `{sys.executable} -m papikit --install-kernel`, and choose that kernel"
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if frame.f_globals.get("__name__") == "_pytest.main":  # It has captured the streams.
            return "run `pytest --papikit-simulate`"
    return "" if shell or hasattr(sys, "ps1") else None


def streamed_script() -> tuple[str, str]:
    """The stream that the script came through, and a script that does the same; or empty texts."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
    name = frame.f_code.co_filename
    if not name.startswith(STREAMS):
        return "", ""
    # Python keeps the compiled script, but not its text.
    source = f"exec(__import__('marshal').loads({marshal.dumps(frame.f_code)!r}))\n"
    return name.replace("<stdin>", "/dev/stdin"), source


def first_folder() -> str:
    """The working folder at the start, which Python put before a script's relative path, or first
    in the search path of `-m`; or "".
    """
    main = sys.modules["__main__"]
    absolute = str(getattr(main, "__file__", ""))
    module = getattr(getattr(main, "__spec__", None), "name", "__main__")
    if module != "__main__":
        folder = "".join(sys.path[:1])
        is_added = not getattr(sys.flags, "safe_path", sys.flags.isolated)
        is_its_home = absolute == os.path.join(folder, *module.split(".")) + ".py"
        return folder if is_added and is_its_home and folder not in sys.path[1:] else ""
    given = os.sep + "".join(sys.argv[:1])
    return absolute.removesuffix(given) if absolute.endswith(given) else ""


def simulate() -> None:
    """Start the program again under the simulator, unless instructions and cycles count here.

    Call it first, since whatever comes before it runs twice. A prompt, a notebook or pytest cannot
    be started again: there it raises a `PapiError` that says what to run.
    """
    advice = session_advice()
    if advice is None:
        _native.simulate_script(*streamed_script(), first_folder())
    else:
        _native.simulate_session(advice)
