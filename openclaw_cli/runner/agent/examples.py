"""Worked examples for the prompt of a turn that answers from its sources.

A small model copies their form better than it follows a rule, and copies their language too. Changing them moves the
figures of `make bench-model`.

A watch is shown those whose source has the shape of its own. In each set most are alarms, and so are the last ones,
which tips a model in doubt towards telling. It tips furthest on mixed lines, where a small model overlooks most. Most
alarms are worded unlike their task. No finding is a sweeping denial such as "none is broken": a small model repeats
that over a real alarm. A Chinese answer starts as the line that it is taken from, or such a model takes the next one.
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
    alike: tuple[Example, ...]  # watches on lines that all have one state
    short: tuple[Example, ...]  # on a line or two
    mixed: tuple[Example, ...]  # on anything else


_ENGLISH = Examples(
    questions=(
        Example(
            "shelves", "shelf 1: nails\nshelf 2: glue\nshelf 3: paint", "Where is the glue?", "The glue is on shelf 2."
        ),
        Example(
            "comic",
            "Feed: Daily strip\nItems: 3\n\n## No. 52: Moths\n\n## No. 51: Socks\n\n## No. 50: Rain",
            "Title of the newest strip, please.",
            "The newest strip is No. 52, Moths.",
        ),
        Example(
            "diary",
            "08:30 Haircut\n12:15 Swim\n19:00 Choir\n\nSource: ~/roads.txt\nFog on the coast road.",
            "Brief me on the roads and on my first appointment.",
            "There is fog on the coast road. Your first appointment is the haircut at 08:30.",
        ),
        Example("oven", "buns: baking\npie: done\nloaf: baking", "Holler after a dish is ready.", "The pie is done."),
        Example(
            "sale",
            "Feed: Yard sale\nItems: 3\n\n## Lamp, brass\n\n## Hammer, like new\n\n## Rug, red",
            "I hear they have a tool for sale. What is it?",
            "It is a hammer.",
        ),
        Example(
            "market",
            "The market is on Castle Square.\n\nSource: ~/list.txt\nBought: eggs\nNot bought yet: flour\nBought: salt",
            "Heading out. Where is the market, and what is left to buy?",
            "The market is on Castle Square, and flour is left to buy.",
        ),
        Example(
            "ticket",
            "Ticket\nCoach: 4\nSeat: 61\nClass: second\nSerial: 8830",
            "Cut this down to the coach and the seat.",
            "Coach 4, seat 61.",
        ),
    ),
    alike=(
        Example(
            "fans",
            "fan 1: working\nfan 2: working",
            "If a fan is broken, tell me which.",
            "Both fans are working.",
            is_told=False,
        ),
        Example(
            "pumps",
            "pump 1: no pressure\npump 2: no pressure",
            "Tell me if a pump has failed.",
            "Both pumps have no pressure.",
        ),
        Example(
            "essays",
            "History: not marked yet.\nLatin: not marked yet.",
            "Ping me once an essay has a grade.",
            "Neither is marked yet.",
            is_told=False,
        ),
        Example(
            "seats",
            "Friday: seats free.\nSunday: seats free.",
            "Let me know when a show can be booked; otherwise say nothing.",
            "Friday and Sunday have seats free.",
        ),
        Example(
            "pens",
            "07:00 hens were fed\n07:10 goats were fed\n07:20 ducks were fed",
            "Did we miss a feeding? If not, don't bother me.",
            "All were fed.",
            is_told=False,
        ),
        Example(
            "bids",
            "Roof: turned down.\nPorch: turned down.",
            "Stay quiet unless one of our bids is refused.",
            "Both bids were turned down.",
        ),
        Example(
            "plants",
            "Fern: green.\nIvy: green.",
            "Message me only if one of the plants is wilting.",
            "Both plants are green.",
            is_told=False,
        ),
        Example(
            "coats",
            "Pia: coat collected\nTom: coat collected",
            "Has someone picked up their coat? Say who, or else send nothing.",
            "Pia and Tom have collected their coats.",
        ),
        Example(
            "inks",
            "black: none left\nred: none left\nblue: none left",
            "Tell me if an ink has run out.",
            "All three inks have run out.",
        ),
    ),
    short=(
        Example(
            "pass",
            "Snow all week.\nThe road is closed.",
            "Let me know when the road opens.",
            "The road is closed.",
            is_told=False,
        ),
        Example(
            "refund", "Stage: money sent today.", "Let me know when my refund is paid.", "The money was sent today."
        ),
        Example(
            "thesis",
            "Step: with the second reader.",
            "Ping me once my thesis has been graded.",
            "The thesis is with the second reader.",
            is_told=False,
        ),
        Example(
            "mails",
            "09:00 mail 1 rejected\n09:30 mail 2 rejected",
            "Did a mail go astray? If not, stay quiet.",
            "Mails 1 and 2 were rejected.",
        ),
        Example(
            "visa",
            "Case: passport renewal.\nStep: in the queue.",
            "Give me a nudge as soon as my passport is ready.",
            "The renewal is in the queue.",
            is_told=False,
        ),
        Example(
            "hall",
            "Village hall\nBookings are open, from 20 euros.",
            "Let me know when the hall can be hired again.",
            "Bookings are open, from 20 euros.",
        ),
        Example(
            "boats",
            "Morning boat: sailing.\nEvening boat: called off.",
            "No message unless a boat is cancelled.",
            "The evening boat is called off.",
        ),
    ),
    mixed=(
        Example(
            "library",
            "Library news\nStory hour moves to Friday.\nOpening hours stay as they are.",
            "If the library is going to close, tell me. Otherwise stay silent.",
            "The opening hours stay as they are.",
            is_told=False,
        ),
        Example(
            "lifts",
            "east lift: in service\nwest lift: stuck on floor 3\ngoods lift: in service",
            "Warn me if a lift is out of order; if all are fine, say nothing.",
            "The west lift is stuck on floor 3.",
        ),
        Example(
            "club",
            "## Puzzle of the week\n## Knockout cup on 9 June\n## Photos",
            "Message me about any tournament.",
            "There is a knockout cup on 9 June.",
        ),
        Example(
            "guests",
            "09:05 Al let in\n09:20 Cy turned away\n09:30 Di let in",
            "Was anyone turned away? Give the name if so, and else say nothing.",
            "Cy was turned away.",
        ),
        Example(
            "site",
            "Status\nShop: fine\nMail: fine\nMaps: some pages load slowly\nChat: fine\nLast incident: 2 May, resolved",
            "Tell me if the provider has trouble.",
            "Some pages of Maps load slowly.",
        ),
        Example(
            "rounds",
            "07:00 hens fed\n07:10 goats not fed (gate stuck)\n07:20 ducks fed",
            "Did we miss a feeding? If not, don't bother me.",
            "The goats were not fed: the gate was stuck.",
        ),
        Example(
            "import",
            "01:00 start\n01:02 read 90 rows\n01:03 giving up after 3 tries\n01:03 cleaned up",
            "Write to me only if the import did not work.",
            "The import gave up after 3 tries.",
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
    questions=(
        Example("kebiao", "周一：语文\n周二：数学\n周三：体育", "周二上什么课？", "周二：数学。"),
        Example("fengong", "小林：扫地\n小周：擦窗\n小吴：倒垃圾", "大扫除的事，小周分到的是啥活儿", "小周：擦窗。"),
        Example("kaoxiang", "面包：未烤好\n蛋挞：已出炉", "有烤好的招呼我，不然就算了。", "蛋挞：已出炉。"),
        Example(
            "xiche",
            "洗车：每次30元。\n打蜡：每次90元。\n补胎：每次50元。",
            "想给车打个蜡，得花多少？",
            "打蜡：每次90元。",
        ),
        Example("dushu", '{"燃气": 410, "自来水": 73}', "告诉我水表读数。", "自来水：73。"),
    ),
    alike=(
        Example(
            "fengshan",
            "一号：运转中\n二号：运转中",
            "风扇坏了就告诉我，没坏就别说话。",
            "两台风扇都在运转。",
            is_told=False,
        ),
        Example("shuibeng", "一号泵：没有水压\n二号泵：没有水压", "水泵坏了就跟我说。", "两台泵都没有水压。"),
        Example(
            "yinhuan",
            "东楼：无隐患\n西楼：无隐患\n北楼：无隐患",
            "有隐患就说，没有不用回复。",
            "三栋楼都无隐患。",
            is_told=False,
        ),
        Example(
            "changci", "周六场：尚有余位\n周日场：尚有余位", "有位置空出来了再喊我，没有就别发。", "两场都尚有余位。"
        ),
        Example("zuowen", "初稿：尚未批改\n二稿：尚未批改", "老师改完了就告诉我。", "两稿都尚未批改。", is_told=False),
        Example(
            "shenqing", "甲方案：被驳回\n乙方案：被驳回", "要是有申请没通过，跟我说是哪个。", "甲、乙方案都被驳回。"
        ),
        Example(
            "kaoqin", "一班：到齐\n二班：到齐\n三班：到齐", "有人缺勤才告诉我。", "三个班都到齐了。", is_told=False
        ),
        Example(
            "guolu",
            "一号炉：冒烟\n二号炉：冒烟\n三号炉：冒烟",
            "锅炉有情况再找我，都正常就不必说。",
            "三台锅炉都在冒烟。",
        ),
        Example("mohe", "黑色：用完了\n红色：用完了\n蓝色：用完了", "只在墨盒缺货时提醒我。", "三种墨盒都用完了。"),
    ),
    short=(
        Example("shanlu", "本周持续降雪。\n道路仍然封闭。", "通车了就通知我。", "道路仍然封闭。", is_told=False),
        Example("tuikuan", "进度：款项今天已汇出。", "退款到了就告诉我。", "款项今天已汇出。"),
        Example("lunwen", "论文尚未评完。", "论文有分数了再叫我，没有就别说。", "论文尚未评完。", is_told=False),
        Example(
            "zhuangtai",
            "周六场：已约满\n周日场：还有2个位置",
            "留意预约页面，等有位置空出来了再喊我，说下是哪场。",
            "周日场还有2个位置。",
        ),
        Example(
            "qianzheng",
            "护照还在办理中。\n请耐心等待。",
            "护照办好了喊我一声，没好就不用说。",
            "护照还在办理中。",
            is_told=False,
        ),
        Example(
            "yongchi",
            "泳池即日起重新开放。\n请自带泳帽。",
            "等泳池开了跟我说一声，还没开就先别找我。",
            "泳池即日起重新开放。",
        ),
        Example(
            "duchuan", "早班船：已停航。\n晚班船：照常开行。", "有船不开了再告诉我，说下是哪班。", "早班船已停航。"
        ),
    ),
    mixed=(
        Example(
            "tushu",
            "书店消息\n故事会改到周五。\n营业时间不变。",
            "书店要是歇业就跟我说，别的不用转。",
            "营业时间不变。",
            is_told=False,
        ),
        Example(
            "dianti",
            "东梯：正常运行\n西梯：卡在3楼\n货梯：正常运行",
            "如果有电梯出故障，提醒我是哪一部。",
            "西梯卡在3楼。",
        ),
        Example("shetuan", "## 本周棋谱\n## 6月9日举行淘汰赛\n## 活动照片", "有比赛的话告诉我。", "6月9日举行淘汰赛。"),
        Example("anjian", "东楼：无隐患\n西楼：通道堵塞\n北楼：无隐患", "有隐患就说，没有不用回复。", "西楼通道堵塞。"),
        Example(
            "daoru",
            "01:00 开始导入\n01:02 已读取90行\n01:03 重试3次后放弃\n01:03 清理完毕",
            "导入没成功就告诉我，成功了不用回。",
            "导入重试3次后放弃了。",
        ),
        Example(
            "wuye",
            "物业通知\n周三清洗水箱。\n周五2号楼暂停供气。\n周日举办跳蚤市场。",
            "我住2号楼，家里要断气的话提前说，不断就别发。",
            "周五2号楼暂停供气。",
        ),
        Example("kucun", "A4纸：充足\n墨盒：用完了\n胶带：充足", "只在缺货时提醒我。", "墨盒用完了。"),
    ),
)


def examples_for(message: str) -> Examples:
    """The examples in the message's language: Chinese if it has Han characters and no kana, else English."""
    is_chinese = re.search(r"[\u3400-\u9fff]", message) and not re.search(r"[\u3040-\u30ff]", message)
    return _CHINESE if is_chinese else _ENGLISH
