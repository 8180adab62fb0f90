from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.masking import hide
from openclaw_cli.core.transcript import Message, Reasoning, ToolCall
from openclaw_cli.runner.agent.context import fitted, masked, repaired, total_tokens

ids = st.sampled_from("abc")
texts = st.builds(str.__mul__, st.sampled_from(["x", "字"]), st.integers(1, 5000))
tool_calls = st.lists(ids, unique=True).map(lambda some: tuple(ToolCall(each, "read", "{}") for each in some))
any_messages = st.lists(
    st.builds(Message, st.just("user"), texts)
    | st.builds(Message, st.just("assistant"), texts, tool_calls)
    | st.builds(Message, st.just("tool"), texts, tool_call_id=ids),
    max_size=12,
)


def assert_can_be_sent(messages):
    waiting = set()
    for message in messages:
        if message.role == "tool":
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = {call.id for call in message.tool_calls}
    assert not waiting


@given(any_messages)
def test_any_transcript_is_mended_once_and_for_all(messages):
    whole = repaired(messages)
    assert_can_be_sent(whole)
    assert repaired(whole) == whole
    assert [each for each in whole if each.role == "user"] == [each for each in messages if each.role == "user"]


@given(any_messages, texts, st.integers(800, 20_000))
def test_fitting_keeps_the_prompt_and_the_calls_and_fits(messages, output, room):
    call = Message("assistant", tool_calls=(ToolCall("z", "read", "{}"),))
    turn = [Message("user", "Go."), call, Message("tool", output, tool_call_id="z")]
    history, kept = fitted(repaired(messages), turn, room)
    assert_can_be_sent(history + kept)
    assert kept[:2] == turn[:2]
    assert total_tokens(history + kept) <= room


def test_old_tool_output_goes_before_old_turns():
    call = Message("assistant", tool_calls=(ToolCall("a", "read", "{}"),))
    old = [Message("user", "Read."), call, Message("tool", "x" * 9000, tool_call_id="a"), Message("assistant", "Ok.")]
    history, _ = fitted(old, [Message("user", "Go.")], 1000)
    assert len(history) == 4
    assert "8,600 characters left out" in history[2].text


def test_reasoning_that_redaction_changed_loses_its_signature():
    message = Message("assistant", reasoning=(Reasoning("plain", "one"), Reasoning("hunter2", "two")))
    hide(["hunter2"])
    hidden = masked(message)
    assert hidden.reasoning == (Reasoning("plain", "one"), Reasoning("***"))
