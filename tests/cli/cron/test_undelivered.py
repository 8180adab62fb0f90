"""A result that its recipient refused does not pass for a success."""

import pytest


@pytest.fixture
def add(cli, server):
    server.routes["taken"] = lambda request: request.reply(200)
    server.routes["gone"] = lambda request: request.reply(404)
    server.routes["busy"] = lambda request: request.reply(503)

    def add(name, route, *flags):
        cli.ok("cron", "add", name, "--manual", "--command", "echo hi", "--webhook", f"{server.url}/{route}", *flags)
        return name

    return add


@pytest.mark.parametrize("has_gateway", [False, True])
def test_wait_fails_only_for_a_refusal_that_is_not_best_effort(cli, add, gateway, has_gateway):
    jobs = add("a", "taken"), add("b", "gone"), add("c", "gone", "--best-effort-deliver"), add("d", "busy")
    if has_gateway:
        gateway.start()
    ended = [cli("cron", "run", job, "--wait", "--json") for job in jobs]
    good, bad = (0, "ok", "succeeded"), (1, "ok", "failed")
    assert [(each.code, each.json["status"], each.json["completionStatus"]) for each in ended] == [
        good,
        bad,
        good,
        good,
    ]


def test_the_list_marks_the_job_and_says_why(cli, add):
    for job in add("alpha", "taken"), add("bravo", "gone"):
        cli("cron", "run", job, "--wait")
    listed = cli.ok("cron", "list")
    assert ["undelivered" in row for row in listed.out.splitlines()[1:]] == [False, True]
    assert "! bravo: Its result was not delivered: HTTP 404" in listed.err and "alpha" not in listed.err
