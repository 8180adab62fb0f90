"""A chat gets the owner's language. The terminal, the inbox and programs get English."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from openclaw_cli.core.approvals import SendDraft
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.phrases import say
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import Target
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.health.announce import announce
from openclaw_cli.outbox import approvals, notices, wording
from openclaw_cli.outbox.routes import FirstOf
from openclaw_cli.outbox.tables import inbox
from tests.features.chat.test_receiving import Chats

TRANSLATE = Path(__file__).parents[3] / ".ci" / "translate.py"
PHONE = Target("telegram", "42")


@pytest.fixture
def chats(paths, owner):
    return Chats(paths, {"agents": {"defaults": {"language": "zh", "model": "local/a"}}}, defaultTo="42")


def tell(chats, notice, target=PHONE):
    chats.write(notices.tell, notice, chats.now, FirstOf(chats.settings, [lambda: target]))
    return chats.outgoing()[-1]


def failure():
    outcome = Outcome("failed", "No {such} disk", "The command exited with code 3: No {such} disk", exit_code=3)
    return wording.job_failing(Subject("j", "吃药"), outcome, 1)


def test_an_alert_is_chinese_round_the_programs_own_words_and_english_in_the_inbox(chats):
    assert tell(chats, failure()).text == "「吃药」失败了：命令出错了（退出码 3）。\nNo {such} disk\n详情：/why 吃药"
    [item] = chats.read(inbox.listed)
    assert item.text.startswith("吃药 failed: The command exited with code 3")


def test_a_webhook_gets_english(chats):
    sent = tell(chats, failure(), Target("webhook", "http://127.0.0.1:9/"))
    assert sent.webhook_body["message"].startswith("吃药 failed")


def test_a_notice_that_was_stored_is_translated_when_it_goes_out(paths, owner):
    chats = Chats(paths, {"agents": {"defaults": {"language": "zh"}}}, defaultTo="42")
    chats.settings = type(chats.settings)(
        paths, chats.settings.written | {"channels": chats.settings.written["channels"] | {"defaultTarget": "telegram"}}
    )
    chats.write(notices.tell, wording.job_changed(Subject("j", "吃药"), "stopped", "晚间"), chats.now)
    chats.write(announce, chats.settings, chats.now)
    assert "模型在处理「晚间」时停止了任务 吃药（j）。\n它的笔记还在。要恢复：/resume 吃药" in chats.outgoing()[0].text


def test_a_warning_under_a_models_words_is_translated(chats):
    finding = wording.patrol_finding(Subject(), "**下雨了**", [RunWarning("reply_cut", "It was cut.")], ())
    sent = tell(chats, finding)
    assert (sent.text, sent.markdown_chars) == ("**下雨了**\n\n注意：模型的回复被截断了。", 7)


def test_an_approval_is_asked_and_answered_in_chinese(chats):
    title = say("Draft to {target} from {asker}", target="telegram:7", asker="周报")
    item = chats.write(approvals.ask, approvals.Request(SendDraft(PHONE), title, "你好", Subject()), chats.now).item
    assert item.title == "Draft to telegram:7 from 周报"
    assert chats.hear("/approve")[0].startswith("待批准：「周报」想给 telegram:7 发消息\n\n你好")
    assert chats.hear(f"/reject {item.id}") == ["已拒绝：「周报」想给 telegram:7 发消息"]


@pytest.mark.parametrize(
    "line",
    ["/jobs", "/why 吃药", "/status", "/why 没有这个任务", "/stop", "/new", "/jobz", "/help", "/pause 吃药 明天"],
)
def test_a_commands_answer_has_no_english_words(chats, line):
    chats.add("0 9 * * *", name="吃药")
    [answer] = chats.hear(line)
    without_commands = re.sub(r"openclaw .*|/\w+|（\w{8}）|[A-Z]{3,4}", "", answer)
    assert not re.findall("[A-Za-z]{2,}", without_commands), answer


@pytest.mark.parametrize("line", ["/status", "/why 吃药"])
@pytest.mark.parametrize(
    "outcome",
    [
        Outcome("failed", error="The command exited with code 3: 坏了", exit_code=3),
        Outcome("timed_out", error="It timed out.", reason="timeout"),
        Outcome("skipped", error="No model is set.", reason="no-model"),
    ],
)
def test_how_a_run_ended_is_told_in_chinese(chats, line, outcome):
    chats.add("every 1h", name="吃药")
    chats.run(HOUR, outcome)
    assert outcome.error[:10] not in chats.hear(line)[0]


def test_english_loads_no_catalogue():
    script = (
        "import sys; from openclaw_cli.core.phrases import say; str(say('now')); sys.exit('gettext' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("translation", "complaint"),
    [("", "No translation"), ("{other} 好", "Other placeholders"), ("{name} 好", "Out of date")],
)
def test_lint_fails_on_a_missing_wrong_or_uncompiled_translation(tmp_path, translation, complaint):
    (tmp_path / "locale").mkdir()
    (tmp_path / "a.py").write_text('from openclaw_cli.core.phrases import say\nsay("{name} is well.", name="a")\n')
    (tmp_path / "locale/zh.po").write_text(f'msgid "{{name}} is well."\nmsgstr "{translation}"\n')
    done = subprocess.run([sys.executable, TRANSLATE, "--check", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and complaint in done.stderr and "python .ci/translate.py" in done.stderr


def test_the_catalogue_is_whole_and_compiled():
    done = subprocess.run([sys.executable, TRANSLATE, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
