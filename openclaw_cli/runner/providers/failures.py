"""What went wrong in a model call, told apart by what should happen next."""

import re
from typing import Any

import msgspec

from openclaw_cli.core.runs import AttemptOutcome

TRANSIENT: frozenset[AttemptOutcome] = frozenset(
    ("rate_limit", "stalled", "empty", "overloaded", "server_error", "network")
)

# Spent money comes as 400, 402, 403 or 429, so only the words tell it from a rate limit or a bad key.
_QUOTA = (
    r"insufficient.(quota|balance|credits)|credit.balance|spend.limit|usage_limit_exceeded|api usage limits"
    r"|setlimitexceeded|accountoverdue|arrearage|^(?!.*queu).*quotaexceeded|(free|hour|week|month) allocated quota"
)
# Alibaba gives its limit of tokens a minute the code that OpenAI has for spent money.
_BY_THE_MINUTE = r"#token-limit|(?<!free )(?<!hour )(?<!week )(?<!month )allocated quota exceeded"
# Google and xAI answer a wrong key with a 400.
_WRONG_KEY = r"api.key.(not.valid|invalid|expired)|pass a valid api key|incorrect api key"
# Groq checks a tool call itself. A proxy may pass on its words without its code.
_BAD_TOOL_CALL = r"tool_use_failed|failed to call a function|tool call validation failed"
# Zhipu's codes, whose words are in either of two languages: no balance, a plan that is used up or over, a long prompt.
_BY_CODE: dict[str, AttemptOutcome] = {
    "1113": "quota", "1304": "quota", "1308": "quota", "1309": "quota", "1310": "quota", "1261": "context_overflow",
}  # fmt: skip
_OVERFLOW = (
    r"context.(length|window|size|limit)|(prompt|input) is too long|request_too_large|exceed.{0,20}max.{0,20} tokens"
)
# An error inside a stream has no HTTP status of its own.
_STATUS_BY_WORDS = {
    r"rate.?limit|slow_down|toomanyrequests": 429,
    r"authentication_error|permission_error|invalid_api_key": 401,
    r"invalid_request|not_found_error": 400,
}


class CallError(Exception):
    """A model call failed. The text is the provider's own and may quote a secret, so the chain redacts it."""

    def __init__(self, outcome: AttemptOutcome, text: str, retry_after_ms: int | None = None) -> None:
        super().__init__(text)
        self.outcome = outcome
        self.retry_after_ms = retry_after_ms
        self.status: int | None = None  # of the provider's refusal, if it was one
        self.parameter = ""  # the one that the refusal blames, if it has a field for that


def http_failure(status: int, body: str, retry_after_ms: int | None) -> CallError:
    try:
        parsed = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        parsed = body
    if isinstance(parsed, list) and parsed and isinstance(parsed[0], dict):
        parsed = parsed[0]  # Gemini's errors come in a list
    error = (parsed.get("error") or parsed) if isinstance(parsed, dict) else body
    words = _words(error).strip()
    if status < 300 and isinstance(parsed, dict) and parsed.get("error"):
        return stream_failure(error)
    if status < 400:
        return CallError("bad_request", f"HTTP {status} is not a model's reply; check baseUrl and api. {words}")
    text = f"HTTP {status}: {words}" if words else f"HTTP {status} with no body"
    return _refusal(status, error, text, retry_after_ms)


def stream_failure(error: Any) -> CallError:
    code = error.get("code") if isinstance(error, dict) else None
    if not (isinstance(code, int) and 400 <= code < 600):
        code = next((status for words, status in _STATUS_BY_WORDS.items() if re.search(words, str(error).lower())), 500)
    return _refusal(code, error, f"Error after HTTP 200: {_words(error)}")


def _refusal(status: int, error: Any, text: str, retry_after_ms: int | None = None) -> CallError:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    failure = CallError(_BY_CODE.get(code) or _classify(status, str(error)), text, retry_after_ms)
    failure.status = status
    failure.parameter = str(error.get("param") or "") if isinstance(error, dict) else ""
    return failure


def _words(error: Any) -> str:
    if not isinstance(error, dict) or not error.get("message"):
        return str(error or "")
    code = error.get("code") if isinstance(error.get("code"), str) else error.get("type")
    words = f"{error['message']} ({code})" if code else str(error["message"])
    # OpenRouter's own message is only "Provider returned error".
    passed_on = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None
    return f"{words}: {passed_on}" if passed_on else words


def _classify(status: int, error: str) -> AttemptOutcome:
    error = error[:4000].lower()
    if re.search(_BAD_TOOL_CALL, error):
        return "malformed"
    if status == 429 and re.search(_BY_THE_MINUTE, error):
        return "rate_limit"
    if status == 402 or re.search(_QUOTA, error):
        return "quota"
    if status in (503, 529) or (status >= 429 and "overloaded" in error):
        return "overloaded"
    if status == 429:
        return "rate_limit"
    if status == 413 or re.search(_OVERFLOW, error):
        return "context_overflow"
    if status == 400 and re.search(_WRONG_KEY, error):
        return "auth"
    if status == 401 or (status == 403 and not re.search("moderation|flagged", error)):
        return "auth"
    return "server_error" if status == 408 or status >= 500 else "bad_request"
