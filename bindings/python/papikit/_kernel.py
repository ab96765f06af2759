"""python -m papikit --install-kernel: a Jupyter kernel that runs under the simulator."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
import tempfile

from ._executable import papikit_command

NAME = "papikit-simulated"
TITLE = "Python (simulated by papikit)"

# An installed papikit needs neither, but one in a checkout does.
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH")


def specification() -> dict[str, object]:
    simulator = os.path.abspath(papikit_command()), "stat", "-w", "--simulate", "--"
    paths = {name: os.environ[name] for name in SEARCH_PATHS if name in os.environ}
    return {
        "argv": [*simulator, sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": TITLE,
        "language": "python",
        # A signal would reach the command too, which takes it as an order to end.
        "interrupt_mode": "message",
        "env": {**paths, "PAPIEX_DEFAULT_ARGS": ""},
    }


def install() -> str:
    """Adds the kernel to the user's own, and says so. Raises OSError if it cannot."""
    if not importlib.util.find_spec("ipykernel"):
        raise FileNotFoundError(f"ipykernel: run `{sys.executable} -m pip install ipykernel`")
    kernels = importlib.import_module("jupyter_client.kernelspec").KernelSpecManager()
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "kernel.json"), "w", encoding="utf-8") as file:
            json.dump(specification(), file, indent=1)
        place = kernels.install_kernel_spec(folder, NAME, user=True)
    return f'Added the kernel "{TITLE}" in {place}'
