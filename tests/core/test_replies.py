import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.replies import is_silent, judge_patrol, strip_tokens


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "NO_REPLY\n",
        "**HEARTBEAT_OK**.",
        "__HEARTBEAT_OK__",
        '"`NO_REPLY`"',
        "<b>HEARTBEAT_OK</b>",
        "```text\nNO_REPLY\n```",
        "- HEARTBEAT\\_OK ✅",
        "「HEARTBEAT_OK」。",
        "HEARTBEAT_OKNO_REPLY",
    ],
)
def test_silence(text):
    assert is_silent(text)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("HEARTBEAT_OK: disk is full", "disk is full"),
        ("Disk is full. **NO_REPLY**", "Disk is full."),
        ("one (HEARTBEAT_OK) two", "one two"),
        ("one\nNO_REPLY\n  two", "one\n  two"),
        ("一切正常HEARTBEAT_OK", "一切正常"),
        ("NO_*HEARTBEAT_OK*REPLY", "NO_ REPLY"),
    ],
)
def test_tokens_go_and_the_rest_stays(text, rest):
    assert strip_tokens(text) == rest


@pytest.mark.parametrize("text", [" a \n", "👍", "NO_REPLY@example.org", "set NO_REPLY_TO", "MY_HEARTBEAT_OK"])
def test_other_text_is_untouched(text):
    assert strip_tokens(text) == text
    assert not is_silent(text)


@given(st.lists(st.sampled_from(["HEARTBEAT_OK", "NO_REPLY", " word ", *'*`"(). \n好'])))
def test_no_token_leaks_and_no_word_is_lost(pieces):
    rest = strip_tokens("".join(pieces))
    assert "_" not in rest
    assert (rest.count("word"), rest.count("好")) == (pieces.count(" word "), pieces.count("好"))


@pytest.mark.parametrize(
    ("text", "judged"),
    [
        ("  ", ("ok-empty", "")),
        ("Looking.\nAll quiet.\nHEARTBEAT_OK", ("ok-token", "Looking.\nAll quiet.")),
        ("*NO_REPLY* The disk is fine. All is well.", ("ok-token", "The disk is fine. All is well.")),
        ("*NO_REPLY* The disks are fine. All is well.", ("alert", "The disks are fine. All is well.")),
        ("Not HEARTBEAT_OK today", ("alert", "Not today")),
        ("Disk is 97% full", ("alert", "Disk is 97% full")),
    ],
)
def test_judging_a_patrol(text, judged):
    assert judge_patrol(text, 30) == judged


@pytest.mark.parametrize(
    "words",
    [
        "All clear.", "Nothing needs your attention right now.", "Everything looks good!", "No new mail, disk OK.",
        "I checked the disk and the mail. No issues found.", "The disk is at 40%, all fine.", "✅ All checks passed",
        "Disk: HEARTBEAT_OK\nMail:", "一切正常。", "已检查磁盘和邮件，没有需要处理的事项。", "磁盘正常，暂无新邮件。",
    ],
)  # fmt: skip
def test_an_all_clear_is_dropped_with_its_token(words):
    assert judge_patrol(f"{words} HEARTBEAT_OK", 300)[0] == "ok-token"


@pytest.mark.parametrize(
    "words",
    [
        "Disk: /data is 98% full, and last night's backup failed.\nMail:", "Disk at 98%.", "Mail is fine. Disk at 98%.",
        "The backup failed, all fine otherwise.", "The backup is not OK.", "Ann asks you to call her.",
        "The disk is at 98%. Nothing else to report.", "Meeting at 3.\nAll quiet.", "The site isn't healthy.",
        "磁盘快满了。", "磁盘不正常。", "证书明天过期，其他一切正常。", "Le disque est plein.",
    ],
)  # fmt: skip
def test_a_finding_beside_the_token_is_kept(words):
    assert judge_patrol(f"{words} HEARTBEAT_OK", 300) == ("alert", words)
