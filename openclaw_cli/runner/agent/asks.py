"""What a job's message asks for, as far as its words show it in English or Chinese."""

import re
from typing import Literal

Ask = Literal["answer", "watch", "unclear"]

_FOR_CONTENT = (
    r"(?:^|[.!?:]\s+)(?:please )?(?:what|when (?:is|are|does|do|did|will)|where|who|which|how|why|give me"
    r"|summari[sz]e|write|list|show|pick|translate|explain|describe|compare|extract|count)\b"
    r"|总结|概括|翻译|列出|多少|什么|啥|哪|几[点个号楼票]|谁"
)
_A_SHOUT = r"give me an? (?:shout|ping|nudge|heads.up) "  # which asks for no content
_TO_BE_TOLD = r"(?:^|[.!?:]\s+)(?:please )?(?:tell|remind) me\b|告诉我|[发报]给我"
_FOR_SILENCE = (
    r"\b(?:(?:stay|keep|be|remain) (?:quiet|silent)|(?:say|send|reply with) nothing|leave me (?:be|alone)|no message"
    r"|rather not (?:get a message|hear)"
    r"|only (?:(?:tell|message|ping) me (?:if|when|about|of)|let me know|want to hear)"
    r"|(?:don['’]t|do not|no need to) (?:(?:bother|disturb|message|ping) me|(?:write|reply) (?:if|on|when)"
    r"|(?:need|want) to hear|(?:send|say) anything|bother(?=\W*$))"
    r")\b(?! (?:about|with) (?!it\b))"
    r"|保持安静|(?:别|不要|不必|不用|无需)"
    r"(?:发消息|发|说话|说|打扰|回复|通知|提醒|告[诉知]|汇报|[吭吱出]声|[找理叫烦管])[我了]{0,2}(?!\w)"
)
_CONDITION = (
    r"\b(?:if|unless|whenever|in case|as soon as|the moment|alert|notify|warn|only (?:when|report)"
    r"|(?:me|know|message|note|up) (?:when|once)(?! (?:is|are|does|do|did|will)\b))\b"
    r"|^when (?!(?:is|are|does|do|did|will|you|done|finished|ready)\b)[^,.?]{1,80}, (?:tell|let|message|ping) me\b"
    r"|^should (?:an?|any|one)\b|(?:^|\b(?:about|of|report|flag|for|is|are|was|were|did|has|have|there) )any\b(?! new)"
    r"|如果|除非|若|要是|一旦|万一|的话|[只仅][在有当]|[就才再时了][，,]?(?:马上|立刻)?(?:告诉|通知|提醒|叫我|喊我|跟我[说讲])"
)
_CLAUSE_END = r"[.!?;,:]\s|[\n。！？；，：]|\b(?:and|then|also|plus)\b|并且?|顺便|另外|以及"
_ONLY_LOOKS = (
    r"\W*(?:$|(?:please )?(?:check|watch|look|monitor|keep an eye)\b|(?:请|帮我)?(?:盯|看|查|检查|监控|留意|关注))"
)
_MAY_WATCH = (
    r"(?<=\w )(?:when|once)\b|\b(?:only|any\w*|new|chang\w+|me (?:about|of)|nothing|none|alert\w*"
    r"|warn\w*|watch|fail\w*|errors?|problems?|urgent|overdue|attention|otherwise|quiet|silent|no_reply)\b"
    r"|否则|不用|无需|安静|只|仅|有|新|变|时[，,]|不要|通知|警|失败|异常|错误|紧急"
)
_THRESHOLD = (
    r"(?:\b(?:below|above|under|over|than|exceeds?|reach(?:es)?|hits?|least|most|within)\b|[<>≤≥]"
    r"|[低高少多大小]于|超过|不足|不到|达到|[跌涨降升][到破至])\D{0,12}\d|\d\S{0,4}以[上下内]"
)
_ABSENCE = r"\b(?:is|are|was|were|did|does|has|have)(?:n['’]t| not) \w|(?:如果|若|要是)\w{0,20}(?:未|没(?!有))"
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
    text = message.lower()
    if re.search(_FOR_SILENCE, text) or _opens_with_condition(text):
        return "unclear" if re.search(f"{_THRESHOLD}|{_ABSENCE}", text) else "watch"
    is_request = re.search(f"{_FOR_CONTENT}|{_TO_BE_TOLD}", text)
    return "answer" if is_request and not re.search(f"{_CONDITION}|{_MAY_WATCH}", text) else "unclear"


def _opens_with_condition(text: str) -> bool:
    """Whether a condition comes before any request but one to look.

    One that follows, as in "Make a brief, and say if it will rain", is no ground for silence.
    """
    before_any_request = re.split(_FOR_CONTENT, re.sub(_A_SHOUT, "message ", text), maxsplit=1)[0]
    if not (condition := re.search(_CONDITION, before_any_request)):
        return False
    *earlier, _ = re.split(_CLAUSE_END, before_any_request[: condition.start()])
    return all(re.match(_ONLY_LOOKS, clause) for clause in earlier)


def speaks_of_notes(message: str) -> bool:
    return bool(re.search(_FOR_NOTES, message.lower()))
