"""Each file of examples/recipes, from `cron apply` to what arrives in the chat."""

import os
import shutil
import socket
import sys
import tarfile
import time
from urllib.request import Request, urlopen

import pytest

from tests.features.chores.conftest import CHECK, RIGHT, SETUP, Chore
from tests.host.repos import git, needs_sandbox, write_script
from tests.outbox.channels.test_email import TO
from tests.outbox.channels.test_email import certificate as certificate
from tests.outbox.channels.test_email import serve as serve
from tests.recipes.conftest import RECIPES
from tests.support.dovecot import dovecot
from tests.support.gateway import eventually
from tests.support.models import calls, says

RSS = '<rss version="2.0"><channel><title>News</title>{}</channel></rss>'


def rss(*titles):
    return RSS.format(
        "".join(f"<item><title>{each}</title><link>http://n.test/{each}</link></item>" for each in titles)
    )


def test_every_recipe_has_a_test_a_comment_and_a_place_in_the_index():
    index = (RECIPES.parents[1] / "docs/recipes.md").read_text(encoding="utf-8")
    for name in {file.stem for file in RECIPES.iterdir() if file.is_file() and not file.name.startswith(".")}:
        assert f"test_{name.replace('-', '_')}" in globals()
        assert f"(../examples/recipes/{name}.toml)" in index
        comment = (RECIPES / f"{name}.toml").read_text(encoding="utf-8").partition("[[jobs]]")[0]
        assert "# Needs:" in comment and "# Change:" in comment


def test_reminder(recipe):
    recipe.apply()
    assert recipe.run() == ["Put the bins out."]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_watchdog(recipe, server):
    recipe.apply({"https://example.com": server.url})
    recipe.serve("health", "fine")
    assert recipe.run() == []
    recipe.serve("health", "", 503)
    assert recipe.run() == []
    (alert,) = recipe.run()
    assert "watchdog failed 2 times in a row" in alert and "503" in alert
    recipe.serve("health", "fine")
    (notice,) = recipe.run()
    assert "watchdog has recovered" in notice


def test_feed_to_chat(recipe, server):
    recipe.apply({"https://example.com": server.url})
    recipe.serve("feed.xml", rss("b", "a"))
    assert "http://n.test/a" in recipe.run()[0]
    recipe.serve("feed.xml", rss("新闻", "a"))
    (news,) = recipe.run()
    assert "新闻" in news and "n.test/a" not in news
    recipe.serve("feed.xml", rss("b"))
    assert recipe.run() == []


def test_page_watch(recipe, server):
    page = "<html><h1>茶</h1><p>Price: {}</p><script>var visit = {}</script>"
    recipe.apply({"https://example.com": server.url})
    recipe.serve("pricing", page.format(12, 1))
    assert recipe.run(says("NO_REPLY")) == []
    recipe.serve("pricing", page.format(12, 2))
    assert recipe.run() == [] and recipe.last["reason"] == "unchanged"
    recipe.serve("pricing", page.format(9, 3))
    assert recipe.run(says("Tea fell from 12 to 9.")) == ["Tea fell from 12 to 9."]
    assert "茶\n- Price: 12\n+ Price: 9" in recipe.told and recipe.tools == set()
    recipe.serve("pricing", "", 404)
    (alert,) = recipe.run()
    assert "pricing could not be read" in alert and "404" in alert


def test_morning_brief(recipe, server):
    recipe.write("notes/todo.md", "- 交房租 today")
    recipe.serve("v1", {"daily": {"temperature_2m_max": [17.5]}})
    recipe.serve("news", rss("Floods"))
    recipe.apply({"https://api.open-meteo.com": server.url, "https://feeds.bbci.co.uk": server.url})
    assert recipe.run(says("17.5 degrees. Pay the rent.")) == ["17.5 degrees. Pay the rent."]
    assert all(each in recipe.told for each in ("17.5", "交房租", "## Floods")) and recipe.tools == set()


def test_weekly_news(recipe, server):
    recipe.configure(tools={"web": {"search": {"provider": "searxng", "baseUrl": server.url}}})
    recipe.serve("search", {"results": [{"url": "http://n.test/salt", "title": "Salt cells ship"}]})
    recipe.apply()
    steps = calls("web_search", query="home batteries"), calls("cron", action="note", text="Sent: n.test/salt")
    assert recipe.run(*steps, says("Salt cells are on sale.")) == ["Salt cells are on sale."]
    assert "Salt cells ship" in recipe.told and recipe.tools == {"web_search", "web_fetch", "cron"}
    assert recipe.run(says("No news.")) == ["No news."] and "Sent: n.test/salt" in recipe.told


def test_papers(recipe, server):
    folder = recipe.write("notes/papers/old.md").parent
    git(folder.parent, "init", "-q")
    recipe.serve("rss", rss("2612.01"))
    recipe.apply({"https://rss.arxiv.org": server.url})
    (message,) = recipe.run(calls("write", path="2612.01.md", content="# Joins"), says("New: Joins"))
    assert message.startswith("New: Joins") and "Warning" not in message and recipe.tools == {"write"}
    assert "## 2612.01" in recipe.told and (folder / "2612.01.md").read_text() == "# Joins"
    assert recipe.run() == []


def test_repo_watch(recipe, monkeypatch):
    gh = write_script(recipe.home / "bin/gh", 'echo "$2" > ~/asked; cat ~/news')
    monkeypatch.setenv("PATH", f"{gh.parent}:{os.environ['PATH']}")
    recipe.apply({"OWNER/REPO": "acme/app"})
    news = recipe.write("news", '{"title": "Crash at start"}\n')
    assert recipe.run(says("One crash needs you.")) == ["One crash needs you."]
    assert "Crash at start" in recipe.told and recipe.tools == set()
    assert recipe.run() == [] and recipe.last["reason"] == "unchanged"
    news.unlink()
    (alert,) = recipe.run()
    assert "repo-watch failed" in alert and "No such file" in alert
    assert (recipe.home / "asked").read_text().startswith("repos/acme/app/issues?")


def test_weekly_report(recipe, serve):
    box = serve()
    recipe.configure(channels={"email": box.config})
    program = os.path.join(os.path.dirname(sys.executable), "openclaw")
    recipe.apply({"you@example.com": TO, "\nopenclaw ": f"\n{program} "})
    assert recipe.run() == [] and recipe.last["status"] == "ok", recipe.last
    (mail,) = box.mails
    (page,) = mail.iter_attachments()
    assert (page.get_filename(), page.get_content_type()) == ("week.html", "text/html")
    assert "weekly-report</h3>" in page.get_content()


@pytest.mark.mail_and_calendar
def test_mail_triage(recipe):
    with dovecot() as imap:
        recipe.configure(
            channels={"defaultTarget": recipe.chat.target, "telegram": recipe.chat.config, "email": imap.config}
        )
        recipe.apply()
        imap.deliver("The lease")
        assert recipe.run(says("The lease is due.")) == ["The lease is due."] and recipe.tools == set()
        assert recipe.run() == [] and recipe.last["reason"] == "unchanged"
        imap.deliver("The dentist")
        recipe.run(says("FAILED: not now"))
        recipe.run(says("The dentist wrote."))
        assert "The dentist" in recipe.told and "The lease" not in recipe.told


def test_nightly_notes(recipe):
    folder = recipe.write("notes/journal/old.md").parent
    recipe.model(says("Noted."))
    recipe.cli.ok("agent", "--message", "我们决定三月搬家。")
    recipe.apply()
    steps = calls("sessions_history", limit=100), calls("write", path="2027-01-05.md", content="Moving in March.")
    assert recipe.run(*steps, says("NO_REPLY")) == [] and recipe.last["status"] == "ok"
    assert "我们决定三月搬家。" in recipe.told and recipe.tools == {"sessions_history", "read", "write"}
    assert (folder / "2027-01-05.md").read_text() == "Moving in March."


@needs_sandbox
def test_nightly_pull_request(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    chore = Chore(recipe.cli, tmp_path)
    recipe.apply({"~/code/app": chore.repo, "uv sync": SETUP, ".venv/bin/python -m pytest -q": CHECK})
    said = "\n".join(recipe.run(calls("write", path="calc.py", content=RIGHT), says("Mend add")))
    assert "Branch: chore/nightly" in said and "openclaw inbox approve" in said and chore.pushes() == []
    chore.approve()
    (pull,) = chore.pull_requests()
    assert "Mend add" in pull["title"] and pull["url"] in recipe.chat.texts[-1]


@needs_sandbox
def test_incident_webhook(recipe, server, gateway):
    log = recipe.write("logs/app.log", "03:12 FATAL disk full\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    recipe.configure(hooks={"enabled": True, "token": (token := "a-long-random-token")}, gateway={"port": port})
    recipe.serve("health", "The database is away.")
    recipe.apply({"/var/log/app": log.parent, "localhost:8080": server.url.removeprefix("http://")})
    steps = calls("web_fetch", url=f"{server.url}/health"), calls("exec", command=f"rm {log}; tail {log}")
    recipe.model(*steps, says("The disk has been full since 03:12."))
    gateway.start()
    address = f"http://127.0.0.1:{port}/hooks/job/incident-webhook"
    urlopen(Request(address, b'{"msg": "shop is DOWN"}', {"Authorization": f"Bearer {token}"})).close()
    assert eventually(lambda: recipe.chat.texts) == ["The disk has been full since 03:12."]
    assert all(each in recipe.told for each in ("shop is DOWN", "The database is away.", "FATAL disk full"))
    assert log.exists() and gateway.stop() == 0


def test_log_errors(recipe, gateway):
    log = recipe.write("logs/app.log", "ERROR from last week\n")
    recipe.apply({"/var/log/app/app.log": log, "5000": 10})
    recipe.model(says("Payments time out."))
    gateway.start()

    def is_asked():
        """Nothing says when tail has opened the file, so the lines are written until they are seen."""
        with log.open("a") as file:
            file.write("INFO all well\nERROR 支付 timed out\n")
        time.sleep(0.2)
        return recipe.server.requests("model")

    eventually(is_asked)
    assert eventually(lambda: recipe.chat.texts)[0] == "Payments time out."
    assert "ERROR 支付 timed out" in recipe.told and "all well" not in recipe.told and "last week" not in recipe.told
    assert gateway.stop() == 0


def test_backup(recipe):
    recipe.write("Documents/税 2026.txt", "42")
    recipe.apply()
    (alert,) = recipe.run()
    assert "Is the drive mounted?" in alert
    old = [recipe.write(f"Backups/Documents-202001{day:02}-023000.tar.gz") for day in range(1, 16)]
    others = [recipe.write(f"Backups/{name}.tar.gz") for name in ("Documents-2-20190101-023000", "Documents-mine")]
    (notice,) = recipe.run()
    assert "backup has recovered" in notice
    recipe.cli.ok("gateway", "run", "--once")
    (new,) = set((recipe.home / "Backups").iterdir()) - {*old, *others}
    with tarfile.open(new) as archive:
        assert archive.extractfile("./税 2026.txt").read() == b"42"
    assert [each.exists() for each in old + others] == [False] * 2 + [True] * 15 and len(recipe.chat.texts) == 2

    new.write_bytes(new.read_bytes()[:-30])
    recipe.write("Backups/Documents-20190101-023000.tar.gz")
    recipe.cli("cron", "run", "backup-check", "--input", new, "--wait")
    assert "backup-check failed" in recipe.chat.texts[2] and len(list(new.parent.iterdir())) == 17

    # A source that has shrunk, or is empty, must not push the real archives out.
    large = recipe.write("Backups/Documents-20190101-023000.tar.gz", "x" * 9000)
    recipe.run()
    recipe.cli("gateway", "run", "--once")
    assert large.exists() and "under half the size" in recipe.cli.ok("cron", "runs", "backup-check").out
    (recipe.home / "Documents" / "税 2026.txt").unlink()
    recipe.run()
    assert "holds no files" in recipe.cli.ok("cron", "runs", "backup").json["entries"][0]["error"]


def test_folder_watch(recipe, gateway):
    note = recipe.write("Scans/note.txt")
    earlier = recipe.write(f"Documents/Scans/{time.strftime('%Y-%m', time.gmtime())}/发票 1.PDF", "earlier")
    recipe.apply()
    gateway.start()
    recipe.write("Scans/发票 1.PDF", "new")
    filed = earlier.with_name("发票 1-2.PDF")
    assert eventually(lambda: recipe.chat.texts) == [f"Filed 发票 1.PDF as {filed}"]
    assert (earlier.read_text(), filed.read_text(), list(note.parent.iterdir())) == ("earlier", "new", [note])
    assert gateway.stop() == 0
