"""The flame graphs and the comparison page, in a real browser."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, run
from support.browser import seen_in_tab
from support.profiles import profiled
from support.results import compare, value

HOSTILE = "</script></b><img src=x>\"'&amp;"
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
const sortBy = name => all(".functions th button").find(b => b.textContent === name).click();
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


def test_zooming_searching_and_sorting(tab):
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
    seen = seen_in_tab(tab, page_of({**STACKS, ("main", "solve", HOSTILE, "tiny"): 4}), look)
    assert seen["whole"] == [near(0.5, 0.5, 0.1), [], HOSTILE]
    assert seen["largest"] == ["main", "solve", "sweep", "parse", HOSTILE, "tiny"]
    assert seen["smallest"] == seen["largest"][::-1]
    assert seen["found"] == ["1 function, 60.0% with callees", 3, ["sweep"]]
    assert seen["zoomed"] == near(1, 0.004)
    assert seen["readout"].startswith(f"{HOSTILE} 1,003, 10.0%; itself 999")
    assert seen["reset"] == near(0.4)


def test_the_figures_need_no_script(tab):
    look = (
        f"{LOOKING} return {{sweep: shares('sweep'), own: column(0), inputs: all('input').length}}"
    )
    seen = seen_in_tab(tab, page_of(STACKS), look, own_script=False)
    assert (seen["sweep"], seen["inputs"]) == (near(0.5, 0.5, 0.1), 0)
    assert seen["own"] == ["6,000", "3,000", "999", "1", "0", "0"]
    assert seen["text"].count(HOSTILE) == 2


def test_fifty_thousand_stacks(tab):
    draw, paths = random.Random(1), [("main",)]
    for _ in range(50_000):
        paths.append((*draw.choice(paths), f"function_{draw.randrange(5000)}"))
    stacks = {**dict.fromkeys(paths, 10), (*paths[-1], "needle"): 5}
    look = f"""{LOOKING}
    search("needle"); seen.found = all("output")[0].value;
    for (const name of {json.dumps(paths[-1])}) frames(name).at(-1).click();
    seen.needle = shares("needle"); search("");
    return seen;"""
    seen = seen_in_tab(tab, page_of(stacks), look)
    assert (seen["found"], seen["needle"]) == ("1 function, 0.0% with callees", near(1 / 3))
    assert seen["elements"] < 25_000
    assert Path("page.html").stat().st_size < 2_500_000


def test_the_comparison_page_leads_with_the_verdict_and_colours_what_changed(tab):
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
    seen = seen_in_tab(tab, "page.html", look)
    assert seen["text"].startswith("Fails\n")
    assert f"{HOSTILE} grew most, by 2,600 of TOT_INS" in seen["text"]
    found = json.loads(compare(old, new, "--json").stdout)["changes"][1]
    assert seen["interval"] == pytest.approx([(found["high"] - found["low"]) / 20], rel=0.02)
    assert seen["limit"] == pytest.approx(5 / 20, abs=0.01)
    assert (seen["colours"], seen["gone"], seen["was"]) == ([1, 0], [], near(500 / 10500, -1))


def test_the_keyboard_moves_zooms_and_chooses(tab):
    tab.open(page_of(STACKS))
    focused = "return document.activeElement.title"
    tab.press("Tab", "Tab")
    assert tab.look(focused) == "all"
    visited = []
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "ArrowDown"):
        tab.press(key)
        visited.append(tab.look(focused))
    assert visited == ["main", "solve", "main", "solve"]
    tab.press("ArrowRight", "Enter")
    state = f"""{LOOKING} return [document.activeElement.title, shares("parse"),
      all(".readout b")[0].textContent, all(".chosen h3")[0].textContent]"""
    assert tab.look(state) == ["parse", near(1), "parse", "parse"]
    tab.press("Escape")
    assert tab.look(state) == ["all", near(0.4), "all", "parse"]
    tab.press("Tab")
    assert tab.look("return document.activeElement.closest('.frames')") is None


def test_a_deep_frames_figures_are_in_the_window(tab):
    tab.open(page_of({tuple(f"f{depth}" for depth in range(60)): 1234}))
    for frame, edge in [("f0", "end"), ("f25", "end"), ("f25", "start")]:
        place = f"""{LOOKING} const [frame] = frames("{frame}");
        frame.scrollIntoView({{block: "{edge}"}});
        return frame.getBoundingClientRect().top + 5"""
        tab.point_at(600, tab.look(place))
        text, top, bottom = tab.look("""const [readout] = all(".readout");
        const {top, bottom} = readout.getBoundingClientRect();
        return [readout.textContent, top, bottom]""")
        assert text.startswith(f"{frame} 1,234")
        assert 0 <= top < bottom <= 800


LOWEST_CONTRAST = """
const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
  .map(part => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
  .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
return Math.min(...all(".frames b").map(frame => {
  const {color, backgroundColor, opacity} = getComputedStyle(frame);
  const ratio = luminance(color) / luminance(backgroundColor);
  return opacity < 1 ? 0 : Math.max(ratio, 1 / ratio);
}));"""


def test_a_search_finds_modules_and_leaves_callers_readable(tab):
    tab.open(page_of({"main;f;memcpy@/lib/libc.so.6": 5, "main;f;?@/lib/libc.so.6": 4, "g": 9}))
    look = f"""{LOOKING} frames("f")[0].click(); search("libc");
    return [column(4), all(".match").length]"""
    assert tab.look(look) == [["memcpy", "?"], 2]
    for scheme in ("dark", "light"):
        wanted = [{"name": "prefers-color-scheme", "value": scheme}]
        tab.ask("Emulation.setEmulatedMedia", features=wanted)
        assert tab.look(LOWEST_CONTRAST) >= 4.5


def test_frames_keep_what_tells_templates_apart(tab):
    big = "Big<" + ", ".join(["std::vector<double, std::allocator<double> >"] * 8) + " >"
    names = [
        f"std::pair<int, int> kernel<{big}, {pace}>({big} const&)" for pace in ("Fast", "Slow")
    ]
    names += [
        "bool operator< <A>(A, A)",
        "decltype (g<A>(1)) f<A>(A)",
        "<A as B>::c",
        "A::operator int()",
    ]
    page = page_of({("main", name): 100 - at for at, name in enumerate(names)})
    kernels = ["kernel<...Fast>(...)", "kernel<...Slow>(...)"]
    for own_script in (True, False):
        tab.open(page, own_script)
        labels = tab.look("return all('.frames b').slice(2).map(b => b.textContent)")
        assert labels == [*kernels, "operator< <A>(A, A)", "f<A>(A)", *names[4:]]
    assert tab.look(f"{LOOKING} return column(4)")[:2] == kernels
    assert re.findall(r"kernel\S+", run("papikit", "report", "r.json").stdout) == kernels


def test_the_verdict_names_what_grew_and_a_sevenfold_function_is_red(tab):
    old = profiled({"main;whole": 900_000, "main;small": 1000, "main;same": 50_000})
    halves = {"main;first": 600_000, "main;second": 500_000}
    new = profiled({**halves, "main;small": 7100, "main;same": 50_000})
    compare(old, new, "--fail-over=TOT_INS=5", "--html=page.html")
    look = f"""{LOOKING}
    const [red, green] = getComputedStyle(frames("small")[0]).backgroundColor.match(/\\d+/g);
    return {{redness: red - green, verdict: all("header")[0].innerText}}"""
    seen = seen_in_tab(tab, "page.html", look)
    assert seen["verdict"].endswith("first grew most, by 600,000 of TOT_INS")
    assert seen["redness"] > 70


CHOSEN = """return {
  name: all(".chosen h3")[0].textContent, text: all(".chosen")[0].innerText,
  callers: all(".chosen li").map(item => item.textContent),
  rows: all(".chosen tr").map(row => [...row.cells].map(cell => cell.textContent.trim()))}"""


def test_a_chosen_function_shows_its_callers_once_under_recursion(tab):
    tab.open(page_of(STACKS))
    assert tab.look(CHOSEN)["callers"] == ["solve 5,000, 50.0%", "parse 1,000, 10.0%"]
    tab.look("all('.chosen button')[1].click()")
    seen = tab.look(CHOSEN)
    assert (seen["name"], seen["callers"]) == ("parse", ["main 4,000, 40.0%"])


def test_a_chosen_function_shows_its_source_until_that_changes(tab):
    source = Path(shutil.copy(ROOT / "tests/cli/programs/matrix.c", "."))
    source.write_text(source.read_text().replace("/* down */", f"/* </template>{HOSTILE} */"))
    run("cc", "-O2", "-g", source, "-o", "matrix")
    for name, *more in [["old.json"], ["new.json", "twice"]]:
        flags = "--simulate", "-e", "TOT_INS", "--hotspots=DP_OPS", "--json", name
        run("papikit", "stat", *flags, "./matrix", *more)
    text = f"sum += matrix[row][column]; /* </template>{HOSTILE} */"
    lines = [line.strip() for line in source.read_text().splitlines()]
    line = str(lines.index(text) + 1)

    def chosen(*command):
        run("papikit", *command, "--html", "page.html")
        tab.open("page.html")
        tab.look("all('td button').find(name => name.textContent === 'by_columns').click()")
        return {**tab.summary(), **tab.look(CHOSEN)}

    seen = chosen("report", "new.json")
    assert ["524,288", "66.7%", line, text] in seen["rows"]
    assert seen["callers"] == ["main 524,288, 66.7%"]
    assert chosen("compare", "old.json", "new.json")["rows"][1:] == [
        ["262,144", "524,288", line, text]
    ]
    source.write_text("\n" + source.read_text())
    for command in [("report", "new.json"), ("compare", "old.json", "new.json")]:
        assert "has changed" in chosen(*command)["text"]
        assert "sum +=" not in Path("page.html").read_text()
