"""The Python adapter needs no build."""

import sys
from pathlib import Path

SLACK = 5


def command() -> list:
    return [sys.executable, Path(__file__).with_name("python") / "adapter.py"]
