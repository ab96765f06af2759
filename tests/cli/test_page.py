"""The HTML pages, in a real browser."""

import json
import re
from pathlib import Path

from support import ROOT, run
from support.browser import seen_in_tab
from support.profiles import profiled
from support.results import document, rank_of_job, region, value

CHARTS = """return {
  icicle: Object.fromEntries(
    all("details:first-of-type .ice b").map(b => [b.textContent, width(b)])),
  bars: all("details[open] .bars i").map(width), shapes: all("svg path").length}"""


def test_a_job_of_512_ranks(tab):
    Path("job").mkdir()
    for rank in range(512):
        Path(f"job/task_{rank}.json").write_text(json.dumps(rank_of_job(rank, 512)))
    run("papikit", "report", "job", "--html", "page.html")
    seen = seen_in_tab(tab, "page.html", CHARTS)
    assert seen["elements"] < 2000
    assert abs(seen["icicle"]["sweep"] / seen["icicle"]["solve"] - 0.6) < 0.01
    assert seen["shapes"] == 12
    assert "rank 511 on node15" in seen["text"]
    assert "slowest: rank 7" in seen["text"]


def test_names_stay_text_and_every_part_is_drawn(tab):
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
    seen = seen_in_tab(tab, "page.html", CHARTS)
    assert seen["text"].count(hostile) >= 6
    assert abs(seen["bars"][1] / seen["bars"][0] - 4) < 0.1
    for part in ("Spread of the runs", "Regions", "Threads", "Hotspots", "2.50% of all branches"):
        assert part in seen["text"]


def test_the_comparison_page(tab):
    for name, faults in [("old", 100), ("new", 150)]:
        content = document({"PAGE_FAULTS": value(900)}, regions=[region("<b>x", faults, 1)])
        Path(name).write_text(json.dumps(content))
    run("papikit", "compare", "old", "new", "--fail-over=faults=2", "--html=page.html", check=False)
    assert re.search(
        r"<b>x\s+PAGE_FAULTS\s+100\s+150\s+\+50.00%", seen_in_tab(tab, "page.html")["text"]
    )


CLIPPED = """return all("td, .changes span, .bars span").filter(cell => {
  const box = cell.closest("table, div").getBoundingClientRect();
  const own = cell.getBoundingClientRect();
  const edge = Math.min(box.right, document.documentElement.clientWidth);
  return own.right > edge + 1 || cell.scrollWidth > cell.clientWidth + 1;
}).map(cell => cell.textContent)"""
LONG = "tests/integration/test_the_importer_of_spreadsheets.py::TestLargeWorkbooks::test_reads_"


def assert_nothing_is_clipped(tab):
    for width in (1280, 1000, 390):
        tab.resize(width)
        assert tab.look(CLIPPED) == [], width
        tab.summary()


def test_a_suite_with_three_failures(tab):
    names = [f"{LONG}{'every_cell_' * 25}[{kind}]" for kind in ("csv", "ods", "xls", "xlsx")]
    for side in ("old", "new"):
        Path(side).mkdir()
        for at, name in enumerate(names):
            own = 1_000_000_000 + (side == "new") * at * 100_000_000
            stacks = {
                f"main;parse_{at}_{'with_a_long_name_' * 4}": own,
                "main;load": 5000 + own // 100,
            }
            result = profiled(stacks, name=name)
            Path(f"{side}/t-{at:012}.json").write_text(json.dumps(result))
    run(
        "papikit", "compare", "old", "new", "--fail-over=TOT_INS=2", "--html=page.html", check=False
    )
    tab.open("page.html")
    links = tab.look("""return all("header a").map(link => [link.textContent.slice(0, 7),
      document.querySelector(`${link.hash} h2`).textContent,
      link.getBoundingClientRect().bottom < 800])""")
    assert links == [[f"parse_{at}", names[at], True] for at in (1, 2, 3)]

    labels, rows = tab.look("""const texts = selector => all(selector).map(each => each.innerText);
    return [texts("body > .changes span:nth-child(3n + 1)"),
      texts("body > table td:first-child")]""")
    assert labels == [f"TOT_INS in {name}" for name in rows]
    assert sorted(rows) == names

    shown = tab.look("""all("input")[1].value = "load";
    all("input")[1].dispatchEvent(new Event("input"));
    return all(".functions").map(table => table.querySelectorAll("tr:not([hidden])").length - 1)""")
    assert shown == [2, 1, 2]
    assert_nothing_is_clipped(tab)


def test_a_run_of_several_processes_has_their_table(tab):
    processes = [
        {"pid": pid, "name": name, "totals": {"TOT_INS": value(1111 * pid)}}
        for pid, name in [(7, "make"), (8, "cc1"), (9, "as")]
    ]
    result = profiled({f"main;{LONG}@/lib/{'long_' * 9}.so": 26_664_000_000}, processes=processes)
    Path("r.json").write_text(json.dumps(result))
    text = run("papikit", "report", "r.json").stdout
    run("papikit", "report", "r.json", "--html", "page.html")
    for shown in (text, seen_in_tab(tab, "page.html")["text"]):
        assert re.search(r"make 7\s+7,777\s+cc1 8\s+8,888\s+as 9\s+9,999", shown)
    assert_nothing_is_clipped(tab)
