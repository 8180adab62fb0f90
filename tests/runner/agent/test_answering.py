"""What a message is taken to ask for, and the line of the sources that the model is pointed to."""

import pytest

from openclaw_cli.runner.agent.answering import question_after
from openclaw_cli.runner.agent.asks import ask_of, speaks_of_notes
from openclaw_cli.runner.agent.closest_line import closest_line


@pytest.mark.parametrize(
    ("message", "ask"),
    [
        ("When does the shop open?", "answer"),
        ("Tell me the price of tea.", "answer"),
        ("茶叶多少钱？", "answer"),
        ("Tell me when tea is back.", "watch"),
        ("Report any refund.", "watch"),
        ("Give me a shout once tea is back.", "watch"),
        ("List the late orders. Otherwise stay quiet.", "watch"),
        ("如果茶叶到货，告诉我是哪一种。", "watch"),
        ("有退款就通知我，如果没有就不用回复。", "watch"),
        ("Give me the forecast, and say if I need a coat.", "unclear"),
        ("Summarize any new posts.", "unclear"),
        ("Send me a digest.", "unclear"),
        ("Pick a quiet cafe. Don't write much.", "unclear"),
        ("写一份简报，不用太长。", "unclear"),
        ("Alert me when tea is below €5.", "unclear"),
        ("价格低于5元就告诉我。", "unclear"),
        ("Tell me if the kettle isn't on.", "unclear"),
        ("如果包裹未送达，告诉我。", "unclear"),
        ("Sag mir, wenn der Tee da ist.", "unclear"),
    ],
)
def test_only_a_plain_condition_makes_a_watch(message, ask):
    assert ask_of(message) == ask


@pytest.mark.parametrize(
    ("lines", "question", "closest"),
    [
        (["a: passed", "b: failed", "c: passed"], "Report failed ones. Stay quiet if all passed.", "b: failed"),
        (["绿茶：8元", "红茶：6元"], "红茶多少钱？", "红茶：6元"),
        (["# Green tea", "Price: 8", "Sold out"], "Is green tea back?", None),
        (["a: failed", "b: failed", "c: passed"], "Which failed?", None),
        (["a: running", "b: exited"], "Which is not running?", None),
        (["price " * 100, "other"], "What is the price?", None),
        (["Price: 8"], "What is the price?", None),
    ],
)
def test_a_line_is_pointed_to_only_if_it_stands_out(lines, question, closest):
    assert closest_line(lines, question) == closest


def test_a_change_points_to_the_line_that_came_and_never_to_one_that_went():
    changed = "Changed:\n- Shop: {}\n+ Shop: {}\n\nIt now reads:\nShop: {}\nCafe: open"
    closed = question_after(changed.format("open", "closed", "closed"), "Is it closed?", shows_changes=True)
    assert closed.endswith("words: Shop: closed\n\nTask: Is it closed?")
    opened = question_after(changed.format("closed", "open", "open"), "Is it closed?", shows_changes=True)
    assert opened.endswith("Cafe: open\n\nTask: Is it closed?")


def test_a_question_about_the_owners_notes_asks_for_none_of_the_jobs_own():
    assert [speaks_of_notes(each) for each in ("课堂笔记讲了什么？", "把价格记入笔记。")] == [False, True]
