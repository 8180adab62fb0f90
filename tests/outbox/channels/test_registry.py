import subprocess
import sys
from pkgutil import resolve_name

import pytest

from openclaw_cli.config.channels import Channels
from openclaw_cli.config.secrets import masked
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.outbox.channels.base import BaseChannel
from openclaw_cli.outbox.channels.registry import (
    configured_channels,
    find_route,
    open_channel,
    resolve_target,
    setup_problem,
)
from openclaw_cli.outbox.channels.table import CHANNELS, WITH_ACCOUNTS
from tests.outbox.channels.sending import send_one, settings
from tests.support.receivers import DiscordBot, SlackBot, SlackWebhook, Telegram

BOT = {"botToken": "1:SECRET"}
HOOK = {"webhookUrl": "https://example.com/SECRET"}
CHAT = Target("telegram", "1")
URL = Target("webhook", "https://example.com/SECRET")


@pytest.mark.parametrize(
    ("config", "target", "words"),
    [
        ({}, CHAT, "not set up. Run: openclaw config set channels.telegram.botToken"),
        ({}, Target("slack"), "botToken VALUE, or openclaw config set channels.slack.webhookUrl"),
        ({}, Target("ntfy", "alerts"), "config set channels.ntfy.topic"),
        ({}, Target("whatsapp", "+1"), "config set channels.apprise.NAME"),
        ({"wecom": {}}, Target("wecom"), "config set channels.wecom.webhookUrl"),
        ({"feishu": {"appId": "a"}}, Target("feishu", "oc_1"), "config set channels.feishu.appSecret"),
        ({"telegram": BOT}, Target("telegram"), "config set channels.telegram.defaultTo"),
        ({"telegram": BOT}, Target("telegram", "someone"), "not a recipient"),
        ({"telegram": BOT | {"defaultTo": "me"}}, Target("telegram"), "channels.telegram.defaultTo: That is not"),
        ({"telegram": BOT | {"enabled": False}}, CHAT, "config set channels.telegram.enabled true"),
        ({"telegram": BOT | {"apiRoot": "example.com"}}, CHAT, "channels.telegram.apiRoot is not an http"),
        ({"telegram": {"botToken": "${NOT_SET}"}}, CHAT, "channels.telegram.botToken refers to $NOT_SET"),
        ({"telegram": {"botToken": "“SECRET”"}}, CHAT, "a character that no token has"),
        ({"telegram": {"accounts": {"ops": BOT}}}, Target("telegram", "1", "dev"), "no account called dev, only ops"),
        ({"telegram": {"accounts": {"ops": BOT}}}, CHAT, "Choose one with --account: ops"),
        ({"slack": HOOK}, Target("slack", "C1"), "cannot reach C1"),
        ({"feishu": HOOK}, Target("feishu", thread="om_1"), "cannot post in a thread"),
        ({"dingtalk": {"webhookUrl": "SECRET"}}, Target("dingtalk"), "channels.dingtalk.webhookUrl is not an http"),
        ({"apprise": {"mail": "mailto://SECRET"}}, Target("apprise", "sms"), "Use apprise:mail"),
        ({"cron": {"webhookSecret": "a SECRET!"}}, URL, "not base64"),
        ({"cron": {"webhookToken": "${NOT_SET}"}}, URL, "cron.webhookToken refers to $NOT_SET"),
        ({}, Target("ping", "SECRET"), "The ping URL is not an http"),
    ],
)
def test_a_setup_problem_names_its_remedy(config, target, words):
    problem = setup_problem(settings(**config), target)
    assert words in problem and "SECRET" not in problem
    with pytest.raises(UserError):
        open_channel(settings(**config), target)


def test_the_inbox_and_a_url_need_no_setup():
    assert [setup_problem(settings(), target) for target in (INBOX, URL)] == [None, None]


def test_apprise_needs_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "apprise extra" in setup_problem(settings(apprise={"mail": "mailto://a"}), Target("apprise", "mail"))


def test_an_account_overrides_its_channel_key_by_key(server):
    telegram = Telegram(server)
    accounts = {"Ops": {"defaultTo": "-5:topic:7"}, "broken": {"botToken": "${NOT_SET}"}}
    config = settings(telegram=telegram.config | {"defaultTo": 4, "accounts": accounts})
    for account in (None, "default", "ops"):
        send_one(open_channel(config, Target("telegram", account=account)))
    assert [(message.to, message.thread) for message in telegram.messages] == [("4", None), ("4", None), ("-5", "7")]
    assert "accounts.broken.botToken" in setup_problem(config, Target("telegram", account="broken"))


def test_either_name_of_a_key_overrides_the_other(server):
    discord = DiscordBot(server)
    keys = discord.config | {"token": "another", "accounts": {"default": {"botToken": discord.token}}}
    assert send_one(open_channel(settings(discord=keys), Target("discord", "1"))).status == "delivered"


def test_a_recipient_chooses_the_bot_and_none_the_webhook(server):
    bot, hook = SlackBot(server), SlackWebhook(server)
    both = settings(slack=bot.config | hook.config)
    send_one(open_channel(both, Target("slack", "C1")), "named")
    send_one(open_channel(both, Target("slack")), "unnamed")
    apart = settings(slack=bot.config | {"defaultTo": "C1", "accounts": {"ops": hook.config}})
    send_one(open_channel(apart, Target("slack", account="ops")), "account")
    assert (bot.texts, hook.texts) == (["named"], ["unnamed", "account"])


def test_lark_has_its_own_host():
    app = {"appId": "a", "appSecret": "b"}
    roots = [find_route(settings(feishu=app | keys), Target("feishu", "oc_1")).url for keys in ({}, {"domain": "lark"})]
    assert roots == ["https://open.feishu.cn", "https://open.larksuite.com"]


def test_configured_channels():
    config = settings(
        telegram=BOT | {"defaultTo": 4, "accounts": {"ops": {"defaultTo": 5}, "old": {"enabled": False}}},
        slack={"accounts": {"default": HOOK}},
        wecom={"accounts": {"ops": HOOK}},
        ntfy={"topic": "alerts"},
        apprise={"mail": "mailto://a"},
    )
    assert configured_channels(settings()) == []
    assert configured_channels(config) == [
        Target("telegram", "4"),
        Target("telegram", "5", "ops"),
        Target("slack", account="default"),
        Target("wecom", account="ops"),
        Target("ntfy", "alerts"),
        Target("apprise", "mail"),
    ]
    assert resolve_target(config, Target("telegram", thread="7")) == Target("telegram", "4", thread="7")


def test_every_credential_is_masked_and_redacted():
    channels = {
        "telegram": {"accounts": {"ops": {"botToken": "SECRET-1"}}},
        "discord": {"token": "SECRET-2", "webhookUrl": "https://example.com/SECRET-3"},
        "feishu": {"secret": "SECRET-4", "appSecret": "SECRET-5"},
        "apprise": {"mail": "mailto://user:SECRET-6@example.com"},
    }
    assert "SECRET" not in str(masked({"channels": channels}))
    settings(**channels)
    assert "SECRET" not in mask(str(channels))


def test_checking_a_target_loads_no_http_client_or_channel():
    code = "import sys, openclaw_cli.outbox.channels.registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "openclaw_cli.outbox.channels.targets" in loaded
    assert not {"asyncio", "httpx2", "apprise", "openclaw_cli.outbox.channels.base"} & set(loaded)


def test_the_table_agrees_with_the_config_and_the_modules():
    assert {*WITH_ACCOUNTS, "apprise", "email", "default_target", "quiet_hours"} == set(Channels.__struct_fields__)
    for name, kind in CHANNELS.items():
        classes = filter(None, (kind.api_class, kind.webhook_class))
        found = [resolve_name(f"openclaw_cli.outbox.channels.{name}:{each}") for each in classes]
        assert found and all(issubclass(each, BaseChannel) for each in found)
