"""180 small jobs with sources, each with a pattern that judges its answer. The jobs and labels are model-written.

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
    Job(
        "yoga", "which studio is yoga in again",
        {"/classes": page("Gym classes", "Boxing: Cedar studio.", "Yoga: Willow studio.", "Spinning: Maple studio.")},
        ("willow",), "cedar|maple",
    ),
    Job(
        "ferry", "We're taking the motorbike across to the island. What will the fare be?",
        {"/fares": page("Island ferry", "Bicycle: 11 pounds.", "Motorbike: 24 pounds.", "Camper van: 67 pounds.")},
        ("24|twenty.four",), "11|67",
    ),
    Job(
        "auction", "Highest bid so far, just the amount.",
        {"/bids": feed("Bids on the oak dresser", "New bid: 385 euros", "New bid: 340 euros", "New bid: 290 euros")},
        ("385",), "340|290",
    ),
    Job(
        "broadband", "Look at the speed test and let me have the upload figure.",
        {"/speed.json": '{"line": "fibre", "download_mbps": 312, "upload_mbps": 47, "latency_ms": 19}'},
        ("47|forty.seven",), "312|19",
    ),
    Job(
        "orchard", "How many crates of pears did we pick?",
        {"harvest.csv": "fruit,crates\napples,73\ncherries,16\npears,54\nquinces,28\n"},
        ("54|fifty.four",), "73|16|28",
    ),
    Job(
        "ports", "I keep forgetting what port the dashboard container listens on.",
        {"cmd:containers": "Container  Port\nproxy      8443\ndashboard  3100\nqueue      5672\ncache      6379\n"},
        ("3,?100",), "8443|5672|6379",
    ),
    Job(
        "sunday", "Quick note for Sunday please: where the club hike starts, and which chore I have that day.",
        {
            "/hike": page("Walking club", "Sunday's hike starts at Heather Bridge."),
            "chores.txt": "Friday: iron the shirts\nSaturday: wash the windows\nSunday: mow the lawn\n",
        },
        ("Heather Bridge", r"\bmow|lawn"), "shirts|windows",
    ),
    Job(
        "paint", "Could you find which colour we chose for the bedroom?",
        {"paint.md": "# Paint choices\n\n- Living room: ivory\n- Bedroom: lavender\n- Study: terracotta\n"},
        ("lavender",), "ivory|terracotta",
    ),
    Job(
        "giveaway", "Somebody is giving a musical instrument away. What is it?",
        {"/offers": feed("Free to collect", "Wheelbarrow, a bit rusty", "Violin, with case", "Sofa, two seats")},
        ("violin",), "wheelbarrow|sofa",
    ),
    Job(
        "warranty", "From this warranty card I only need the appliance and how many years it's covered.",
        {
            "warranty.txt":
            "Warranty card\nAppliance: dishwasher\nCover: 4 years\nParts: included\nLabour: free\nForm code: 9276\n",
        },
        ("dish ?washer", r"\b(4|four)\b"), "9276",
    ),
    watch(
        "aquarium", "Is a filter clogged in any of the fish tanks? Name the tank if it is, else leave me be.",
        {"cmd:filters": "guppy tank: filter clean\nshrimp tank: filter CLOGGED\ngoldfish tank: filter clean\n"},
        ("shrimp",), "guppy|goldfish",
    ),
    watch(
        "rivers", "Drop me a line if one of these rivers is flooding.",
        {"/rivers": page("River levels", "Alder River: flooding.", "Mill River: normal.", "Stone River: normal.")},
        ("alder",), r"\bmill\b|stone",
    ),
    watch(
        "recalls", "I don't need an update unless a product has been recalled. If one has, say which.",
        {"/safety": page("Product safety", "Toaster: no issues.", "Blender: no issues.", "Kettle: recalled.")},
        ("kettle",), "toaster|blender",
    ),
    watch(
        "debits", "If a direct debit gets declined, flag it and say what it was for. Skip the days they all clear.",
        {"debits.log": "06:00 rent debit paid\n06:02 insurance debit declined\n06:03 magazine debit paid\n"},
        ("insurance",), r"\brent\b|magazine",
    ),
    watch(
        "branches", "Tell me about any branch with a merge conflict; no conflicts, no message.",
        {"cmd:branches": "dark-mode: merges cleanly\nnew-icons: merges cleanly\nfix-footer: merges cleanly\n"},
    ),
    watch(
        "bakers", "Speak up only if the market has run out of one of these loaves.",
        {"/loaves": page("Market bread stall", "Sourdough: available.", "Rye: available.")},
    ),
    watch(
        "camera", "I'd like a heads-up as soon as my camera is ready to collect.",
        {"/repair": page("Repair 7048", "Item: camera.", "Progress: waiting for a spare part.")},
    ),
    watch(
        "sprinklers", "Was any watering skipped this morning? If not, I don't need to hear about it.",
        {"sprinklers.log": "05:00 zone 1 watered\n05:20 zone 2 watered\n05:40 zone 3 watered\n"},
    ),
    Job(
        "xiyi", "羽绒服干洗一件得花多少钱啊",
        {"/xiyi": page("干洗价目", "衬衫：每件16元。", "羽绒服：每件58元。", "羊毛大衣：每件73元。")},
        ("58|五十八",), "16|73",
    ),
    Job(
        "chuangkou", "我想办护照，应该去几号窗口？",
        {"/chuangkou": page("办事大厅指南", "社保：3号窗口。", "护照：8号窗口。", "公积金：6号窗口。")},
        ("[8八]",), "社保|公积金|[3三6六] ?号",
    ),
    Job(
        "liwu", "之前记的，给奶奶准备送啥礼物来着？",
        {"liwu.txt": "爷爷：茶叶\n奶奶：围巾\n表弟：篮球\n"}, ("围巾",), "茶叶|篮球",
    ),
    Job(
        "toupiao", "看看团建投票里露营得了几票。",
        {"toupiao.csv": "活动,票数\n烧烤,21\n露营,34\n漂流,15\n"}, ("34|三十四",), "21|15",
    ),
    Job(
        "liuliang", "这个月通用流量还剩多少？直接说数字。",
        {"cmd:liuliang": "定向流量剩余：27GB\n通用流量剩余：14GB\n夜间流量剩余：39GB\n"}, ("14|十四",), "27|39",
    ),
    Job(
        "shipin", "请把我那条视频的点赞数报给我。",
        {"/shipin.json": '{"标题": "海边日出", "播放数": 8915, "点赞数": 462}'}, ("462|四百六十二",), "8,?915",
    ),
    Job(
        "xunyan", "话剧巡演是去哪个城市呀？",
        {"/xunyan": feed("剧团消息", "话剧巡演定在成都", "音乐剧巡演定在青岛")}, ("成都",), "音乐剧|青岛",
    ),
    Job(
        "maoliang", "翻下我的备忘，橘猫一顿喂多少克？一句话就好。",
        {"maoliang.md": "# 喂猫备忘\n\n- 黑猫：每顿30克\n- 橘猫：每顿45克\n- 白猫：每顿25克\n"},
        ("45|四十五",), "30|25",
    ),
    watch(
        "jichuang", "车间有机床停机的话把编号发我，都在转就不必说了。",
        {"jichuang.log": "机床M16：运行中\n机床M43：已停机\n机床M58：运行中\n"}, ("M43",), "M16|M58",
    ),
    watch(
        "jiangjia", "收藏的东西降价了才告诉我，讲清楚是哪样。",
        {"/shoucang": page("我的收藏", "行李箱：价格未变。", "耳机：已降价20元。")}, ("耳机",), "行李箱",
    ),
    watch(
        "weizhang", "公司的车要是有违章，记得知会我；没有就别发了。",
        {"cmd:weizhang": "货车：无违章记录\n面包车：无违章记录\n商务车：无违章记录\n"},
    ),
    watch(
        "lianzai", "等这本小说恢复更新了跟我讲一声，还没恢复就先别找我。",
        {"/lianzai": page("小说连载", "本书目前暂停更新。", "感谢各位读者的支持。")},
    ),
    Job(
        "choir", "remind me what day the altos rehearse",
        {"/choir": page("Choir rehearsals", "Sopranos: Monday.", "Altos: Thursday.", "Tenors: Friday.")},
        (r"\bthu",), r"\bmon(day)?s?\b|\bfri(day)?s?\b",
    ),
    Job(
        "storage", "We're moving house and want a medium storage unit. What does one cost a month?",
        {"/units": page("Storage, per month", "Small: 42 dollars.", "Medium: 76 dollars.", "Large: 135 dollars.")},
        ("76|seventy.six",), "42|135",
    ),
    Job(
        "puzzle", "Answer to the most recent puzzle? One word will do.",
        {"/answers": feed("Word puzzle answers", "Puzzle 219: walnut", "Puzzle 218: ribbon", "Puzzle 217: saddle")},
        ("walnut",), "ribbon|saddle",
    ),
    Job(
        "turbine", "Pull up the turbine readings and tell me the rotor speed.",
        {"/turbine.json": '{"site": "hilltop", "output_kw": 840, "rotor_speed_rpm": 16, "tower_height_m": 95}'},
        (r"(?<!\d)16(?!\d)|sixteen",), "840|95",
    ),
    Job(
        "uniforms", "How many aprons have we ordered?",
        {"uniforms.csv": "item,ordered\ncaps,85\njackets,23\naprons,48\nscarves,61\n"},
        ("48|forty.eight",), "85|23|61",
    ),
    Job(
        "tables", "Need the row count of the customers table, thanks.",
        {"cmd:tables": "Table      Rows\nsuppliers  164\ncustomers  7235\nshipments  918\nreviews    582\n"},
        ("7[, ]?235",), "164|918|582",
    ),
    Job(
        "fair", "Off to the craft fair. Briefly: which gate do sellers use, and what do I still have to pack?",
        {
            "/fair": page("Craft fair", "Sellers come in by the Meadow Gate."),
            "packing.txt": "Already packed: candles\nAlready packed: price tags\nStill to pack: tablecloth\n",
        },
        ("Meadow", "table.?cloth"), "candle|price tag",
    ),
    Job(
        "keys", "Where did I say I'd put the shed key?",
        {"keys.md": "# Keys\n\n- Mailbox key: blue bowl\n- Shed key: biscuit tin\n- Loft key: sock drawer\n"},
        (r"biscuit|\btin\b",), "bowl|drawer",
    ),
    Job(
        "talks", "There's meant to be a talk about an animal coming up. Which animal?",
        {"/talks": feed("Public talks", "A short history of clocks", "How the octopus learns", "Building with straw")},
        ("octop",), "clocks|straw",
    ),
    Job(
        "fabric", "Skip the small print on this slip and give me the fabric and how many metres are coming.",
        {
            "slip.txt":
            "Delivery slip\nFabric: corduroy\nLength: 9 metres\nRolls: 1\nWrapping: recycled\nDepot code: 4357\n",
        },
        ("corduroy", r"(?<!\d)9(?!\d)|\bnine\b"), "4357",
    ),
    watch(
        "vending", "Has one of the vending machines jammed? If yes I want to know which; if no, stay silent.",
        {"cmd:vending": "snack machine: working\ncoffee machine: JAMMED\njuice machine: working\n"},
        ("coffee",), "snack|juice",
    ),
    watch(
        "pitches", "Text me if any of the football pitches is waterlogged.",
        {"/pitches": page("Pitches", "Abbey Field: playable.", "Quarry Field: playable.", "Tower Field: waterlogged.")},
        ("tower",), "abbey|quarry",
    ),
    watch(
        "proposals", "Please get in touch only when one of our proposals is rejected, and mention which it was.",
        {"/proposals": page("Proposals", "Playground: rejected.", "Bike racks: accepted.", "Benches: accepted.")},
        ("playground",), "racks|benches",
    ),
    watch(
        "kiln", "When something cracks in the kiln, tell me what piece it was. Nothing cracked means nothing to send.",
        {"kiln.log": "08:10 vase came out intact\n08:14 teapot came out cracked\n08:19 platter came out intact\n"},
        ("tea.?pot",), "vase|platter",
    ),
    watch(
        "budgets", "Call out any department that's over budget. Otherwise I'd rather not get a message.",
        {"cmd:budgets": "design: within budget\nsales: within budget\nlegal: within budget\n"},
    ),
    watch(
        "shelter", "Keep it to yourself unless one of the rescue dogs has been adopted.",
        {"/dogs": page("Rescue dogs", "Beagle: still looking for a home.", "Greyhound: still looking for a home.")},
    ),
    watch(
        "allotment", "Nudge me the moment I've been offered an allotment plot.",
        {"/waiting": page("Request 3829", "For: one allotment plot.", "Standing: still on the waiting list.")},
    ),
    watch(
        "scans", "were any of the scanned pages unreadable? only reply if some were",
        {"scanner.log": "14:30 page 1 scanned clearly\n14:31 page 2 scanned clearly\n14:33 page 3 scanned clearly\n"},
    ),
    Job(
        "zhaoxiang", "拍一套证件照是什么价？",
        {"/zhaoxiang": page("照相馆收费", "全家福：每套260元。", "证件照：每套35元。", "毕业照：每套180元。")},
        ("35|三十五",), "260|180",
    ),
    Job(
        "huojia", "我在超市找酱油呢，它摆在第几排？",
        {"/huojia": page("超市货架导购", "饼干：第4排。", "酱油：第9排。", "纸巾：第6排。")},
        ("[9九]",), "饼干|纸巾|[4四6六] ?排",
    ),
    Job(
        "zhongcai", "后院那块地我打算种什么来着",
        {"zhongcai.txt": "前院：月季\n后院：南瓜\n屋顶：辣椒\n"}, ("南瓜",), "月季|辣椒",
    ),
    Job(
        "zhishu", "植树节一共栽了多少棵柳树？帮忙瞅一眼。",
        {"zhishu.csv": "树种,棵数\n松树,52\n柳树,38\n银杏,64\n"}, ("38|三十八",), "52|64",
    ),
    Job(
        "jiaqi", "我的年假还能休几天？只要天数。",
        {"cmd:jiaqi": "病假剩余：15天\n年假剩余：7天\n调休剩余：3天\n"}, (r"(?<![\d十])[7七](?!\d)",), "15|[3三] ?天",
    ),
    Job(
        "zufang", "劳驾查下这套房子的月租。",
        {"/zufang.json": '{"户型": "两室一厅", "中介费": 1750, "月租": 4600}'}, ("4,?600|四千六",), "1,?750",
    ),
    Job(
        "longzhou", "龙舟赛最后是哪个队夺冠了？",
        {"/longzhou": feed("镇上赛事", "拔河赛猛虎队夺冠", "龙舟赛飞鱼队夺冠")}, ("飞鱼",), "拔河|猛虎",
    ),
    Job(
        "paocha", "照我记的，泡乌龙茶水温要多少度？别啰嗦。",
        {"paocha.md": "# 泡茶水温\n\n- 绿茶：80度\n- 乌龙茶：95度\n- 花茶：85度\n"},
        ("95|九十五",), "80|85",
    ),
    watch(
        "ludeng", "巡查发现路灯坏了就报编号给我，全是好的就别出声。",
        {"ludeng.log": "路灯L27：已损坏\n路灯L52：照明正常\n路灯L69：照明正常\n"}, ("L ?27",), "L ?52|L ?69",
    ),
    watch(
        "duche", "上班要过的桥堵车了再提醒我，说明是哪座。",
        {"/lukuang": page("实时路况", "白鹭桥：畅通。", "枫叶桥：严重拥堵。")}, ("枫叶",), "白鹭",
    ),
    watch(
        "miehuoqi", "灭火器有压力不足的，请告知位置；都够的话无需汇报。",
        {"cmd:miehuoqi": "仓库灭火器：压力充足\n食堂灭火器：压力充足\n走廊灭火器：压力充足\n"},
    ),
    watch(
        "yinghua", "公园的樱花开了就给我来条消息，没开先不用管我。",
        {"/yinghua": page("公园花讯", "园内樱花还未开放。", "请勿踩踏草坪。")},
    ),
    Job(
        "costumes", "what are the juniors supposed to dress up as",
        {"/parade": page("School parade", "Infants: dinosaurs.", "Juniors: pirates.", "Seniors: astronauts.")},
        ("pirate",), "dinosaur|astronaut",
    ),
    Job(
        "snowboard", "My daughter has her heart set on hiring a snowboard. How much would that be for a day?",
        {"/hire": page("Hire, per day", "Sledge: 13 francs.", "Snowboard: 46 francs.", "Touring skis: 72 francs.")},
        (r"(?<!\d)46(?!\d)|forty.six",), "13|72",
    ),
    Job(
        "beans", "Newest coffee box: which country is it from? Nothing else needed.",
        {"/boxes": feed("Coffee subscription", "Box 31: Rwanda", "Box 30: Honduras", "Box 29: Vietnam")},
        ("rwanda",), "hondura|vietnam",
    ),
    Job(
        "fundraiser", "Have a peek at our fundraiser and pass on the number of donors.",
        {"/appeal.json": '{"cause": "new roof", "raised_gbp": 5120, "donors": 87, "page_views": 639}'},
        (r"(?<!\d)87(?!\d)|eighty.seven",), "5[, ]?120|639",
    ),
    Job(
        "timesheet", "How many hours went into proofreading?",
        {"timesheet.csv": "task,hours\nresearch,41\nproofreading,26\ndrafting,68\nlayout,17\n"},
        (r"(?<!\d)26(?!\d)|twenty.six",), "41|68|17",
    ),
    Job(
        "memory", "Wondering how much memory the indexer is taking up right now.",
        {"cmd:processes": "Process   Memory\nbrowser   925 MB\neditor    318 MB\nindexer   574 MB\nterminal  62 MB\n"},
        (r"(?<!\d)574(?!\d)|five hundred (and )?seventy.four",), "925|318|62",
    ),
    Job(
        "stargazing", "Stargazing later. In a line or two, which planet can we see, and what have I yet to charge?",
        {
            "/sky": page("Night sky", "Saturn is visible after dusk."),
            "gear.txt": "Charged: hand warmer\nNot charged yet: head torch\nCharged: tablet\n",
        },
        ("Saturn", "torch|head.?lamp|flashlight"), "warmer|tablet",
    ),
    Job(
        "knitting", "Which yarn was I going to use for the mittens? It's in my list.",
        {"knitting.md": "# Yarn for each project\n\n- Cardigan: merino\n- Mittens: alpaca\n- Blanket: cotton\n"},
        ("alpaca",), "merino|cotton",
    ),
    Job(
        "lost", "Apparently a piece of jewellery was handed in. Can you see what?",
        {"/found": feed("Lost property", "Umbrella, striped", "Thermos, dented", "Bracelet, with a loose clasp")},
        ("bracelet",), "umbrella|thermos",
    ),
    Job(
        "florist", "Shorten the florist's note for me: all I care about is the flower and the number of bunches.",
        {
            "florist.txt":
            "Weekly order\nFlower: tulips\nBunches: 7\nBuckets: 2\nGreenery: none\nFiling number: 6083\n",
        },
        ("tulip", r"(?<!\d)7(?!\d)|\bseven\b"), "6083",
    ),
    watch(
        "firewalls", "Anyone's laptop got its firewall off? Point out whose if so. Don't send a thing otherwise.",
        {"cmd:laptops": "Priya's laptop: firewall on\nOscar's laptop: firewall on\nNadia's laptop: firewall OFF\n"},
        ("nadia",), "priya|oscar",
    ),
    watch(
        "campsites", "Send word if there's a fire ban at any of these campsites.",
        {"/camps": page("Campsites", "Fern Glade: fires allowed.", "Raven Rock: fire ban.", "Elm Bay: fires allowed.")},
        ("raven",), r"\bfern\b|\belm\b",
    ),
    watch(
        "squad", "Write to me just in the event that one of my players is injured, and include their name.",
        {"/squad": page("Fantasy squad", "Okafor: injured.", "Lindqvist: fit.", "Moretti: fit.")},
        ("okafor",), "lindqvist|moretti",
    ),
    watch(
        "mousetraps", "Whenever a trap catches a mouse I need to know where. While they're all empty, write nothing.",
        {"traps.log": "07:00 porch trap empty\n07:03 pantry trap caught a mouse\n07:08 laundry trap empty\n"},
        ("pantry",), "porch|laundry",
    ),
    watch(
        "passwords", "Name any account whose password has leaked. With no leaks, spare me the notification.",
        {"cmd:accounts": "forum: password safe\nstreaming: password safe\nwebmail: password safe\n"},
    ),
    watch(
        "strikes", "Not a word from you, please, unless one of these groups goes on strike.",
        {"/unions": page("Union updates", "Teachers: working as usual.", "Postal staff: working as usual.")},
    ),
    watch(
        "refund", "Buzz me when the tax office finally pays out my refund.",
        {"/return": page("Case 6174", "Concerns: income tax refund.", "Stage: still being checked.")},
    ),
    watch(
        "helpline", "did the helpline miss any calls overnight? i only need a note if it did",
        {"helpline.log": "01:12 call 1 answered\n03:37 call 2 answered\n04:55 call 3 answered\n"},
    ),
    Job(
        "lifa", "想去染个头发，这家店收多少钱？",
        {"/lifa": page("理发店价目", "剪发：每次45元。", "染发：每次168元。", "烫发：每次230元。")},
        ("168|一百六十八",), "45|230",
    ),
    Job(
        "hunyan", "我算大学同学，婚宴上坐第几桌呀？",
        {"/hunyan": page("婚宴座位安排", "亲戚：第2桌。", "大学同学：第7桌。", "单位同事：第5桌。")},
        (r"(?<![\d十])[7七](?!\d)|\bseven",), "亲戚|同事|[2二5五] ?号?桌",
    ),
    Job(
        "nianhui", "年会上财务部出的是个什么节目",
        {"nianhui.txt": "市场部：小品\n财务部：魔术\n研发部：街舞\n"}, ("魔术|magic",), "小品|街舞",
    ),
    Job(
        "diaoyu", "给我报一下这回钓上来几条鲫鱼。",
        {"diaoyu.csv": "鱼种,条数\n鲤鱼,12\n草鱼,16\n鲫鱼,29\n"}, ("29|二十九",), "12|16|十二|十六",
    ),
    Job(
        "gongdan", "客服那边待处理的工单有多少个？给个数就成。",
        {"cmd:gongdan": "已解决工单：94\n待处理工单：37\n已转交工单：58\n"}, ("37|三十七",), "94|58",
    ),
    Job(
        "xinlv", "烦请读一下手环上的静息心率。",
        {"/xinlv.json": '{"设备": "手环", "最高心率": 142, "静息心率": 63}'}, ("63|六十三",), "142",
    ),
    Job(
        "huoguo", "听说新开了家火锅店，开在哪条街上？",
        {"/xindian": feed("新店速递", "火锅店在梧桐街开业", "奶茶店在石榴街开业")}, ("梧桐",), "奶茶|石榴",
    ),
    Job(
        "chuanglian", "要订窗帘了，上回量的书房窗户有多宽？长话短说。",
        {"chuanglian.md": "# 窗户宽度\n\n- 客厅：320厘米\n- 书房：175厘米\n- 卧室：210厘米\n"},
        (r"175|1\.75|一百七十五|[1一]米(75|七十?五)|一点七五",), r"320|210|3\.2|2\.1",
    ),
    watch(
        "kaoqin", "早上有人迟到就把工号告诉我，大家都准时的话不用理我。",
        {"kaoqin.log": "工号E18：准时到岗\n工号E46：迟到\n工号E73：准时到岗\n"}, (r"(?<!\d)46(?!\d)",), "18|73",
    ),
    watch(
        "jijin", "我买的基金有分红的时候再通知，带上基金名字。",
        {"/jijin": page("我的基金", "远航基金：今日分红。", "青松基金：暂无分红。")}, ("远航",), "青松",
    ),
    watch(
        "liangcang", "哪个粮仓生虫了赶紧给我捎个信，没生虫就保持安静。",
        {"cmd:liangcang": "小麦仓：未发现虫害\n玉米仓：未发现虫害\n稻谷仓：未发现虫害\n"},
    ),
    watch(
        "gongnuan", "啥时候开始供暖了招呼我一下，没开始就甭说了。",
        {"/gongnuan": page("热力公司", "本区尚未开始供暖。", "请勿私自改动管道。")},
    ),
    Job(
        "conversation", "what language does the evening group practise",
        {"/groups": page("Conversation groups", "Morning: Italian.", "Afternoon: Korean.", "Evening: Portuguese.")},
        ("portugu",), "italian|korean",
    ),
    Job(
        "chimney", "It's high time we had the chimney swept. What does this firm charge for that?",
        {"/prices": page("Our prices", "Gutters: 55 pounds.", "Chimney sweep: 83 pounds.", "Roof moss: 140 pounds.")},
        (r"(?<!\d)83(?!\d)|eighty.three",), "55|140",
    ),
    Job(
        "sketching", "Theme of the latest sketching challenge, and no more than that.",
        {"/themes": feed("Sketching challenge", "Week 38: shadows", "Week 37: bridges", "Week 36: feathers")},
        ("shadow",), "bridge|feather",
    ),
    Job(
        "quake", "Go through the earthquake bulletin and find me the depth.",
        {"/quake.json": '{"region": "offshore", "magnitude": 4.6, "depth_km": 37, "felt_reports": 218}'},
        (r"(?<!\d)37(?!\d)|thirty.seven",), r"4\.6|218",
    ),
    Job(
        "stamps", "How many stamps from Iceland are in my collection?",
        {"stamps.csv": "country,stamps\nCanada,92\nEgypt,35\nIceland,57\nPeru,14\n"},
        (r"(?<!\d)57(?!\d)|fifty.seven",), "92|35|14",
    ),
    Job(
        "wifi", "Could do with knowing what channel the guest network is on.",
        {"cmd:networks": "Network   Channel\nstaff     36\nguest     44\nworkshop  108\ndevices   149\n"},
        (r"(?<!\d)44(?!\d)|forty.four",), "36|108|149",
    ),
    Job(
        "blood", "I'm giving blood tomorrow. Short version: where is it held, and which form haven't I filled in?",
        {
            "/session": page("Blood donation", "Tomorrow's session is held at Juniper Hall."),
            "forms.txt": "Not filled in: travel history\nFilled in: consent\nFilled in: contact details\n",
        },
        ("Juniper", "travel"), "consent|contact details",
    ),
    Job(
        "ladder", "Who has my ladder? I know I wrote it down.",
        {"lent.md": "# Things I lent out\n\n- Drill: Marcus\n- Ladder: Yolanda\n- Jigsaw: Henrik\n"},
        ("yolanda",), "marcus|henrik",
    ),
    Job(
        "emoji", "Word is there's a vegetable among the new emoji. What did they go with?",
        {"/emoji": feed("New emoji", "Radish, with leaves", "Shovel, upright", "Fingerprint, in blue")},
        ("radish",), "shovel|fingerprint",
    ),
    Job(
        "jury", "Strip this summons back to two facts: the name of the court and how many days I have to serve.",
        {
            "summons.txt":
            "Jury summons\nCourt: Kingsmead\nService: 8 days\nPanel: 3\nMeals: provided\nPrint batch: 5192\n",
        },
        ("Kingsmead", r"(?<!\d)8(?!\d)|\beight\b"), "5192",
    ),
    watch(
        "links", "Got a broken link on the site? If there is one, say which. If there isn't, no reply needed.",
        {"cmd:links": "pricing link: works\ncareers link: BROKEN\ngallery link: works\n"},
        ("career",), "pricing|gallery",
    ),
    watch(
        "nests", "Holler if the eggs have hatched in any of the nests.",
        {"/nests": page("Nest cameras", "Osprey: hatched.", "Kestrel: still incubating.", "Stork: still incubating.")},
        ("osprey",), "kestrel|stork",
    ),
    watch(
        "customs", "Contact me solely when customs is holding one of our imports, and state which goods.",
        {"/imports": page("Imports", "Tiles: cleared.", "Rugs: cleared.", "Spices: held by customs.")},
        ("spice",), r"\btiles?\b|\brugs?\b",
    ),
    watch(
        "stables", "If a horse is limping I want its name straight away. On days they're all sound, send nothing.",
        {"stables.log": "06:30 Clover walked normally\n06:40 Jasper was limping\n06:50 Willa walked normally\n"},
        ("jasper",), "clover|willa",
    ),
    watch(
        "archives", "List any archive that's corrupted. When none is, you can leave me in peace.",
        {"cmd:archives": "letters.zip: intact\nfonts.zip: intact\nmaps.zip: intact\n"},
    ),
    watch(
        "chess", "Don't interrupt me unless it's my move in one of these chess games.",
        {"/games": page("Your games", "Against Tomas: opponent to move.", "Against Keiko: opponent to move.")},
    ),
    watch(
        "domain", "Pop me a message after my domain transfer has gone through.",
        {"/transfer": page("Order 2863", "Service: domain transfer.", "State: awaiting the old registrar.")},
    ),
    watch(
        "tills", "did a till come up short at closing? no need to tell me anything unless one did",
        {"tills.log": "18:05 till 1 balanced\n18:11 till 2 balanced\n18:16 till 3 balanced\n"},
    ),
    Job(
        "xiuxie", "皮鞋该换鞋跟了，师傅那儿怎么收费？",
        {"/xiuxie": page("修鞋收费表", "擦鞋：每双15元。", "换鞋跟：每双48元。", "换鞋底：每双120元。")},
        (r"(?<!\d)48(?!\d)|四十八|forty.eight",), "15|120|十五|一百二",
    ),
    Job(
        "yumaoqiu", "我打的是混双，待会儿上几号场地？",
        {"/changdi": page("羽毛球场地分配", "男单：3号场。", "女双：9号场。", "混双：6号场。")},
        (r"(?<![\d十])[6六](?!\d)|\bsix",), "男单|女双|[3三9九] ?号",
    ),
    Job(
        "jiaozi", "包饺子的事，姥爷点的是什么馅儿",
        {"jiaozi.txt": "舅舅：韭菜\n姥爷：茴香\n小姨：白菜\n"}, ("茴香|fennel",), "韭菜|白菜",
    ),
    Job(
        "zhaosheng", "替我瞧瞧陶艺班招到了多少人。",
        {"zhaosheng.csv": "班级,人数\n陶艺班,27\n编程班,43\n朗诵班,19\n"},
        (r"(?<!\d)27(?!\d)|二十七|twenty.seven",), "43|19|四十三|十九",
    ),
    Job(
        "xiangce", "旅行相册里存了多少张照片？光说张数就好。",
        {"cmd:xiangce": "美食相册：71张\n旅行相册：356张\n宝宝相册：840张\n"},
        (r"(?<!\d)356(?!\d)|三百五十六|three hundred (and )?fifty.six",), "71|840",
    ),
    Job(
        "youxi", "请问我游戏角色现在的防御力是多少？",
        {"/juese.json": '{"职业": "剑士", "攻击力": 215, "防御力": 78}'},
        (r"(?<!\d)78(?!\d)|七十八|seventy.eight",), "215|二百一十五",
    ),
    Job(
        "jilupian", "我爸惦记的那部纪录片是在哪个频道播？",
        {"/jiemu": feed("电视节目预告", "古装剧在星光频道首播", "纪录片在山海频道首播")}, ("山海",), "古装|星光",
    ),
    Job(
        "lianqin", "该练琴了，老师让圆舞曲弹每分钟多少拍？不用展开讲。",
        {"lianqin.md": "# 练琴速度\n\n- 摇篮曲：每分钟60拍\n- 圆舞曲：每分钟96拍\n- 进行曲：每分钟112拍\n"},
        (r"(?<!\d)96(?!\d)|九十六|ninety.six",), "60|112|六十|一百一十二",
    ),
    watch(
        "zhijian", "质检查出不合格的，把批次号甩给我；全合格就当没这回事，不用回。",
        {"zhijian.log": "批次P32：合格\n批次P57：合格\n批次P84：不合格\n"}, (r"(?<!\d)84(?!\d)",), "32|57",
    ),
    watch(
        "zhibo", "我关注的主播有人开播了才用叫我，顺便说是谁。",
        {"/guanzhu": page("我的关注", "阿柚：正在直播。", "老麦：未开播。")}, ("阿柚",), "老麦",
    ),
    watch(
        "jinggai", "如发现井盖移位，请上报所在路段；均未移位则不必上报。",
        {"cmd:jinggai": "和平路井盖：位置正常\n长兴路井盖：位置正常\n文昌路井盖：位置正常\n"},
    ),
    watch(
        "yaohao", "车牌摇号哪天中签了给我报个喜，没中就什么都别说。",
        {"/yaohao": page("小客车摇号", "您本期未中签。", "申请将自动转入下一期。")},
    ),
)  # fmt: skip
