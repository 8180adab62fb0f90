"""Thirty jobs that are held out: run them to report a figure, and never to choose a wording."""

from benchmarks.model_jobs import Job, feed, page, watch

JOBS = (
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
)  # fmt: skip
