"""The HTML pages, in a real browser."""

import json
import re
from pathlib import Path

from support import ROOT, run
from support.browser import seen_in_browser
from support.results import document, rank_of_job, region, value

CHARTS = """return {
  icicle: Object.fromEntries(
    all("details:first-of-type .ice b").map(b => [b.textContent, width(b)])),
  bars: all("details[open] .bars i").map(width), shapes: all("svg path").length}"""


def test_a_job_of_512_ranks():
    Path("job").mkdir()
    for rank in range(512):
        Path(f"job/task_{rank}.json").write_text(json.dumps(rank_of_job(rank, 512)))
    run("papikit", "report", "job", "--html", "page.html")
    seen = seen_in_browser("page.html", CHARTS)
    assert seen["elements"] < 2000
    assert abs(seen["icicle"]["sweep"] / seen["icicle"]["solve"] - 0.6) < 0.01
    assert seen["shapes"] == 12
    assert "rank 511 on node15" in seen["text"]
    assert "slowest: rank 7" in seen["text"]


def test_names_stay_text_and_every_part_is_drawn():
    hostile = "</b><script>alert(1)</script><img src=x>\"'&amp;"
    content = json.loads((ROOT / "tests/samples/version-1.json").read_text())
    content["regions"][0]["name"] = content["hotspots"][0]["function"] = hostile
    content["command"] = content["notes"] = [hostile]
    content["threads"] = [
        {"pid": 1, "tid": tid, "name": hostile, "totals": {"TOT_INS": value(100 * tid)}}
        for tid in (1, 4)
    ]
    Path("r.json").write_text(json.dumps(content))
    run("papikit", "report", "r.json", "--html", "page.html")
    seen = seen_in_browser("page.html", CHARTS)
    assert seen["text"].count(hostile) >= 6
    assert abs(seen["bars"][1] / seen["bars"][0] - 4) < 0.1
    for part in ("Spread of the runs", "Regions", "Threads", "Hotspots", "2.50% of all branches"):
        assert part in seen["text"]


def test_the_comparison_page():
    for name, faults in [("old", 100), ("new", 150)]:
        content = document({"PAGE_FAULTS": value(900)}, regions=[region("<b>x", faults, 1)])
        Path(name).write_text(json.dumps(content))
    run("papikit", "compare", "old", "new", "--fail-over=faults=2", "--html=page.html", check=False)
    assert re.search(
        r"<b>x\s+PAGE_FAULTS\s+100\s+150\s+\+50.00%", seen_in_browser("page.html")["text"]
    )
