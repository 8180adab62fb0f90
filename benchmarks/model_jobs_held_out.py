"""Thirty jobs that are held out: run them to report a figure, and never to choose a wording."""

from benchmarks.model_jobs import Job, feed, page, watch

JOBS = (
    Job(
        "dancing", "so which dance are the beginners learning this term",
        {"/term": page("Dances this term", "Children: polka.", "Beginners: rumba.", "Advanced: foxtrot.")},
        ("rh?umba",), "polka|fox.?trot",
    ),
    Job(
        "tailor", "The zip on my coat has finally given up. How much does the tailor want for a new one?",
        {"/tailor": page("Alterations", "Hemming: 14 euros.", "New zip: 29 euros.", "New lining: 65 euros.")},
        (r"(?<!\d)29(?!\d)|twenty.nine",), "14|65",
    ),
    Job(
        "zine", "Who's interviewed in the newest issue? The name alone is fine.",
        {"/issues": feed("Zine interviews", "Issue 54: Ingrid", "Issue 53: Rafael", "Issue 52: Bettina")},
        ("ingrid",), "rafael|bettina",
    ),
    Job(
        "buoy", "See what the harbour buoy is reporting and read me the wind speed.",
        {"/buoy.json": '{"station": "harbour", "wave_height_m": 1.8, "wind_speed_knots": 23, "pressure_hpa": 996}'},
        (r"(?<!\d)23(?!\d)|twenty.three",), r"1\.8|996",
    ),
    Job(
        "preserves", "How many jars of chutney are left to sell?",
        {"preserves.csv": "preserve,jars left\nmarmalade,76\nchutney,39\npiccalilli,18\nlemon curd,52\n"},
        (r"(?<!\d)39(?!\d)|thirty.nine",), "76|18|52",
    ),
    Job(
        "extensions", "Trying to ring payroll and I can't think what their extension is.",
        {"cmd:extensions": "Office     Extension\nreception  201\nsecurity   335\npayroll    468\npost room  790\n"},
        (r"(?<!\d)468(?!\d)|four.six.eight|four (hundred (and )?)?sixty.eight",), "201|335|790",
    ),
    Job(
        "audition", "Audition's on Monday. No waffle: what theatre is it at, and which scene is left to learn?",
        {
            "/casting": page("Casting call", "Monday's auditions take place at the Marigold Theatre."),
            "scenes.txt": "Learned: banquet scene\nLeft to learn: shipwreck scene\nLearned: courtroom scene\n",
        },
        ("Marigold", "ship.?wreck"), "banquet|courtroom",
    ),
    Job(
        "sandwiches", "What did Farid ask for in his sandwich? I jotted everyone's down.",
        {"sandwiches.md": "# Sandwich run\n\n- Colette: tuna\n- Farid: halloumi\n- Duncan: pastrami\n"},
        ("hall?oumi",), "tuna|pastrami",
    ),
    Job(
        "pieces", "I hear one of the board game's new pieces is a bird. Any idea what kind?",
        {"/pieces": feed("New playing pieces", "Anchor, in brass", "Lantern, in pewter", "Flamingo, in silver")},
        ("flamingo",), "anchor|lantern",
    ),
    Job(
        "bookcase", "Too much detail on this quote. Leave me with the type of wood and how many shelves I'm getting.",
        {
            "quote.txt":
            "Bookcase quote\nWood: sycamore\nShelves: 5\nDrawers: 2\nAssembly: included\nLedger entry: 8417\n",
        },
        ("sycamore", r"(?<!\d)5(?!\d)|\bfive\b"), "8417",
    ),
    watch(
        "subtitles", "Are subtitles missing from any of our videos? Tell me which if they are, and keep quiet if not.",
        {"cmd:videos": "intro video: has subtitles\nrecipe video: has subtitles\ntrailer video: subtitles MISSING\n"},
        ("trailer",), "intro|recipe",
    ),
    watch(
        "hives", "Tip me off if the bees have swarmed from one of the hives.",
        {"/hives": page("Apiary", "Paddock hive: calm.", "Rooftop hive: swarmed.", "Churchyard hive: calm.")},
        ("roof.?top",), "paddock|churchyard",
    ),
    watch(
        "guests", "The only time I want a message is when a dinner guest has cancelled. Put in who it is.",
        {"/replies": page("Dinner guests", "Leopold: cancelled.", "Anjali: coming.", "Matteo: coming.")},
        ("leopold",), "anjali|matteo",
    ),
    watch(
        "lorries", "If a lorry comes in overweight, get back to me with its load. When none does, there's no need.",
        {"scales.log": "09:05 sand lorry within limit\n09:25 timber lorry overweight\n09:50 hay lorry within limit\n"},
        ("timber",), r"\bsand\b|\bhay\b",
    ),
    watch(
        "plugins", "Point me to any plugin that's out of date. If there aren't any, save yourself the message.",
        {"cmd:plugins": "spellcheck: up to date\ncalendar: up to date\nbookmarks: up to date\n"},
    ),
    watch(
        "moorings", "I'd prefer silence, unless a mooring comes free at one of these marinas.",
        {"/moorings": page("Moorings", "Curlew Marina: all taken.", "Saltgate Marina: all taken.")},
    ),
    watch(
        "thesis", "Fill me in as soon as my thesis has been graded.",
        {"/submission": page("Submission 4739", "Work: master's thesis.", "Position: in the queue for an examiner.")},
    ),
    watch(
        "drones", "any of the survey drones crash today? don't get back to me unless one has",
        {"drones.log": "11:10 drone 1 landed safely\n11:45 drone 2 landed safely\n12:20 drone 3 landed safely\n"},
    ),
    Job(
        "xiche", "车该打蜡了，去这家做一回要掏多少钱？",
        {"/xiche": page("汽车美容价格", "洗车：每次30元。", "打蜡：每次88元。", "内饰清洁：每次150元。")},
        (r"(?<!\d)88(?!\d)|八十八|eighty.eight",), "30|150|三十|一百五",
    ),
    Job(
        "matou", "我们订的是夜游船，得到几号码头上船啊？",
        {"/matou": page("游船登船指引", "观光船：2号码头。", "夜游船：4号码头。", "快艇：7号码头。")},
        (r"(?<![\d十])[4四](?!\d)|\bfour",), "观光船|快艇|[2二7七] ?号",
    ),
    Job(
        "shengxiao", "突然想不起来了，我嫂子是属什么的",
        {"shengxiao.txt": "哥哥：属虎\n嫂子：属兔\n侄女：属猴\n"}, ("兔|rabbit",), "虎|猴",
    ),
    Job(
        "huishou", "帮我瞄一下这个月纸箱回收了多少公斤。",
        {"huishou.csv": "种类,公斤数\n塑料瓶,24\n旧衣服,51\n纸箱,67\n"},
        (r"(?<!\d)67(?!\d)|六十七|sixty.seven",), "24|51|二十四|五十一",
    ),
    Job(
        "gedan", "我那个睡前歌单一共有几首歌？回个数字就够了。",
        {"cmd:gedan": "健身歌单：82首\n睡前歌单：139首\n通勤歌单：265首\n"},
        (r"(?<!\d)139(?!\d)|一百三十九|hundred (and )?thirty.nine",), "82|265",
    ),
    Job(
        "haiba", "想问下这座山的海拔有多高？",
        {"/shanfeng.json": '{"名称": "望云峰", "台阶数": 2380, "海拔米数": 916}'},
        (r"(?<!\d)916(?!\d)|九百一?十六|nine hundred (and )?sixteen",), "2,?380|[两二]千三百八",
    ),
    Job(
        "denghui", "同事约我去看灯会，是在哪个广场办？",
        {"/huodong": feed("春节活动", "灯会在金桂广场举办", "庙会在鼓楼广场举办")}, ("金桂",), "庙会|鼓楼",
    ),
    Job(
        "zuogao", "要出门骑车了，我记过山地车的座高调到多少厘米？说重点就行。",
        {"zuogao.md": "# 自行车座高\n\n- 公路车：74厘米\n- 山地车：69厘米\n- 折叠车：58厘米\n"},
        (r"(?<!\d)69(?!\d)|六十九|sixty.nine",), "74|58|七十四|五十八",
    ),
    watch(
        "fapiao", "报销的发票有被退回的，就把票号列给我；一张没退的话就省了，别回。",
        {"fapiao.log": "发票F26：被退回\n发票F61：已通过\n发票F93：已通过\n"}, (r"(?<!\d)26(?!\d)",), "61|93",
    ),
    watch(
        "yutang", "等鱼塘缺氧了你再来找我，记得说是哪口塘。",
        {"/yutang": page("水质监测", "柳湾塘：氧气充足。", "荷花塘：缺氧。")}, ("荷花",), "柳湾",
    ),
    watch(
        "jiaoshoujia", "若有脚手架出现松动，请注明楼栋通知我；全部牢固则无须通知。",
        {"cmd:jiaoshoujia": "教学楼脚手架：连接牢固\n宿舍楼脚手架：连接牢固\n实验楼脚手架：连接牢固\n"},
    ),
    watch(
        "yimiao", "流感疫苗一到货就吱我一声，没到的话不用搭理我。",
        {"/yimiao": page("社区卫生服务站", "流感疫苗暂未到货。", "接种时请携带身份证。")},
    ),
)  # fmt: skip
