"""Opening a page in Chromium, under the page's own policy."""

import base64
import hashlib
import html
import json
import os
import re
from pathlib import Path

from support import run

HELPERS = """
const all = selector => [...document.querySelectorAll(selector)];
const width = element => element.getBoundingClientRect().width;
"""
REPORT = """
document.body.dataset.seen = JSON.stringify({
  ...look(), text: document.body.innerText, elements: all("*").length,
  scripts: all("script").length,
  fetched: performance.getEntriesByType("resource").length + all("[src], [href]").length,
  overflow: document.documentElement.scrollWidth - window.innerWidth});
"""
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE = ["--disable-background-networking", "--disable-component-update"]


def seen_in_browser(page, look="return {}", own_script=True):
    """What the script `look` returns in a copy of the page, with its text and its size."""
    text = Path(page).read_text(encoding="utf-8")
    probe = f"{{{HELPERS}function look() {{{look}}}{REPORT}}}".replace("</", "<\\/")
    digest = base64.b64encode(hashlib.sha256(probe.encode()).digest()).decode()
    policy = re.search(
        r"default-src 'none'; style-src 'unsafe-inline'(; script-src ('\S+'))?", text
    )
    own = policy[2] if own_script and policy[2] else ""
    allowed = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}' {own}"
    copy = Path("probed.html").resolve()
    copy.write_text(f"{text.replace(policy[0], allowed)}<script>{probe}</script>", encoding="utf-8")
    flags = [*QUIET, *OFFLINE, *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    flags += ["--user-data-dir=profile", "--enable-logging=stderr", "--window-size=1200,900"]
    dom = run("chromium", *flags, "--dump-dom", copy.as_uri(), env={"TMPDIR": None})
    assert "Uncaught" not in dom.stderr, dom.stderr
    seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', dom.stdout)[1]))
    assert (seen["scripts"], seen["fetched"]) == (1 + bool(policy[2]), 0)
    assert seen["overflow"] <= 0
    return seen
