"""The manual's commands and programs work, and its links lead somewhere."""

import re

from support import ROOT, machines, run, tracked_files


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_readmes_first_example(tmp_path):
    (tmp_path / "squares.py").write_text(blocks("README.md", "python")[0])
    done = run(*machines.seccomp(), "python3", "squares.py", cwd=tmp_path)
    assert re.search(r"TOT_INS +\d\d,\d{3},\d{3} .* simulated", done.stdout), done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links():
    for page in tracked_files("*.md"):
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, anchor)
