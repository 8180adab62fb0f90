"""Notice that a server dropped a part of the prompt and answered as if nothing were amiss."""

import re

from openclaw_cli.core.runs import Usage
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Request

# A word takes a token or more in every tokenizer, and so do three digits or three Chinese characters.
_TOKEN_AT_LEAST = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,3}|\d{1,3}|[^\W\d_\u3040-\u9fff\uac00-\ud7af]+")
_SMALLEST_WINDOW = 2048
_SMALLEST_REAL_COUNT = 256  # a proxy that does not count gives a token or ten


def prompt_cut(model: Model, request: Request, usage: Usage | None, counts_whole_prompt: bool) -> RunWarning | None:
    """Warn if the server read fewer tokens than the prompt must have.

    Its count is compared with the fewest tokens that the text can be, never with an estimate.
    """
    read = usage.input_tokens if usage else 0
    if read < _SMALLEST_REAL_COUNT:
        return None
    if not counts_whole_prompt and (read + 16) % 1024 > 32:
        return None  # only a count that fills a window tells a cut from a cache
    texts = [request.system, *(message.text for message in request.messages)]
    if read > sum(map(len, texts)):
        return None
    least = sum(1 for text in texts for _ in _TOKEN_AT_LEAST.finditer(text)) * 9 // 10
    if least <= max(read, _SMALLEST_WINDOW):
        return None
    return RunWarning(
        "prompt_cut",
        f"{model.name} read only {read:,} tokens of a prompt of at least {least:,}: its server cut the rest. "
        f"Widen the server's window (for Ollama, set api = \"ollama\"), or set the model's contextWindow to it.",
    )
