"""What a message is taken to ask for, and the line of the sources that the model is pointed to."""

import pytest

from openclaw_cli.runner.agent.answering import question_after
from openclaw_cli.runner.agent.asks import ask_of, speaks_of_notes
from openclaw_cli.runner.agent.examples import examples_for
from openclaw_cli.runner.agent.telling_lines import closest_lines, is_short, shared_state


@pytest.mark.parametrize(
    ("message", "ask"),
    [
        ("When does the shop open?", "answer"),
        ("Tell me the price of tea.", "answer"),
        ("茶叶多少钱？", "answer"),
        ("Tell me when tea is back.", "watch"),
        ("Tell me when the shop closes today.", "unclear"),
        ("Report any refund.", "watch"),
        ("Give me a shout once tea is back.", "watch"),
        ("List the late orders. Otherwise stay quiet.", "watch"),
        ("如果茶叶到货，告诉我是哪一种。", "watch"),
        ("有退款就通知我，如果没有就不用回复。", "watch"),
        ("Give me the forecast, and say if I need a coat.", "unclear"),
        ("Check the shop, and tell me if tea is back.", "watch"),
        ("When tea is back, tell me its price.", "watch"),
        ("When you have read it, tell me the price.", "unclear"),
        ("Call out late orders. Otherwise I'd rather not get a message.", "watch"),
        ("Draft my brief. I'd rather not hear about sport.", "unclear"),
        ("缺货的请告知；都有货的话无需汇报。", "watch"),
        ("Did the shop miss an order? I only need a note if it did.", "watch"),
        ("Not a word from you unless tea is back.", "watch"),
        ("Is tea back? If not, don’t bother replying.", "watch"),
        ("茶叶到货的时候通知我。", "watch"),
        ("Any refunds? Reply either way.", "answer"),
        ("Tell me if I need a coat, yes or no.", "answer"),
        ("If an order is late, name it. Don't stay silent otherwise; send an all-clear.", "answer"),
        ("如果缺货就注明，不管有没有都回一句。", "answer"),
        ("Tell me if tea is sold out. Otherwise give its price.", "unclear"),
        ("If the backup passed say OK, and if it failed say why.", "unclear"),
        ("If you could buy one tea, which would it be?", "unclear"),
        ("Summarize my mail. Do not reply.", "answer"),
        ("Draft answers to these. Don't send anything.", "unclear"),
        ("总结这些邮件，不要回复。", "unclear"),
        ("Check if the shop is open.", "unclear"),
        ("Summarize it. If there is no update, say so.", "unclear"),
        ("如果缺货就告诉我，否则报一下价格。", "unclear"),
        ("如果只能买一种，你推荐哪种？", "unclear"),
        ("我只有一分钟，挑重点讲。", "unclear"),
        ("盯着茶叶，到货了就叫我。", "watch"),
        ("Make a morning brief from these. If there is rain, mention an umbrella.", "unclear"),
        ("Put together a brief and warn me of rain.", "unclear"),
        ("Tell me the weather. Say if it will rain.", "unclear"),
        ("Prepare a digest of the headlines including any sport.", "unclear"),
        ("Draft my brief. Mention the weather only if it rains.", "unclear"),
        ("Draft my brief. Don't bother me with sport.", "unclear"),
        ("Give each urgent mail a line, and count the rest. If there is no mail, reply NO_REPLY.", "unclear"),
        ("写一份今天的晨报。如果有会议，注明时间。", "unclear"),
        ("整理今天的新闻，只在结尾放链接。", "unclear"),
        ("写一份晨报，不用提醒我带伞。", "unclear"),
        ("Summarize any new posts.", "unclear"),
        ("Send me a digest.", "unclear"),
        ("Pick a quiet cafe. Don't write much.", "unclear"),
        ("写一份简报，不用太长。", "unclear"),
        ("Alert me when tea is below €5.", "unclear"),
        ("价格低于5元就告诉我。", "unclear"),
        ("Tell me if the kettle isn't on.", "unclear"),
        ("如果包裹未送达，告诉我。", "unclear"),
        ("Tell me only if a timesheet is missing.", "unclear"),
        ("My order has been stuck for weeks. Tell me when it ships.", "watch"),
        ("Is tea back yet? Keep checking, and tell me when it is.", "watch"),
        ("I need a digest of the shop's news. Tell me if tea is back.", "unclear"),
        ("The shop's news, please. Warn me if it closes.", "unclear"),
        ("Read me the shop's news, and say if tea is back.", "unclear"),
        ("Watch the shop's page for a sale.", "watch"),
        ("Watch the shop's page for me.", "unclear"),
        ("Should the shop close, please notify me.", "watch"),
        ("Contact me solely when tea is back.", "watch"),
        ("Unless it is Sunday, include the opening hours in my rundown.", "unclear"),
        ("Notify me of the stock, even when it is the same.", "unclear"),
        ("Alert me each morning with the price of tea.", "unclear"),
        ("Never mind if it is the same, I still want the price.", "unclear"),
        ("茶叶缺货好几天了，到货了再跟我讲。", "watch"),
        ("如发现茶叶涨价，请及时告知。", "watch"),
        ("茶叶打折了吱一声。", "watch"),
        ("如果到货就提醒我，不到货就告诉我哪天到。", "unclear"),
        ("查完库存告诉我结果，齐全的话写个“齐”。", "unclear"),
        ("到点就叫我去泡茶。", "unclear"),
        ("等茶叶到了你再来找我，说是哪种。", "unclear"),
        ("红茶一上架马上告诉我", "unclear"),
        ("Sag mir, wenn der Tee da ist.", "unclear"),
    ],
)
def test_only_a_plain_condition_makes_a_watch(message, ask):
    assert ask_of(message) == ask


@pytest.mark.parametrize(
    "message",
    [
        "每小时请告诉我当前的金价。",
        "每天8点的时候请告诉我天气。",
        "我起床了，请告诉我今天的天气。",
        "看完了请告诉我主要内容。",
        "每天定时推送今日新闻摘要。",
        "该吃药了，请提醒我。",
        "列出今天的日程，没写地点就算了。",
        "总结今天的邮件，没有必要的细节不用讲。",
        "如有英文请翻译成中文，总结今天的新闻。",
        "This is my calendar for today. If there is a clash, point it out. Summarize the day.",
        "This is my inbox. Flag any urgent mail and summarize the rest.",
        "I'm vegetarian. If the menu has meat dishes, skip them. What can I eat today?",
        "Read the news, and if possible summarize it in three bullets.",
        "Read the calendar and notify me of today's meetings.",
        "Summarize each mail. If it is spam, skip the message.",
        "Mention any birthdays and list today's meetings.",
        "Keep an eye on the weather for Berlin and send me the forecast.",
        "Read the text once and summarize it.",
    ],
)
def test_a_request_for_each_run_is_no_watch(message):
    assert ask_of(message) != "watch"


@pytest.mark.parametrize(
    ("lines", "question", "closest"),
    [
        (["a: passed", "b: failed", "c: passed"], "Report failed ones. Stay quiet if all passed.", ["b: failed"]),
        (["绿茶：8元", "红茶：6元"], "红茶多少钱？", ["红茶：6元"]),
        (["kind,price", "green,8", "black,6"], "The price of black tea?", ["kind,price", "black,6"]),
        (['{"green": 8, "black": 6}'], "How much is black tea?", ['"black": 6']),
        (['[{"t": "green", "p": 8},{"t": "black", "p": 6}]'], "And black tea?", ['{"t": "black", "p": 6}]']),
        (
            ["Source: a", "Friday: rain", "Source: b", "Monday: gym", "Friday: bus"],
            "Friday?",
            ["Friday: rain", "Friday: bus"],
        ),
        (["Source: a", "Friday: rain"] * 5, "Friday?", []),
        (["# Green tea", "Price: 8", "Sold out"], "Is green tea back?", []),
        (["a: failed", "b: failed", "c: passed"], "Which failed?", []),
        (["a: running", "b: exited"], "Which is not running?", []),
        (["周一：没有会议", "周二：有会议"], "周一有会议吗？", ["周一：没有会议"]),
        (["web: running", "api: not running"], "Is the api running?", []),
        (["price " * 100, "other"], "What is the price?", []),
        (["Price: 8"], "What is the price?", []),
    ],
)
def test_a_line_is_pointed_to_only_if_it_stands_out(lines, question, closest):
    assert closest_lines(lines, question) == closest


def test_a_watch_has_the_last_word():
    asked = question_after("a: fine\nb: down\nc: slow", "Say if one is down.", is_watch=True)
    assert asked.endswith("words: b: down\n\nTask: Say if one is down.")


@pytest.mark.parametrize(
    ("data", "pointer"),
    [
        ("Source: a\n# Sites\n\nshop: up.\nSource: b\nmail: up", "Every line says: up"),
        ("甲：超时\n乙：超时。", "Every line says: 超时"),
        ("shop: up\nmail: 502: bad gateway\nwiki: up", "The line unlike the others: mail: 502: bad gateway"),
        ("shop: up\nmail: up\nwiki is gone", ""),
        ("shop: up\nmail: up\n[The rest is left out.]", ""),
        ("shop: 0 errors\nmail: 3 errors", "The two lines differ. Does either of them show it?"),
        ("shop: up\nmail: up\nwiki: slow\nblog: off", ""),
        ("shop: up", ""),
        ("09:00 job 1 ran well\n09:05 job 2 ran well\n09:10 job 3 ran well", "Every line says: ran well"),
        (
            "[2027-01-04 09:00:01] Al came\n[2027-01-04 09:01:07] Bo came\n[2027-01-04 09:02:00] Cy came",
            "Every line says: came",
        ),
        ("a exit 0\nb exit 1\nc exit 0", "The line unlike the others: b exit 1"),
        ("OK backup done\nFAIL backup done\nOK backup done", ""),
        ("OK backup\nFAIL backup", ""),
        ("Failed to start a on x\nFailed to start b on x\nFailed to start c on x", ""),
        ("09:00 OK backup\n10:00 WARN backup\n11:00 FAILED backup", ""),
        ("disk 41% used\ndisk 77% used\ndisk 100% used", ""),
        ("12 tests passed\n3 tests passed\n0 tests passed", ""),
        ("load is 1\nload is 2\nload is 90", ""),
        (f"shop: {'.' * 300}up\nmail: {'.' * 300}up", ""),
    ],
)
def test_a_watch_on_a_list_of_states_is_told_only_what_holds_for_all_of_it(data, pointer):
    asked = question_after(data, "Say if one is down.", is_watch=True)
    assert asked.partition("Task: Say if one is down.")[2].strip() == pointer


@pytest.mark.parametrize("message", ["Tell me.", "告诉我。"])
def test_each_watch_among_the_examples_has_the_shape_of_its_set(message):
    examples = examples_for(message)
    for shape in ("alike", "short", "mixed"):
        for each in getattr(examples, shape):
            lines = each.text.splitlines()
            assert shape == ("alike" if shared_state(lines) else "short" if is_short(lines) else "mixed"), each.name


def test_a_change_points_to_the_line_that_came_and_never_to_one_that_went():
    changed = "Changed:\n- Shop: {}\n+ Shop: {}\n\nIt now reads:\nShop: {}\nCafe: open"
    closed = question_after(changed.format("open", "closed", "closed"), "Is it closed?", shows_changes=True)
    assert closed.endswith("Task: Is it closed?\n\nThe line with the task's words: Shop: closed")
    opened = question_after(changed.format("closed", "open", "open"), "Is it closed?", shows_changes=True)
    assert opened.endswith("Cafe: open\n\nTask: Is it closed?")


def test_a_question_about_the_owners_notes_asks_for_none_of_the_jobs_own():
    assert [speaks_of_notes(each) for each in ("课堂笔记讲了什么？", "把价格记入笔记。")] == [False, True]
