"""Thirty jobs that are held out: run them to report a figure, and never to choose a wording."""

from benchmarks.model_jobs import Job, feed, page, watch

JOBS = (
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
