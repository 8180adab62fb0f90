import pytest

from openclaw_cli.core.jobs import Delivery
from tests.support.gateway import eventually, write_config
from tests.support.outbox import Post
from tests.support.receivers import SlackBot, Webhook


@pytest.fixture
def hook(server):
    return Webhook(server, "pathsecretword")


@pytest.fixture
def slack(server):
    return SlackBot(server)


@pytest.fixture
def post(paths, hook, slack):
    """One message in each state: failed, delivered, unknown, pending."""
    post = Post(paths, slack, cron=hook.cron)
    hook.upcoming.append(lambda request: request.reply(404, f"{request.path} for {request.headers['Authorization']}"))
    slack.upcoming.append(slack.accept_and_hang_up)
    url = f"{hook.target}?key=querysecret"
    post.result(post.job(name="夜间报告", delivery=Delivery("webhook", to=url)))
    post.send(url, "second")
    post.send(slack.target, "third\n全文")
    post.deliver()
    post.send(url, "fourth")
    return post


def listed(cli, *flags):
    return cli.ok("deliveries", "list", "--json", *flags).json["deliveries"]


def test_list_is_newest_first_and_filters(cli, post):
    rows = listed(cli)
    assert [row["status"] for row in rows] == ["pending", "unknown", "delivered", "failed"]
    assert [(row["attempts"], "error" in row) for row in rows] == [(0, False), (1, True), (1, False), (1, True)]
    assert listed(cli, "--status", "FAILED") == listed(cli, "--job", "夜间报告") == rows[3:]
    assert listed(cli, "--limit", 2) == rows[:2]
    shown = cli.ok("deliveries", "list", "--limit", 3, terminal=True)
    assert len(shown.out.splitlines()) == 4
    assert all(hint in shown.err for hint in ("--limit", "2 failed or unknown", "No gateway"))


def test_show_has_the_whole_text_and_no_output_has_a_token(cli, post, hook):
    ids = [message.id[:8] for message in post.messages()]
    assert cli.ok("deliveries", "show", ids[2]).out.endswith("\nthird\n全文\n")
    assert cli.ok("deliveries", "show", ids[2], "--json").json["text"] == "third\n全文"
    commands = [("deliveries", "show", ids[0]), ("deliveries", "list"), ("tasks", "audit"), ("inbox", "list")]
    commands += [("cron", "why", "夜间报告"), ("deliveries", "retry", "--all")]
    results = [cli(*command, *json) for command in commands for json in ((), ("--json",))]
    printed = "".join(result.out + result.err for result in results)
    assert "HTTP 404" in printed
    assert not [secret for secret in (hook.route, "querysecret", hook.token) if secret in printed]


def test_retry_sends_at_once_under_the_same_id_and_spares_the_unknown(cli, post, hook, slack):
    result = cli.ok("deliveries", "retry", "--all")
    assert post.statuses() == ["delivered", "delivered", "unknown", "delivered"]
    assert hook.texts == ["second", "fine", "fourth"] and "--status unknown" in result.err
    assert hook.requests[0].headers["webhook-id"] == hook.requests[2].headers["webhook-id"]
    (entry,) = cli.ok("cron", "runs", "--id", "夜间报告").json["entries"]
    assert entry["deliveryStatus"] == "delivered" and "deliveryError" not in entry
    assert cli.ok("deliveries", "retry", "--status", "unknown", "--json").json["deliveries"][0]["attempts"] == 2
    assert len(slack.messages) == 2


def test_a_retry_that_does_not_arrive_exits_1_and_says_why(cli, post, hook, paths):
    failed, _, unknown, _ = post.messages()
    hook.upcoming.append(hook.unavailable)
    result = cli("deliveries", "retry", failed.id)
    assert result.code == 1 and "HTTP 503" in result.out and "No gateway" in result.err
    write_config(paths, {"cron": hook.cron})
    result = cli("deliveries", "retry", unknown.id)
    assert result.code == 1 and "slack is not set up" in result.out


def test_with_a_gateway_the_gateway_sends(cli, post, gateway):
    gateway.start()
    assert cli.ok("deliveries", "retry", "--job", "夜间报告").out == "The gateway is sending 1 message.\n"
    eventually(lambda: post.statuses()[0] == "delivered")


def test_drop_clears_the_audit_and_takes_the_pending_only_when_asked(cli, post):
    assert "--status pending" in cli.ok("deliveries", "drop", "--all").err
    assert post.statuses() == ["delivered", "pending"]
    assert "delivery" not in [each["kind"] for each in cli.ok("tasks", "audit", "--json").json["findings"]]
    assert cli.ok("cron", "runs", "--id", "夜间报告").json["entries"][0]["deliveryError"].startswith("Dropped.")
    pending = post.messages()[1].id
    assert cli.ok("deliveries", "drop", pending, pending[:8], "--json").json["dropped"] == [pending]


def test_a_wrong_choice_changes_nothing(cli, post):
    before = post.messages()
    for argv, said in [
        (("retry",), "Give either"),
        (("drop", before[0].id, "--all"), "Give either"),
        (("drop", before[0].id, "nothing"), "There is no delivery"),
        (("drop", ""), "There is no delivery"),
        (("drop", "--job", ""), "There is no job"),
        (("retry", before[0].id, before[1].id), "has arrived"),
        (("list", "--status", "lost"), "pending"),
    ]:
        result = cli("deliveries", *argv)
        assert (result.code, said in result.err, post.messages()) == (1, True, before), result.err


def test_an_empty_outbox_says_so(cli):
    assert "Nothing has been sent" in cli.ok("deliveries", "list").out
    assert cli.ok("deliveries", "retry", "--all").out == "There is nothing to retry.\n"
