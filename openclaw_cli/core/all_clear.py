"""Whether the few words beside a patrol's token say only that all is well.

What counts as that is listed, in English and Chinese. Anything else may be a finding, and is sent.
"""

import re

_WELL = r"(?:ok(?:ay)?|fine|good|well|clear|quiet|normal|healthy|green|passed|calm|nominal|in order|up to date)"
_NOTHING = (
    r"nothing(?: (?:new|urgent|else|pending|due|notable))?"
    r"(?: (?:to (?:report|do|flag|add)|(?:that )?(?:needs|requires) (?:your )?(?:attention|action|a person|you)))?"
    r"|no (?:(?:new|urgent|unread|pending|open|further) )*"
    r"(?:issue|problem|error|alert|change|news|update|action|e?mail|message|item|task|event)s?"
    r"(?: (?:found|needed|required|detected|to report))?"
)
_NOW = r"(?: (?:here|today|now|right now|for now|so far|at this time|at the moment))?"
# Of everything. It may follow a figure, as in "The disk is at 40%, all fine".
_OF_ALL = (
    rf"(?:(?:all|everything)(?: checks| systems| items)?(?: is| are| looks?| seems?)? {_WELL}|{_NOTHING}){_NOW}"
    r"|(?:目前|当前)?(?:(?:一切|全部|所有检查|各项)[都均]?(?:正常|良好|通过|安好)"
    r"|(?:暂时?)?(?:没有|无|未)(?:发现)?(?:任何)?(?:异常|问题|新消息|新邮件|新情况|需?要?(?:处理|关注|汇报)(?:的?事[项情]?)?))"
)
# Of one thing: that it is well, that it was looked at, or its name before the token's place.
_OF_ONE = (
    rf"(?:[^\d]{{1,40}} )?(?:{_WELL}|{_NOTHING}){_NOW}|[^\d]{{0,20}}(?:正常|良好|无异常)|[^\d:：]{{1,30}}[:：]"
    r"|(?:i(?: have|'ve)? )?(?:check|look|review)(?:ed|ing)(?: [^\d]{1,60})?|(?:checks? )?(?:done|completed?)"
    r"|已检查[^\d]{0,20}|检查(?:完毕|完成)"
)
_DOUBT = (
    r"\b(?:no|not|never|nothing|none|but|however|except|otherwise|else|though|although|apart|aside|only|full|low|down"
    r"|late|due|overdue|urgent|missing|stuck|unable|cannot|(?:fail|error|warn|expir|crash|brok|stop)\w*)\b|n['’]t\b"
    r"|[但不没未满除⚠❌]|其[他余它]|失败|错误|异常|过期|紧急"
)
_CLAUSE_ENDS = r"[\n,;!，；。！—]|\.(?!\d)| - "
_MARKS = " \t*_`\"'()[]{}-•✓✔✅👍\ufe0f"


def is_all_clear(text: str) -> bool:
    lowered = text.lower().replace('":"', ": ")  # so that a JSON field reads as a name and its value
    clauses = [each for each in (part.strip(_MARKS) for part in re.split(_CLAUSE_ENDS, lowered)) if each]
    if any(re.search(_DOUBT, re.sub(rf"(?:{_OF_ALL}|无异常)$", "", each)) for each in clauses):
        return False
    if all(re.fullmatch(f"{_OF_ALL}|{_OF_ONE}", each) for each in clauses):
        return True
    return "\n" not in text and bool(re.fullmatch(_OF_ALL, clauses[-1])) and "else" not in clauses[-1]
