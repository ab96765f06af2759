"""One small test under --papikit-simulate, in processor time, beside its native run."""

import statistics
import sys
import tempfile
from pathlib import Path

from bench.simulator import processor_seconds

TARGET = 16
TEST = """
import json

def test_parsing(measure):
    doc = json.dumps([{"id": i, "tags": ["a", "b"]} for i in range(200)])
    measure(lambda: json.loads(doc))
"""


def rows():
    """The arguments of main.show() for each row."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(TEST)
        native = "env", "-C", folder, sys.executable, "-m", "pytest"
        pairs = [
            (processor_seconds(*native, "--papikit-simulate"), processor_seconds(*native))
            for _ in range(5)
        ]
    simulated, plain = map(statistics.median, zip(*pairs))
    ratio = statistics.median(first / second for first, second in pairs)
    yield "pytest --papikit-simulate, one test", simulated, plain, "s", ratio, TARGET
