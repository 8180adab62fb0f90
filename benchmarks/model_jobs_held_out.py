"""Thirty jobs that are held out: run them to report a figure, and never to choose a wording."""

from benchmarks.model_jobs import Job, feed, page, watch

JOBS = (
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
