"""Worked examples for the prompt of a turn that answers from its sources.

A small model copies their form better than it follows a rule, and copies their language too. Changing them moves the
figures of `make bench-model`. No finding here is a sweeping denial such as "none is broken": a small model repeats
that over a real alarm. Nor is one a quotation: the model then quotes a harmless line, and keeps quiet.
"""

import re
from typing import NamedTuple


class Example(NamedTuple):
    name: str
    text: str
    task: str
    reply: str
    is_told: bool = True


class Examples(NamedTuple):
    questions: tuple[Example, ...]
    watches: tuple[Example, ...]


_ENGLISH = Examples(
    (
        Example("shelves", "shelf 1: nails\nshelf 2: glue\nshelf 3: paint", "Where is the glue?", "It is on shelf 2."),
        Example("meter", '{"gas": 410, "water": 73}', "Give me the water reading.", "The water reading is 73."),
    ),
    (
        Example(
            "fans",
            "fan 1: working\nfan 2: working",
            "If a fan is broken, tell me which.",
            "Both fans are working.",
            is_told=False,
        ),
        Example(
            "doors",
            "front: locked\nback: open\nside: locked",
            "Warn me if a door is open. Otherwise say nothing.",
            "The back door is open.",
        ),
        Example(
            "pass",
            "Snow all week.\nThe road is closed.",
            "Let me know when the road opens.",
            "The road is closed.",
            is_told=False,
        ),
        Example(
            "club",
            "## Puzzle of the week\n## Tournament on 9 June\n## Photos",
            "Message me about any tournament.",
            "There is a tournament on 9 June.",
        ),
        Example(
            "shelves",
            "top: full\nmiddle: full\nbottom: full",
            "Only report shelves that are empty.",
            "All three shelves are full.",
            is_told=False,
        ),
        Example(
            "stores",
            "paper: plenty\nink: none left\ntape: plenty",
            "Tell me if something has run out.",
            "The ink has run out.",
        ),
    ),
)
_CHINESE = Examples(
    (
        Example("kebiao", "周一：语文\n周二：数学\n周三：体育", "周二上什么课？", "周二上数学。"),
        Example("dushu", '{"燃气": 410, "自来水": 73}', "告诉我水表读数。", "水表读数是73。"),
    ),
    (
        Example(
            "kaoqin", "一班：到齐\n二班：到齐\n三班：到齐", "有人缺勤才告诉我。", "三个班都到齐了。", is_told=False
        ),
        Example("menchuang", "前门：已锁\n后门：开着\n侧门：已锁", "如果有门开着，提醒我是哪一扇。", "后门开着。"),
        Example("shanlu", "本周持续降雪。\n道路仍然封闭。", "通车了就通知我。", "道路尚未开通。", is_told=False),
        Example("shetuan", "## 本周棋谱\n## 6月9日举行比赛\n## 活动照片", "有比赛的话告诉我。", "6月9日举行比赛。"),
        Example("dianti", "电梯检修已结束。\n给您带来不便。", "电梯能用了再叫我，不能用就别说。", "电梯检修已结束。"),
        Example(
            "fengshan",
            "一号：运转中\n二号：运转中",
            "风扇坏了就告诉我，没坏就别说话。",
            "两台风扇都在运转。",
            is_told=False,
        ),
        Example("anjian", "东楼：无隐患\n西楼：通道堵塞\n北楼：无隐患", "有隐患就说，没有不用回复。", "西楼通道堵塞。"),
        Example("kucun", "A4纸：充足\n墨盒：缺货\n胶带：充足", "只在缺货时提醒我。", "墨盒缺货了。"),
    ),
)


def examples_for(message: str) -> Examples:
    """The examples in the message's language: Chinese if it has Han characters and no kana, else English."""
    is_chinese = re.search(r"[\u3400-\u9fff]", message) and not re.search(r"[\u3040-\u30ff]", message)
    return _CHINESE if is_chinese else _ENGLISH
