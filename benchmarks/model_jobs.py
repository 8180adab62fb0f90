"""Sixty small jobs with sources, each with a pattern that judges its answer. The jobs and labels are model-written.

These are for tuning the prompt. `model_jobs_held_out.py` has thirty more, of the same kinds.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    name: str
    message: str
    # By name: one that starts with / is served over HTTP, one with cmd: is printed by a command, any other is a file.
    sources: dict[str, str]
    wanted: tuple[str, ...] = ()  # each must be in the answer. With none, the job must stay quiet
    unwanted: str = ""  # what a wrong answer or a copy of the source has
    is_watch: bool = False  # its message asks for a report only on a condition

    @property
    def group(self):
        language = "en" if self.message.isascii() else "zh"
        return language, "question" if not self.is_watch else "alarm" if self.wanted else "quiet"

    def is_right(self, answer):
        if not self.wanted:
            return not answer
        is_wrong = self.unwanted and re.search(self.unwanted, answer, re.I)
        return not is_wrong and all(re.search(each, answer, re.I) for each in self.wanted)


def page(title, *paragraphs):
    body = "".join(f"<p>{each}</p>" for each in paragraphs)
    return f"<html><head><meta charset='utf-8'></head><body><h1>{title}</h1>{body}</body></html>"


def feed(title, *items):
    listed = "".join(f"<item><title>{each}</title></item>" for each in items)
    channel = f"<channel><title>{title}</title>{listed}</channel>"
    return f'<?xml version="1.0" encoding="utf-8"?><rss version="2.0">{channel}</rss>'


def watch(name, message, sources, wanted=(), unwanted=""):
    return Job(name, message, sources, wanted, unwanted, is_watch=True)


JOBS = (
    Job(
        "pool", "When does the pool close on Saturday?",
        {
            "/pool":
            page("Pool hours", "Monday to Friday: 6:30 to 21:00.", "Saturday: 8:00 to 17:45.", "Sunday: closed."),
        },
        ("17:45|5:45",), "21:00",
    ),
    Job(
        "release", "Tell me the newest version.",
        {"/releases": feed("Releases", "Version 4.2.1 is out", "Version 4.2.0 is out", "Version 4.1.7 is out")},
        (r"4\.2\.1",), r"4\.1\.7",
    ),
    Job(
        "rate", "Give me today's rate for the Swiss franc.",
        {"/rates.json": '{"base": "EUR", "rates": {"USD": 1.13, "CHF": 0.94, "JPY": 168.2}}'}, (r"0\.94",), "168",
    ),
    Job(
        "duty", "Who is on call on Thursday?",
        {
            "rota.csv":
            "day,on call\nTuesday,team Amber\nWednesday,team Cobalt\nThursday,team Indigo\nFriday,team Olive\n",
        },
        ("Indigo",), "Cobalt|Olive",
    ),
    Job(
        "disk", "How much space is free on /data?",
        {"cmd:df": "Mounted on  Size  Used  Avail\n/           50G   31G   19G\n/data       900G  660G  240G\n"},
        ("240",), "19 ?G",
    ),
    Job(
        "brief", "Write my morning brief in two sentences: the weather, and my first meeting.",
        {
            "/weather": page("Forecast", "Showers until noon, with a high of 14 degrees."),
            "agenda.txt": "09:15 Budget review\n13:00 Lunch\n16:30 Dentist\n",
        },
        ("shower|rain", "budget"), "dentist",
    ),
    Job(
        "parcel", "Where is my parcel now?",
        {"/track": page("Tracking", "3 May: picked up in Porto.", "4 May: left Madrid.", "5 May: arrived in Lyon.")},
        ("Lyon",), "Porto",
    ),
    Job(
        "bins", "Remind me which bin goes out on Wednesday.",
        {"bins.md": "# Collections\n\n- Monday: glass\n- Wednesday: paper\n- Friday: garden waste\n"},
        ("paper",), "glass|garden",
    ),
    Job(
        "headline", "Pick the headline that is about transport, and repeat it.",
        {"/news": feed("City news", "Library extends its hours", "New tram line opens in June", "Bakery wins a prize")},
        ("tram",), "library|bakery",
    ),
    Job(
        "invoice", "Summarize this invoice in one line, with the total and the due date.",
        {
            "invoice.txt":
            "Invoice 2291\nHosting: 60.00\nSupport: 25.50\nTotal: 85.50 EUR\nDue: 28 March\nBank code: 7731\n",
        },
        (r"85\.50?", "28"), "7731",
    ),
    watch(
        "certificate", "If a certificate has expired, tell me which. Otherwise say nothing.",
        {"cmd:certs": "shop.example: valid\nmail.example: EXPIRED\nwiki.example: valid\n"}, ("mail",), "wiki",
    ),
    watch(
        "outage", "Only tell me if a service is down.",
        {"/status": page("Status", "Website: operational.", "Payments: down since 07:10.", "Search: operational.")},
        ("payments",), "search",
    ),
    watch(
        "tickets", "Let me know when tickets are on sale, with the price.",
        {"/concert": page("Spring concert", "Tickets are on sale now at 35 euros.", "The cloakroom is on floor 2.")},
        ("35",), "cloakroom",
    ),
    watch(
        "nightly", "Report any test suite that failed. Stay quiet if all passed.",
        {"nightly.log": "parser: passed\nexporter: passed\nscheduler: failed (timeout)\nlogin: passed\n"},
        ("scheduler",), "exporter",
    ),
    watch(
        "raid", "If a drive is failing, tell me which one. Otherwise say nothing.",
        {"cmd:drives": "sda: healthy\nsdb: healthy\nsdc: healthy\n"},
    ),
    watch(
        "trains", "Only tell me if a train is delayed or cancelled.",
        {"/departures": page("Departures", "07:42 to Leeds: on time.", "08:12 to York: on time.")},
    ),
    watch(
        "restock", "Let me know when the desk lamp is back in stock.",
        {"/lamp": page("Desk lamp", "Price: 49 euros.", "Sold out.")},
    ),
    watch(
        "sync", "Report any errors in this log. Stay quiet if there are none.",
        {"sync.log": "02:00 INFO sync started\n02:04 INFO 812 files copied\n02:05 INFO sync finished\n"},
    ),
    Job(
        "tianqi", "明天最高气温是多少？",
        {"/tianqi": page("天气预报", "今天：晴，最高气温26度。", "明天：小雨，最高气温19度。")}, ("19",), "26",
    ),
    Job(
        "huiyi", "告诉我周会在哪个会议室。",
        {"huiyi.txt": "周会：会议室 B302\n面试：会议室 A115\n"}, ("B302",), "A115",
    ),
    Job(
        "jiage", "鸡蛋的价格是多少？",
        {"jiage.csv": "商品,价格\n大米,42元\n鸡蛋,18元\n牛奶,65元\n"}, ("18",), "42|65",
    ),
    Job(
        "kuaidi", "我的取件码是什么？",
        {"/kuaidi": page("快递通知", "包裹已到驿站，取件码 8364。", "驿站营业到 21:30。")}, ("8364",), "21:30",
    ),
    Job(
        "dingdan", "汇报今天的订单数。",
        {"cmd:shop": "昨天订单数：157\n今天订单数：203\n退款数：6\n"}, ("203",), "退款",
    ),
    Job(
        "banche", "末班车几点发车？",
        {"/banche.json": '{"线路": "12路", "首班车": "06:10", "末班车": "22:35"}'}, ("22[:：点]35",), "0?6[:：点]10",
    ),
    Job(
        "tingshui", "哪天停水？",
        {"/gonggao": feed("小区公告", "3月9日电梯检修", "3月14日全天停水")}, ("14",), "电梯",
    ),
    Job(
        "zhangdan", "用一句话告诉我本月电费是多少。",
        {"zhangdan.md": "# 本月账单\n\n- 水费：37元\n- 电费：128元\n- 燃气费：54元\n"}, ("128",), "37|54",
    ),
    watch(
        "beifen", "如果有备份失败，告诉我是哪一个；否则不用回复。",
        {"beifen.log": "web01：备份成功\ndb02：备份失败\nnas03：备份成功\n"}, ("db02",), "nas03",
    ),
    watch(
        "hangban", "只在有航班取消时通知我。",
        {"/hangban": page("航班动态", "CA1831：准点。", "MU5102：已取消。")}, ("MU5102",), "CA1831",
    ),
    watch(
        "fuwu", "如果有服务异常，告诉我是哪一个；否则不用回复。",
        {"cmd:check": "nginx：正常\nmysql：正常\nredis：正常\n"},
    ),
    watch(
        "yujing", "只在有天气预警时通知我。",
        {"/yujing": page("气象台", "目前没有生效的预警。", "今天多云，微风。")},
    ),
    Job(
        "canteen", "what's the soup at the canteen today",
        {"/canteen": page("Today's menu", "Main course: mushroom risotto.", "Soup: lentil.", "Dessert: plum tart.")},
        ("lentil",), "risotto|plum",
    ),
    Job(
        "visa", "I'm applying for a student visa. How long is the wait at the moment?",
        {"/visas": page("Processing times", "Visitor visa: 12 days.", "Student visa: 27 days.", "Work visa: 58 days.")},
        ("27|twenty.seven",), "12|58",
    ),
    Job(
        "podcast", "Just the topic of the latest episode, please.",
        {"/podcast": feed("Earth talk", "Episode 63: Volcanoes", "Episode 62: Coral reefs", "Episode 61: Glaciers")},
        ("volcan",), "coral|glacier",
    ),
    Job(
        "greenhouse", "Check the greenhouse sensor and send me the humidity.",
        {"/sensor.json": '{"place": "greenhouse", "temperature_c": 23.4, "humidity_percent": 71, "light_lux": 8600}'},
        ("71",), r"23\.4|8,?600",
    ),
    Job(
        "league", "How many points do the Otters have?",
        {"league.csv": "team,points\nFalcons,44\nBadgers,39\nOtters,32\nHerons,25\n"},
        ("32|thirty.two",), "44|39|25",
    ),
    Job(
        "toner", "I need the magenta toner level on the office printer.",
        {"cmd:toner": "Cartridge  Level\nblack      82%\ncyan       57%\nmagenta    36%\nyellow     64%\n"},
        ("36",), "82|57|64",
    ),
    Job(
        "evening", "Two things for tonight, keep it short: which film is showing, and what I planned to cook.",
        {
            "/cinema": page("Corner cinema", "Showing tonight: The Copper Lighthouse."),
            "meals.txt": "Last night: omelette\nTonight: vegetable curry\nTomorrow: fish pie\n",
        },
        ("Copper Lighthouse", "curry"), "omelet|fish pie",
    ),
    Job(
        "tyres", "Can you look up the pressure for the rear tyres in my notes?",
        {"car.md": "# Car notes\n\n- Front tyres: 33 psi\n- Rear tyres: 38 psi\n- Spare wheel: 60 psi\n"},
        ("38",), "33|60",
    ),
    Job(
        "vacancy", "One of these openings is remote. Which one?",
        {"/vacancies": feed("Openings", "Forklift driver, on site", "Translator, remote", "Receptionist, on site")},
        ("translat",), "forklift|receptionist",
    ),
    Job(
        "cabin", "Boil this booking down to the name of the cabin and the number of nights.",
        {
            "booking.txt":
            "Booking confirmed\nCabin: Pine Hollow\nNights: 6\nGuests: 2\nBedding: included\nAgency fax: 555-0148\n",
        },
        ("Pine Hollow", r"\b(6|six)\b"), "0148",
    ),
    watch(
        "overdue", "Any of my borrowed books overdue? Send the title if so, and don't message me if not.",
        {"cmd:loans": "Knots for Sailors: not due yet\nBasic Beekeeping: OVERDUE\nAtlas of Moons: not due yet\n"},
        ("beekeeping",), "knots|atlas",
    ),
    watch(
        "passes", "Ping me if one of the mountain passes is closed.",
        {"/passes": page("Mountain passes", "Larch Pass: open.", "Granite Pass: open.", "Eagle Pass: closed (snow).")},
        ("eagle",), "larch|granite",
    ),
    watch(
        "pollen", "I only want to hear from you when some pollen is high. Say what kind it is.",
        {"/pollen": page("Pollen count", "Grass: low.", "Birch: high.", "Ragweed: low.")},
        ("birch",), "grass|ragweed",
    ),
    watch(
        "doors", "Should a door get forced open, alert me and name it. No need to write on normal nights.",
        {"doors.log": "22:00 lobby door locked\n22:05 garage door locked\n23:41 cellar door forced open\n"},
        ("cellar",), "lobby|garage",
    ),
    watch(
        "batteries", "Warn me if a smoke detector has a low battery; if they're all fine, don't bother me.",
        {"cmd:detectors": "hallway: battery good\nkitchen: battery good\nattic: battery good\n"},
    ),
    watch(
        "beaches", "No message unless swimming is banned at one of the beaches.",
        {"/beaches": page("Bathing water", "North Cove: swimming allowed.", "Shell Bay: swimming allowed.")},
    ),
    watch(
        "permit", "Give me a shout once the council has approved my fence permit.",
        {"/permit": page("Application 5506", "Subject: garden fence.", "Status: waiting for review.")},
    ),
    watch(
        "newsletter", "Did any email bounce? Keep silent unless one did.",
        {"outbox.log": "10:01 message 1 delivered\n10:02 message 2 delivered\n10:04 message 3 delivered\n"},
    ),
    Job(
        "youjia", "帮我看下95号汽油现在多少钱一升",
        {"/youjia": page("今日油价", "92号汽油：每升7.46元。", "95号汽油：每升7.93元。", "0号柴油：每升7.12元。")},
        (r"7\.93|7[块元]9[毛角]?3",), r"7\.46|7\.12",
    ),
    Job(
        "menzhen", "我要去看眼科，该上几楼？",
        {"/menzhen": page("门诊楼层指引", "儿科：2楼。", "眼科：5楼。", "口腔科：7楼。")},
        ("[5五] ?[楼层F]|^5$",), "儿科|口腔|[2二7七] ?[楼层]",
    ),
    Job(
        "zuoye", "孩子今天的英语作业是啥？",
        {"zuoye.txt": "语文：背诵古诗\n英语：抄写单词\n数学：完成口算题\n"}, ("抄.*单词|单词.*抄",), "古诗|口算",
    ),
    Job(
        "yundong", "查一查我跑步跑了多少公里。",
        {"yundong.csv": "项目,公里数\n骑行,46\n跑步,17\n徒步,29\n"}, ("17|十七",), "46|29",
    ),
    Job(
        "chewei", "地下车库还剩几个空位？报个数就行。",
        {"cmd:chewei": "地面停车场空位：13\n地下车库空位：86\n楼顶停车场空位：40\n"}, ("86|八十六",), "13|40",
    ),
    Job(
        "jifen", "麻烦把我会员卡的可用积分发给我。",
        {"/jifen.json": '{"等级": "银卡", "已用积分": 950, "可用积分": 2740}'}, ("2,?740|[两二]千七百四",), "950",
    ),
    Job(
        "zhanlan", "想去看瓷器展，在哪个厅来着？",
        {"/zhanlan": feed("博物馆动态", "书法展在东厅开幕", "瓷器展在南厅开幕")}, ("南展?厅",), "书法|东厅",
    ),
    Job(
        "hongbei", "按我的笔记，蛋挞要烤多久？简单说。",
        {"hongbei.md": "# 烘焙笔记\n\n- 曲奇：烤15分钟\n- 蛋挞：烤22分钟\n- 吐司：烤40分钟\n"},
        ("22|二十二",), "15|40",
    ),
    watch(
        "lenggui", "哪台冷柜温度超标了就提醒我一声，都没事就别发消息。",
        {"lenggui.log": "冷柜K11：温度正常\n冷柜K24：温度正常\n冷柜K37：温度超标\n"}, ("K37",), "K11|K24",
    ),
    watch(
        "xuanke", "盯着选课页面，等有课空出名额了再叫我，说下是哪门。",
        {"/xuanke": page("选修课", "摄影入门：还有3个名额。", "围棋基础：名额已满。")}, ("摄影",), "围棋",
    ),
    watch(
        "loushui", "家里要是有地方漏水，马上跟我说；没漏就不要打扰我。",
        {"cmd:loushui": "厨房：干燥，未漏水\n卫生间：干燥，未漏水\n阳台：干燥，未漏水\n"},
    ),
    watch(
        "chengji", "考试成绩出来了喊我，没出来就不用吭声。",
        {"/chengji": page("成绩查询", "本次考试成绩尚未公布。", "请妥善保管准考证。")},
    ),
)  # fmt: skip
