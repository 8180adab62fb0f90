"""Sources beside event triggers and kills, with a real gateway."""

import signal

import pytest
from msgspec.structs import replace

from openclaw_cli.core.jobs import WatchSchedule
from openclaw_cli.core.runs import Input
from openclaw_cli.features.sources.options import is_news
from tests.support.gateway import eventually
from tests.support.world import World


def runs(cli, job="watch"):
    return cli.ok("cron", "runs", "--id", job, "--json").json["entries"]


def test_a_kill_during_a_run_loses_no_change(add, run, cli, gateway, site, tmp_path):
    given, hold = tmp_path / "given", tmp_path / "hold"
    site.feed("Old")
    add("--source", site.url, "--on-change", "--command", f"tee {given}; while [ -e {hold} ]; do sleep 0.05; done")
    assert run()["status"] == "ok"
    site.feed("New", "Old")
    hold.touch()
    gateway.start()
    cli.ok("cron", "run", "watch")
    eventually(lambda: "New" in given.read_text())
    gateway.stop(signal.SIGKILL)
    hold.unlink()
    cli("gateway", "run", "--once")
    assert runs(cli)[0]["status"] == "error"
    again = run()
    assert (again["status"], "New" in again["summary"], "Old" in again["summary"]) == ("ok", True, False)
    assert run()["status"] == "skipped"


def test_a_request_with_input_runs_though_no_source_has_changed(add, run, cli, tmp_path):
    (source := tmp_path / "price.txt").write_text("Tea is 5\n")
    add("--source", source, "--on-change", "--command", "cat")
    assert [run()["status"], run()["status"]] == ["ok", "skipped"]
    summary = cli.ok("cron", "run", "watch", "--wait", "--input", "Two teas").json["run"]["summary"]
    assert "Two teas" in summary and "Tea is 5" in summary


@pytest.mark.parametrize(("source", "news"), [("/in/a.txt", False), ("/", False), ("cmd:make", False), ("/a", True)])
def test_watched_files_are_news_unless_a_source_may_tell_of_them(paths, source, news):
    job = World(paths).add("every 1h", sources=(source,), on_change=True)
    assert is_news(replace(job, schedule=WatchSchedule(("/in",))), Input("/in/a.txt", events=1)) == news


@pytest.mark.parametrize("trigger", ["after", "watch", "stream"])
def test_an_event_runs_the_job_if_its_text_is_news_or_a_source_has_changed(cli, gateway, tmp_path, trigger):
    (source := tmp_path / "price.txt").write_text("Tea is 5\n")
    (folder := tmp_path / "in").mkdir()
    (feed := tmp_path / "feed").touch()
    cli.ok("cron", "add", "every 1d", "--name", "first", "--command", f"tail -n 1 {feed}")
    flags = {
        "after": ("--after", "first"),
        "watch": ("--watch", folder),
        "stream": ("--stream-command", f'["tail", "-n", "+1", "-f", "{feed}"]'),
    }[trigger]
    cli.ok("cron", "add", "--name", "watch", *flags, "--source", source, "--on-change", "--command", "cat")
    gateway.start()

    def event(name):
        count = len(runs(cli))
        (folder / name).touch()
        with feed.open("a") as file:
            print(name, file=file)
        if trigger == "after":
            cli.ok("cron", "run", "first")
        eventually(lambda: len(runs(cli)) > count)
        return runs(cli)[0]

    first = event("one")["summary"]
    assert "one" in first and "Tea is 5" in first
    second = event("two")
    assert second["status"] == "skipped" if trigger == "after" else "two" in second["summary"]
    source.write_text("Tea is 6\n")
    changed = event("three")["summary"]
    assert "three" in changed and "+ Tea is 6" in changed
