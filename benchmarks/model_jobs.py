"""Thirty small jobs with sources, each with a pattern that judges its answer. The jobs and labels are model-written.

These are for tuning the prompt. `model_jobs_held_out.py` has as many again, of the same kinds.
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
)  # fmt: skip
