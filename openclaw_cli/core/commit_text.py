"""A model's words in a commit or a pull request, where git and the forges would take some of them for orders."""

import re

_SKIPS_CI = r"(?i)\[((?:skip|no)[ _-]*(?:ci|actions|azp|pipelines?|azurepipelines|netlify)|[a-z]{2,14}[ _-]skip)\]"
_CLOSES_ISSUE = (
    r"(?i)\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?)"
    r":?\s*(?:issues? +)?)((?:[\w./-]{1,200})?[#!]\d+|gh-\d+|https?://\S{1,500}/(?:issues|pulls?)/\d+)"
)
_MENTION = r"(?<![\w/])@(?=\w)"
_TRAILER = r"[A-Za-z0-9-]+[ \t]*:(?!//)"
# What the forges act on in any paragraph: a trailer such as Co-authored-by, and a command such as /merge.
_ORDER = r"(?i)[ \t]*(?:[a-z]+(?:-[a-z]+)+[ \t]*:|BREAKING CHANGE:|/[a-z_-]+(?:\s|$))"


def as_plain_text(message: str) -> str:
    """The message, reworded so that it adds no trailer, skips no check, closes no issue and calls nobody."""
    message = re.sub(_SKIPS_CI, r"(\1)", message, flags=re.ASCII).replace("***NO_CI***", "NO CI")
    message = re.sub(_CLOSES_ISSUE, r"\1(\2)", message, flags=re.ASCII)
    subject, newline, body = re.sub(_MENTION, "＠", message, flags=re.ASCII).strip().partition("\n")
    return subject + newline + without_trailers(body)


def without_trailers(body: str) -> str:
    """Quote each line of a message's body that would be read as a trailer or a command."""
    # git looks for trailers in the last paragraph, passing over comments and all that follows a --- line.
    lines = [f"> {line}" if line.startswith("---") else line for line in body.split("\n")]
    said = [number for number, line in enumerate(lines) if line.strip() and not line.startswith("#")]
    last = max((number for number in range(max(said, default=0)) if not lines[number].strip()), default=0)

    def is_order(number: int, line: str) -> bool:
        return bool(re.match(_ORDER, line) or (number >= last and re.match(_TRAILER, line)))

    return "\n".join(f"> {line}" if is_order(number, line) else line for number, line in enumerate(lines))
