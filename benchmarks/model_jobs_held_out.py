"""Thirty jobs that are held out: run them to report a figure, and never to choose a wording."""

from benchmarks.model_jobs import Job, feed, page, watch

JOBS = (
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
)  # fmt: skip
