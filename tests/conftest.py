import os

import pytest

pytest.register_assert_rewrite("support")

# A developer's own settings must not steer the tests.
for name in ("EVENTS", "SOURCES", "REGIONS", "OUTPUT", "JOB", "ACCEPT", "BASELINES"):
    os.environ.pop(f"PAPIKIT_{name}", None)
os.environ.pop("PAPIEX_DEFAULT_ARGS", None)


def pytest_unconfigure(config):
    """End with one plain line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
    )
    reporter.write_line(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
