"""A channel's name means that channel, and no text goes to an ntfy topic that nobody named."""

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.outbox.direct import find_target
from openclaw_cli.outbox.targets import alert_target, job_targets
from openclaw_cli.store.database import Store
from tests.support.gateway import write_config


@pytest.fixture
def settings(paths):
    robot = {"webhookUrl": "http://127.0.0.1:9/hook"}
    channels = {"defaultTarget": "ntfy", "ntfy": {"baseUrl": "http://127.0.0.1:9", "topic": "private"}}
    write_config(paths, {"channels": channels | {"feishu": robot, "wecom": robot}})
    return Settings.load(paths)


def job_after(cli, paths, added, edited):
    cli.ok("cron", "add", "--name", "job", "--every", "1d", "--command", "true", *added.split())
    if edited:
        cli.ok("cron", "edit", "job", *edited.split())
    with Store(paths).read() as tx:
        return jobs.find(tx, "job").job


@pytest.mark.parametrize(
    ("added", "edited", "wanted"),
    [
        ("--to feishu", "", ("feishu", "", None, None)),
        ("--to other-topic", "", ("ntfy", "other-topic", None, None)),
        ("--to ntfy:feishu", "", ("ntfy", "feishu", None, None)),
        ("--channel ntfy --to private", "--to feishu", ("feishu", "", None, None)),
        ("--to telegram:4242", "--channel wecom", ("wecom", "", None, None)),
        ("--channel telegram --to 4242 --thread-id 7 --account ops", "--channel ntfy", ("ntfy", "", None, None)),
        ("--channel telegram --to 4242", "--to slack:channel:C1", ("slack", "channel:C1", None, None)),
        ("--channel telegram --to 4242 --thread-id 7", "--channel tg", ("telegram", "4242", None, "7")),
        ("--channel telegram --to 4242 --account ops", "--to 55", ("telegram", "55", "ops", None)),
        ("--to 4242", "--channel telegram", ("telegram", "4242", None, None)),
    ],
)
def test_where_a_result_goes(cli, paths, settings, added, edited, wanted):
    (target,) = job_targets(None, settings, job_after(cli, paths, added, edited))
    assert (target.channel, target.to, target.account, target.thread) == wanted


@pytest.mark.parametrize(
    ("first", "then", "channel"),
    [
        ("--failure-alert-to feishu", "", "feishu"),
        ("--failure-alert-channel ntfy --failure-alert-to private", "--failure-alert-to feishu", "feishu"),
        ("--failure-alert-channel telegram --failure-alert-to 4242", "--failure-alert-channel wecom", "wecom"),
    ],
)
def test_where_an_alert_goes(cli, paths, settings, first, then, channel):
    target = alert_target(None, settings, job_after(cli, paths, first, then))
    assert (target.channel, target.to) == (channel, "")


def test_where_a_message_goes(settings):
    assert find_target(settings, None, "feishu", None, None).channel == "feishu"
