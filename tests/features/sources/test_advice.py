"""A job whose model always begins with the same reads is shown the command that makes them sources."""

import shlex

import pytest

from tests.support.models import calls, says
from tests.support.turns import said_to_model, write_checklist

pytestmark = pytest.mark.usefixtures("reader_on_a_thread")


def test_the_command_that_is_advised_works_and_saves_what_it_says(add, run, cli, paths, server, site):
    site.page("<p>Rain</p>")
    write_checklist(paths, "Pay the rent", name="my list.md")
    add("Brief me.", "--allow-host", site.url.split("/")[2])

    def advice(*answers):
        server.seen.clear()
        server.script("model", *answers, says("Done."))
        run()
        return [each for each in cli.ok("cron", "why", "watch", "--json").json["reasons"] if each["topic"] == "cost"]

    reads = calls("web_fetch", url=site.url), calls("read", path="my list.md")
    assert not (advice(*reads) or advice(*reads) or advice() or advice(*reads) or advice(*reads[::-1]))
    (said,) = advice(*reads)
    assert "last 3 runs" in said["text"] and "2 model calls and about 30 tokens a run" in said["text"]
    assert cli.ok("report", "--json").json["jobs"][0]["advice"] == said
    assert "--source" in cli.ok("report").out
    cli.ok(*shlex.split(said["remedy"].partition("openclaw ")[2]))
    assert not advice()
    (request,) = server.requests("model")
    assert "tools" not in request.json and all(each in said_to_model(request)[-1] for each in ("Rain", "Pay the rent"))
