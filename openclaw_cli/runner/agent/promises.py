"""Tell a reply that only promises the work from one that gives a result."""

import re

_LONGEST_CHARS = 400
_CLAUSE_END = re.compile(r"[.!?,;:](?:\s+|$)|\s[-–—]\s|[\n—…。！？，；：～]")
_FILLER = re.compile(
    r"ok(ay)?|sure( thing)?|certainly|of course|absolutely|got it|understood|alright|all right|no problem|first|next"
    r"|now|great|please|好的?|收到|明白了?|没问题|了解|嗯|首先|接下来"
)
_WORK = (
    "check|look|read|fetch|start|begin|run|search|get|report|take|go|do|find|pull|review|investigate|dig|see|open|gather"
    "|work|handle|proceed|analy[sz]e|examine|summari[sz]e|prepare|verify|try|use|update you|let you know|follow up"
)
_PROMISE = re.compile(
    r"(i'm |i am )?(on it|working on (it|that|this))( now)?$|will do$"
    r"|(just |give me )?(one|a) (moment|second|sec|minute)( please)?$|(please )?(hold on|hang on|stand by)$"
    r"|(i'm|i am) (now )?(checking|looking|reading|fetching|starting|searching|gathering|working on)\b"
    r"|(and |then |now |first |next )*(i'll|i will|i'm going to|i am going to|let me) "
    rf"(now |first |quickly |just |then )*({_WORK})\b"
    r"|(我(现在|先|这就|马上|立即|稍后|会|将|来|去|正在)+|让我(先|来)*|这就|马上|正在)(去|来|帮你|为你|为您|帮您|给你)*"
    r"(查|检查|看|读|获取|搜索|处理|开始|办|做|整理|分析|汇报|告诉|回复)"
    r"|请?稍(等|候)(一下|片刻)?$|(稍后|稍候|一会儿?|然后|之后|完成后|查完后?)再?(就|向你|向您|给你|给您)?(汇报|告诉|回复|反馈)"
)
# Work that is left for a later run is no promise for this one.
_LATER = re.compile(r"\b(again|tomorrow|tonight|next (time|run|week)|if)\b|明天|下次|如果")


def only_promises(reply: str) -> bool:
    """Whether the reply says that the work is about to be done, and nothing else. It knows English and Chinese."""
    if len(reply) > _LONGEST_CHARS:
        return False
    text = reply.lower().replace("’", "'")
    clauses = [
        clause for each in _CLAUSE_END.split(text) if (clause := each.strip(" *_.")) and re.search(r"\w", clause)
    ]
    said = [each for each in clauses if not _FILLER.fullmatch(each)]
    return bool(said) and all(_PROMISE.match(each) for each in said) and not _LATER.search(text)
