"""Thirty jobs that are held out: run them to report a figure, and never to choose a wording."""

from benchmarks.model_jobs import Job, feed, page, watch

JOBS = (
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
)  # fmt: skip
