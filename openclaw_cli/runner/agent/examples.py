"""Worked examples for the prompt of a turn that answers from its sources.

A small model copies their form better than it follows a rule, and copies their language too. Changing them moves the
figures of `make bench-model`. Most watches are alarms, and so are the last ones, which tips a model in doubt towards
telling. Most alarms are worded unlike their task. No finding is a sweeping denial such as "none is broken": a small
model repeats that over a real alarm.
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
            "lifts",
            "east lift: in service\nwest lift: stuck on floor 3",
            "Warn me if a lift is out of order; if all are fine, say nothing.",
            "The west lift is stuck on floor 3.",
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
            "## Puzzle of the week\n## Knockout cup on 9 June\n## Photos",
            "Message me about any tournament.",
            "There is a knockout cup on 9 June.",
        ),
        Example(
            "thesis",
            "Step: with the second reader.",
            "Ping me once my thesis has been graded.",
            "The thesis is with the second reader.",
            is_told=False,
        ),
        Example(
            "pumps",
            "pump 1: no pressure\npump 2: no pressure",
            "Tell me if a pump has failed.",
            "Both pumps have no pressure.",
        ),
        Example(
            "guests",
            "09:05 Al let in\n09:20 Cy turned away\n09:30 Di let in",
            "Was anyone turned away? Give the name if so, and else say nothing.",
            "Cy was turned away.",
        ),
        Example(
            "plants",
            "Fern: green.\nIvy: green.",
            "Message me only if one of the plants is wilting.",
            "Both plants are green.",
            is_told=False,
        ),
        Example(
            "rounds",
            "07:00 hens fed\n07:10 goats not fed (gate stuck)\n07:20 ducks fed",
            "Did we miss a feeding? If not, don't bother me.",
            "The goats were not fed: the gate was stuck.",
        ),
        Example(
            "stores",
            "paper: plenty\nink: none left\ntape: plenty",
            "Tell me if something has run out.",
            "The ink has run out.",
        ),
        Example(
            "hall",
            "Village hall\nBookings are open, from 20 euros.",
            "Let me know when the hall can be hired again.",
            "Bookings are open, from 20 euros.",
        ),
        Example(
            "refund", "Stage: money sent today.", "Let me know when my refund is paid.", "The money was sent today."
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
            "fengshan",
            "一号：运转中\n二号：运转中",
            "风扇坏了就告诉我，没坏就别说话。",
            "两台风扇都在运转。",
            is_told=False,
        ),
        Example("dianti", "东梯：正常运行\n西梯：卡在3楼", "如果有电梯出故障，提醒我是哪一部。", "西梯卡在3楼。"),
        Example("shanlu", "本周持续降雪。\n道路仍然封闭。", "通车了就通知我。", "道路仍然封闭。", is_told=False),
        Example("shetuan", "## 本周棋谱\n## 6月9日举行淘汰赛\n## 活动照片", "有比赛的话告诉我。", "6月9日举行淘汰赛。"),
        Example("lunwen", "论文尚未评完。", "论文有分数了再叫我，没有就别说。", "论文尚未评完。", is_told=False),
        Example("shuibeng", "一号泵：没有水压\n二号泵：没有水压", "水泵坏了就跟我说。", "两台泵都没有水压。"),
        Example(
            "kaoqin", "一班：到齐\n二班：到齐\n三班：到齐", "有人缺勤才告诉我。", "三个班都到齐了。", is_told=False
        ),
        Example("anjian", "东楼：无隐患\n西楼：通道堵塞\n北楼：无隐患", "有隐患就说，没有不用回复。", "西楼通道堵塞。"),
        Example(
            "zhuangtai",
            "周六场：已约满\n周日场：还有2个位置",
            "留意预约页面，等有位置空出来了再喊我，说下是哪场。",
            "周日场还有2个位置。",
        ),
        Example("kucun", "A4纸：充足\n墨盒：用完了\n胶带：充足", "只在缺货时提醒我。", "墨盒用完了。"),
        Example(
            "yongchi",
            "泳池即日起重新开放。\n请自带泳帽。",
            "等泳池开了跟我说一声，还没开就先别找我。",
            "泳池即日起重新开放。",
        ),
    ),
)


def examples_for(message: str) -> Examples:
    """The examples in the message's language: Chinese if it has Han characters and no kana, else English."""
    is_chinese = re.search(r"[\u3400-\u9fff]", message) and not re.search(r"[\u3040-\u30ff]", message)
    return _CHINESE if is_chinese else _ENGLISH
