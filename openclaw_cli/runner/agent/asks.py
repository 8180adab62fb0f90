"""What a job's message asks for, as far as its words show it in English or Chinese."""

import re
from typing import Literal

Ask = Literal["answer", "watch", "unclear"]

_FOR_CONTENT = (
    r"(?:^|[.!?:]\s+)(?:please )?(?:what|when (?:is|are|does|do|did|will)|where|who|which|how|why|give me"
    r"|summari[sz]e|write(?! to me)|list|show|pick|translate|explain|describe|compare|extract|count)\b"
    r"|总结|概括|整理|汇总|翻译|列出|多少|什么|啥|哪|几[点个号楼票]|谁"
)
_A_SHOUT = r"give me an? (?:shout|ping|nudge|bell|warning|heads.up) "  # which asks for no content
_TO_BE_TOLD = r"(?:^|[.!?:]\s+)(?:please )?(?:tell|remind) me\b|告诉我|[发报]给我"
_CONTACT = (
    r"(?:bother|disturb|message|ping|text|email|buzz|page|nudge|notify|alert|contact|write|reply|respond|answer|send"
    r"|say|tell|report|hear|speak up|let me know|get in touch)"
)
_A_MESSAGE = r"(?:an? |any |the )?(?:message|notification|update|reply|reminder|word|note|ping|email|text|thing)s?"
# "Don't write" asks for silence, and "Don't write much" does not.
_NOTHING_MORE = r"(?= ?(?:[.,;!]|$)| (?:if|unless|when|while|until|otherwise|except|on \w+ (?:day|night)s)\b)"
_FOR_SILENCE = (
    r"(?<!n't )(?<!not )(?<!never )\b(?:(?:stay|keep|be|remain) (?:quiet|silent)|leave me (?:be|alone|in peace)"
    r"|(?:say|send|write|report|reply with) nothing|keep it to yourself|otherwise,? skip the message)\b"
    r"(?! (?:about|with) (?!it\b)| (?:but|else))"
    rf"|\b(?:don't|do not|no need to|rather not) (?:(?:need|want) to )?{_CONTACT}"
    rf"(?: me| replying| anything| from you| about it| {_A_MESSAGE})*{_NOTHING_MORE}"
    rf"|(?:(?:^|[,;] |otherwise |else |means )(?:no|not)|spare me|don't (?:need|want)|rather not get) {_A_MESSAGE}"
    rf"(?: from you| needed)?{_NOTHING_MORE}"
    rf"|\bonly (?:want to hear|let me know|{_CONTACT} me (?:about|of)"
    rf"|(?:{_CONTACT}(?: me)?|(?:need|want) {_A_MESSAGE}) (?:if|when))\b"
    rf"|\b{_CONTACT}(?: me)? (?:only|solely) (?:if|when|once|then|on (?:a |an )?(?:failure|error|change))"
    r"|保持(?:安静|沉默)|(?:别|甭|不要|不必|不用|无需)(?:给我)?(?:发(?:消息|东西)?|说话?|打扰|回复?|通知|提醒"
    r"|告[诉知]|[汇上]报|联系|搭理|[吭吱出]声|[找理叫烦管])[我了]{0,2}(?!\w)"
)
_IN_SOME_CASE = (
    r"\b(?:if|unless|when|while|until|otherwise|else|except|only|means|with no|on \w+ (?:\w+ )?(?:day|night)s?)\b"
    r"|\bno \w+, no\b|如果|要是|若|除非|否则|不然|的话|[就才则没未]"
)
_FOR_A_REPLY_ANYWAY = (
    r"\b(?:either way|whichever it is|yes or no|an all.clear)\b|(?:不管|无论)[^。]{0,20}都|也要(?:汇报|告诉|回|说)"
)
_AT_ONCE_ZH = r"(?:就|再|才|要|用|需要|马上|立刻|即刻|赶紧|及时|第一时间)"
_CONTACT_ZH = r"(?:告[诉知警]|通知|提醒|报警|联系我|让我知道|[叫喊找戳踢呼]我|[跟和]我[说讲]|[说吱讲]一?声)"
_CONDITION = (
    r"\b(?:(?<!check )(?<!see )if|whenever|in case|in the event|as soon as|the (?:moment|minute|instant|second it)"
    r"|alert|notify(?! me of (?:the|today))|warn|page me|inform me of any"
    r"|only (?:when|report)|(?:watch|look out|lookout) for"
    r"|(?:me|know|message|a text|note|line|word|shout|yell|bell|about it|flag it|up|off) (?:when|once)"
    r"(?! (?:is|are|does|do|did|will|each|you)\b|[^.]{0,80}\b(?:next|today|tonight|tomorrow)\b))\b"
    r"|\bme a message after\b|^(?:no|not|don't|nothing|never)\b[^.]{0,60}\bunless\b"
    r"|^(?:please )?(?:watch|keep an eye on)\b[^.,]{0,60} for \b(?!me\b|.* and )(?=[^.,]{0,80}\.?$)"
    rf"|^(?:when|once|should) (?!(?:is|are|does|do|did|will|you|done|finished|ready)\b)[^,.?]{{1,80}}, "
    rf"(?:please )?{_CONTACT}\b|^should (?:an?|any|one)\b"
    r"|(?:^|\b(?:about|of|report|flag|name|for|is|are|was|were|did|has|have|there|mention|out) )any\b(?! new)"
    r"|如果|如[遇有]|如[发出]现|除非(?!.{0,80}否则)|若|要是|一旦|万一|每当|的话|[只仅]想?[在当]|只有.{0,40}才"
    rf"|(?:[就才再即]|(?<!完)了|(?<![小定按准])(?<!点的)时候?)(?:[，,]?{_AT_ONCE_ZH}{{0,3}}{_CONTACT_ZH}|请(?:通知|告知))"
)
# A second branch that asks for no silence wants words. So do a further request, and one that is due each time.
_ANOTHER_CASE = (
    r"\b(?:otherwise|else|even|however|regardless|whether|still want)\b|\bif\b.{0,200}\bif\b(?! so\b)"
    r"|, (?:what|which|who|where|how)\b[^.]{0,80}\?$"
    r"|\bme\b[^.]{0,60}\b(?:daily|(?:each|every) (?:run|\w*day|week|morning|evening))"
    r"|(?:[.!?] | and )(?:what|summari[sz]e|list)\b|\bif possible\b|[，；。](?:总结|概括|汇总)"
    r"|否则|不然|就算|即使|[不别]管|无论|每次\w{0,6}都|^到(?:点|时间)"
    r"|[，；。](?:如果|要是)?(?:没|不\w{1,10}就)|(?:哪|什么|多少|谁)\w{0,40}？$"
)
_CLAUSE_END = r"[.!?;,:]\s|[\n。！？；，：]|\b(?:and|then|also|plus)\b|并且?|顺便|另外|以及"
_ONLY_LOOKS = (
    r"(?!.*(?:告诉|[发报]给?)我)\W*+(?:$|(?:please )?"
    r"(?:check|watch|look|monitor|scan|tail|wait|keep (?:an eye|checking|tabs)|(?:read|run)(?! (?:me|out|through)\b))\b"
    r"|(?:请|你|帮我|帮忙|持续){0,2}(?:盯|守|看|查|检查|监控|留意|留心|关注))"
)
# Such as "My passport is at the consulate" or "Is the pass open yet?". "I need a brief" is a request.
_BACKGROUND = (
    r"\W*+(?:(?:i|we|my|our|the|an?|this|there|they)\b(?!.*\b(?:want|need|like|love|prefer|appreciate|please|should)\b)"
    r".*(?:\b(?:is|are|was|were|has|have)|'(?:m|re|s|ve))\b|(?:is|are|has|have)\b.*\byet\b"
    r"|(?!.*[给发写报列说讲告提荐要做来])\w*(?:了|经常|在等))"
)
_MAY_WATCH = (
    r"(?<=\w )(?:when|once)\b|\b(?:only|any\w*|new|chang\w+|me (?:about|of)|nothing|none|alert\w*"
    r"|warn\w*|watch|fail\w*|errors?|problems?|urgent|overdue|attention|otherwise|quiet|silent|no_reply)\b"
    r"|否则|不用|无需|安静|只|仅|有|新|变|再|等|马上|时[，,]|不要|通知|警|失败|异常|错误|紧急"
)
_THRESHOLD = (
    r"(?:\b(?:below|above|under|over|than|exceeds?|reach(?:es)?|hits?|least|most|within)\b|[<>≤≥]"
    r"|[低高少多大小]于|超过|不足|不到|达到|[跌涨降升][到破至])\D{0,12}\d|\d\S{0,4}以[上下内]"
)
_ABSENCE = (
    r"\b(?:is|are|was|were|did|does|has|have)(?:n't| not) \w|\b(?:missing|lacks?)\b"
    r"|(?:如果|若|要是)\w{0,20}(?:未|没(?!有))"
)
_FOR_NOTES = (
    r"\b(?:your|own|job's|keep|save|take|make|update|write|in|to) (?:an? |the )?notes?\b"
    r"|\bnote (?:down|it|them|the|what|which)\b|\bremember\b|\b(?:last|next|previous|earlier) (?:time|runs?)\b"
    r"|(?:[写记做存到入进在]|你的|更新|自己的)笔记|记住|记下|上次|下次"
)


def ask_of(message: str) -> Ask:
    """Whether a message wants an answer every time, a report only on a condition, or may want either.

    A condition that compares numbers, or waits for what is not there, counts as unclear: small models would miss that
    alarm.
    """
    text = message.lower().replace("’", "'").strip()
    wants_silence = _wants_silence(text)
    if not wants_silence and re.search(_FOR_A_REPLY_ANYWAY, text):
        return "answer"
    if wants_silence or (_opens_with_condition(text) and not re.search(_ANOTHER_CASE, text)):
        return "unclear" if re.search(f"{_THRESHOLD}|{_ABSENCE}", text) else "watch"
    is_request = re.search(f"{_FOR_CONTENT}|{_TO_BE_TOLD}", text)
    return "answer" if is_request and not re.search(f"{_CONDITION}|{_MAY_WATCH}", text) else "unclear"


def _wants_silence(text: str) -> bool:
    """Whether a sentence asks for silence in some case. A bare "Don't reply" may be about the mail that is read."""
    sentences = re.split(r"[.!?]\s|[\n。！？]", text)
    return any(re.search(_IN_SOME_CASE, each) and re.search(_FOR_SILENCE, each) for each in sentences)


def _opens_with_condition(text: str) -> bool:
    """Whether a condition comes before any request but one to look. Background may come before it too.

    One that follows, as in "Make a brief, and say if it will rain", is no ground for silence.
    """
    before_any_request = re.split(_FOR_CONTENT, re.sub(_A_SHOUT, "message ", text), maxsplit=1)[0]
    if not (condition := re.search(_CONDITION, before_any_request)):
        return False
    *earlier, _ = re.split(_CLAUSE_END, before_any_request[: condition.start()])
    return all(re.match(f"{_ONLY_LOOKS}|{_BACKGROUND}", clause) for clause in earlier)


def speaks_of_notes(message: str) -> bool:
    return bool(re.search(_FOR_NOTES, message.lower()))
