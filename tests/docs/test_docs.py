"""The manual's commands and programs work, and its links lead somewhere."""

import re

from support import ROOT, machines, run, tracked_files


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_c_guide(tmp_path):
    (tmp_path / "app.c").write_text(blocks("docs/guides/c.md", "c")[0])
    output = run("sh", "-ec", "cc -Wall -Werror app.c -lpapikit; ./a.out", cwd=tmp_path).stdout
    assert re.search(r"[1-9]\d+ instructions, [1-9]\d+ cycles", output)


def test_the_c_guides_baseline(tmp_path):
    (tmp_path / "test.c").write_text(blocks("docs/guides/c.md", "c")[2])
    script = (
        "cc -O2 -DSTEPS=$1 test.c -lpapikit -o test; papikit stat -w --simulate -e TOT_INS ./test"
    )
    saved, unchanged, grown = (
        run("sh", "-ec", script, "sh", steps, cwd=tmp_path, env={"CI": None}, check=False)
        for steps in (10000, 10000, 10300)
    )
    assert [saved.returncode, unchanged.returncode, grown.returncode] == [0, 0, 1]
    assert re.search(r"changed most.*\n.*\n +count_up ", grown.stderr)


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
