"""`report --html`, as a file and in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from openclaw_cli.core.durations import DAY, HOUR, SECOND
from openclaw_cli.core.runs import Outcome, Usage
from tests.cli.cron.conftest import cron as cron
from tests.cli.test_report import manual, run
from tests.support.gateway import write_config

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '"><img src=x onerror=alert(1)></pre><script>alert(2)</script>'
NAME = "夜间备份 " + MARKUP
SECRET = "110201543:stand-in-telegram-token"

# Shows the page at a phone's width, clicks where the failed run's mark is, and says what a person would see.
FRAME = """<!doctype html><iframe src="week.html" width="360" height="2000"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  const open = () => [...page.querySelectorAll("article")].filter(it => it.offsetHeight).map(it => it.innerText);
  const seen = {before: open(), foreign: page.querySelectorAll("img, script").length};
  const mark = page.querySelector("a.failed").getBoundingClientRect();
  page.elementFromPoint(mark.x + 1, mark.y + 1).click();
  seen.clicked = open();
  seen.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  page.querySelector("article:target nav a:last-child").click();
  seen.closed = open();
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


@pytest.fixture
def week(cron, cli, tmp_path):
    manual(cron, NAME)
    run(cron, NAME, Outcome("succeeded", "Too old."))
    cron.now += 8 * DAY
    run(cron, NAME, Outcome("succeeded", f"Saved {MARKUP}", usage=Usage(1000, 50), cost_usd=0.25), 10 * SECOND)
    cron.now += DAY
    run(cron, NAME, Outcome("failed", error=f"磁盘已满 {MARKUP} {'x' * 300}"), SECOND)
    cron.now += HOUR

    def written():
        cli.ok("report", "--html", tmp_path / "week.html")
        return (tmp_path / "week.html").read_text(encoding="utf-8")

    return written


def test_it_has_the_weeks_runs_as_text_and_fetches_nothing(week, tmp_path):
    page = week()
    assert html.escape(f"Saved {MARKUP}") in page and "Too old." not in page
    assert "1 job, 2 runs, 1 failed, 0 skipped, $0.25 in all" in page
    assert "Needs attention" in page and "Highest cost" in page and "Longest median duration" in page
    assert not re.search(r'<script|<img|<link|url\(|href="[^#]', page)
    assert (tmp_path / "week.html").stat().st_mode & 0o077 == 0


def test_a_secret_is_masked_also_where_a_long_text_is_cut(week, cron, paths):
    for before in (0, 985):
        run(cron, NAME, Outcome("succeeded", "." * before + SECRET + "." * 3000))
    write_config(paths, {"channels": {"telegram": {"botToken": SECRET}}})
    page = week()
    assert SECRET[:9] not in page and "***" in page


def test_a_failure_keeps_its_mark_when_there_are_too_many_runs(week, cron, monkeypatch):
    run(cron, NAME)
    monkeypatch.setattr("openclaw_cli.features.health.page.document._MOST_RUNS", 1)
    page = week()
    assert re.findall(r'<a class="(\w+)"', page) == ["failed"] and "Not every run of 1 job has a mark" in page


def test_only_a_page_is_replaced(cli, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    for target, cause in ((notes, "not a web page"), (tmp_path, "not a web page"), (notes / "a.html", "Cannot write")):
        result = cli("report", "--html", target)
        assert result.code and cause in result.err
    assert notes.read_text() == "mine"
    for _ in range(2):
        assert cli.ok("report", "--html", tmp_path / "a.html", "--json").json["path"] == str(tmp_path / "a.html")
    assert "No jobs yet" in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_in_a_browser_a_click_shows_the_error_and_a_phone_does_not_scroll_sideways(week, tmp_path):
    week()
    (tmp_path / "frame.html").write_text(FRAME, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    argv = [CHROMIUM, *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={tmp_path}/profile"]
    dom = subprocess.run([*argv, (tmp_path / "frame.html").as_uri()], capture_output=True, check=True, timeout=120)
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.stdout.decode())[1]))
    (panel,) = seen.pop("clicked")
    assert NAME in panel and f"磁盘已满 {MARKUP}" in panel
    assert seen == {"before": [], "closed": [], "foreign": 0, "overflow": 0}
