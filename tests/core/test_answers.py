import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.answers import answer_in, without_calls
from openclaw_cli.core.replies import is_silent, judge_patrol, strip_tokens


@pytest.mark.parametrize(
    "written",
    [
        "I add three and four.</think>Seven.",
        "I add.\n</think>\n\nSeven.",
        "三加四。</think>Seven.",
        " <THINKING>An odd ` mark.</THINKING>Seven.",
        "<think>I add.</think><final>Seven.</final>",
        "<think>I add. <final>Seven.</final>",
        "<thought>One.</thought>\n<thought>Two.</thought>\nSeven.",
        "Seven.\n<think>Or is it",
        "<seed:think>I add.</seed:think>Seven.",
        "<reasoning>I add.</reasoning>Seven.",
        "[THINK]I add.[/THINK]Seven.",
        "◁think▷I add.◁/think▷Seven.",
        "<think>I add.</think>\n<answer>\nSeven.\n</answer>",
        "<|channel|>analysis<|message|>I add.<|end|><|start|>assistant<|channel|>final<|message|>Seven.<|return|>",
        "Seven.<|im_end|>",
        'Seven.\n<tool_call>{"name": "read"}</tool_call>',
        '<function_calls><invoke name="read"></invoke></function_calls>Seven.',
        "<function=read><parameter=path>a</parameter></function>\nSeven.",
        'Seven. [TOOL_CALLS][{"name": "read"}]',
        "Seven.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read",
        "Seven.<|tool_calls_section_begin|>read",
    ],
)
def test_only_the_answer_is_left(written):
    assert answer_in(written) == "Seven."


@pytest.mark.parametrize(
    "text",
    [
        "Use <think>.",
        "Close it with `</think>` next time.",
        'The log has a stray "</think>" in it.',
        "The parser drops </think> and what follows.",
        "Models write <think>like this</think> before they answer.",
        "模型用<think>和</think>标签。",
        "Like so:\n```\n<think>a</think>\n<tool_call>b</tool_call>\n```",
        "A <tool_call> tag was in the log.",
        "<verdict>yes</verdict><reasoning>It adds up.</reasoning>",
        "  indented\n",
    ],
)
def test_a_tag_that_the_answer_quotes_stays(text):
    assert answer_in(text) == text


def test_bare_json_is_a_call_only_if_it_names_a_tool():
    call = '```json\n{"name": "read", "arguments": {"path": "a"}}\n```'
    assert without_calls(call, ["read"]) == ""
    assert without_calls(call, ["exec"]) == call
    assert without_calls('{"name": "read", "count": 3}', ["read"])


@given(st.lists(st.sampled_from(["<think>", "</think>", "<final>", "</final>", "<tool_call>", "`", "\n", " ", "a"])))
def test_thoughts_at_the_start_never_show_whatever_follows(pieces):
    assert "secret" not in answer_in("<think>secret</think>" + "".join(pieces))


@pytest.mark.parametrize("piece", ["<think>", ". <think>", "</think>", "`", "<tool_call>", "\n<think><final>", " "])
def test_the_longest_reply_of_nothing_but_marks_is_got_through(piece):
    """A quadratic scan would not end."""
    assert answer_in("x. " + piece * (300_000 // len(piece)) + "</final>").count("x") <= 1


@pytest.mark.parametrize(
    "text",
    ['{"action":"NO_REPLY"}', '```json\n{"status": "heartbeat_ok"}\n```', "No_Reply", "**no_reply**", "NO REPLY"],
)
def test_other_forms_of_a_quiet_token(text):
    assert is_silent(text)
    assert judge_patrol(text, 300) == ("ok-token", "")


@pytest.mark.parametrize(
    "text", ["No reply.", "Set no_reply to true.", "no_reply@example.com", '{"action":"sell"}', "{}"]
)
def test_what_only_looks_like_one_is_sent(text):
    assert strip_tokens(text) == text


def test_json_beside_a_token_stays_whole():
    assert strip_tokens('{"action": "NO_REPLY", "disk": "91% 满"}') == '{"disk":"91% 满"}'
