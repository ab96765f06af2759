"""The flame graphs and the comparison page, in a real browser."""

import json
import random
from pathlib import Path

import pytest

from support import run
from support.browser import seen_in_browser
from support.profiles import profiled
from support.results import compare, value

HOSTILE = "</script></b><img src=x onerror=alert(1)>\"'&amp;"
STACKS = {
    ("main", "solve", "sweep", "sweep"): 5000,
    ("main", "solve", HOSTILE): 999,
    ("main", "solve", HOSTILE, "tiny"): 1,
    ("main", "parse"): 3000,
    ("main", "parse", "sweep"): 1000,
}
LOOKING = """
const frames = name => all(".frames b").filter(b => b.title.split(": ")[0] === name);
const shares = name => frames(name).map(b => width(b) / width(all(".frames")[0]));
const column = index => all(".functions tr").slice(1).filter(row => row.checkVisibility())
  .map(row => row.cells[index].textContent);
const sortBy = name => all(".functions button").find(b => b.textContent === name).click();
const choose = (selector, text, kind) => {
  all(selector)[0].value = text;
  all(selector)[0].dispatchEvent(new Event(kind));
};
const search = text => choose("input", text, "input");
const seen = {};
"""


def near(*shares):
    return pytest.approx(list(shares), abs=0.002)


def page_of(stacks):
    Path("r.json").write_text(json.dumps(profiled(stacks)))
    run("papikit", "report", "r.json", "--html", "page.html")
    return "page.html"


def test_zooming_searching_and_sorting():
    look = f"""{LOOKING}
    const hostile = () => all(".frames b").find(b => b.textContent.startsWith("</script>"));
    seen.whole = [shares("sweep"), shares("tiny"), hostile().textContent];
    sortBy("with callees"); seen.largest = column(4);
    sortBy("with callees"); seen.smallest = column(4);
    search(" SWEE"); seen.found = [all("output")[0].value, all(".match").length, column(4)];
    search("");
    hostile().click();
    seen.zoomed = [...shares("main"), ...shares("parse"), ...shares("tiny")];
    seen.readout = all(".readout")[0].textContent;
    all(".controls button")[0].click(); seen.reset = shares("parse");
    return seen;"""
    seen = seen_in_browser(page_of({**STACKS, ("main", "solve", HOSTILE, "tiny"): 4}), look)
    assert seen["whole"] == [near(0.5, 0.5, 0.1), [], HOSTILE]
    assert seen["largest"] == ["main", "solve", "sweep", "parse", HOSTILE, "tiny"]
    assert seen["smallest"] == seen["largest"][::-1]
    assert seen["found"] == ["1 function, 60.0% with callees", 3, ["sweep"]]
    assert seen["zoomed"] == near(1, 0.004)
    assert seen["readout"].startswith(f"{HOSTILE} 1,003, 10.0%; itself 999")
    assert seen["reset"] == near(0.4)


def test_the_figures_need_no_script():
    look = (
        f"{LOOKING} return {{sweep: shares('sweep'), own: column(0), inputs: all('input').length}}"
    )
    seen = seen_in_browser(page_of(STACKS), look, own_script=False)
    assert (seen["sweep"], seen["inputs"]) == (near(0.5, 0.5, 0.1), 0)
    assert seen["own"] == ["6,000", "3,000", "999", "1", "0", "0"]
    assert seen["text"].count(HOSTILE) == 2


def test_fifty_thousand_stacks():
    draw, paths = random.Random(1), [("main",)]
    for _ in range(50_000):
        paths.append((*draw.choice(paths), f"function_{draw.randrange(5000)}"))
    stacks = {**dict.fromkeys(paths, 10), (*paths[-1], "needle"): 5}
    look = f"""{LOOKING}
    search("needle"); seen.found = all("output")[0].value;
    for (const name of {json.dumps(paths[-1])}) frames(name).at(-1).click();
    seen.needle = shares("needle"); search("");
    return seen;"""
    seen = seen_in_browser(page_of(stacks), look)
    assert (seen["found"], seen["needle"]) == ("1 function, 0.0% with callees", near(1 / 3))
    assert seen["elements"] < 25_000
    assert Path("page.html").stat().st_size < 2_500_000


def test_the_comparison_page_leads_with_the_verdict_and_colours_what_changed():
    old = profiled({**STACKS, ("main", "gone"): 500})
    new = profiled({**STACKS, ("main", "solve", HOSTILE): 3599})
    old["totals"]["TASK_CLOCK"] = value(100, samples=[90, 100, 110])
    new["totals"]["TASK_CLOCK"] = value(100, samples=[80, 100, 120])
    assert compare(old, new, "--fail-over=TOT_INS=5", "--html=page.html").returncode == 1
    look = f"""{LOOKING}
    const redness = name => {{
      const [red, , blue] = getComputedStyle(frames(name)[0]).backgroundColor.match(/\\d+/g);
      return Math.sign(red - blue);
    }};
    const [bar, zero, limit] = all(".changes i").map(i => i.getBoundingClientRect());
    seen.limit = (limit.left - zero.left) / bar.width;
    seen.interval = all(".interval").map(i => width(i) / bar.width);
    seen.colours = [redness({json.dumps(HOSTILE)}), redness("parse")];
    seen.gone = shares("gone");
    choose("select", "old", "change");
    seen.was = [...shares("gone"), redness("gone")];
    return seen;"""
    seen = seen_in_browser("page.html", look)
    assert seen["text"].startswith("Fails\n")
    assert f"{HOSTILE} changed most, by +2,600 of TOT_INS" in seen["text"]
    found = json.loads(compare(old, new, "--json").stdout)["changes"][1]
    assert seen["interval"] == pytest.approx([(found["high"] - found["low"]) / 20], rel=0.02)
    assert seen["limit"] == pytest.approx(5 / 20, abs=0.01)
    assert (seen["colours"], seen["gone"], seen["was"]) == ([1, 0], [], near(500 / 10500, -1))
