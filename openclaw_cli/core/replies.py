"""The words by which a model says that it has nothing to say. They are never shown to a person."""

import re
from typing import Literal

import msgspec

from openclaw_cli.core.all_clear import is_all_clear
from openclaw_cli.core.answers import unfenced

Verdict = Literal["ok-token", "ok-empty", "alert"]

# Only ASCII letters join a token to a longer word: Chinese text puts no space before one. Nor does an escape in the
# JSON of a tool call.
_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9_])|(?<=\\[nt])|(?<=\\u[0-9a-fA-F]{4}))"
    r"(_{0,3})(?:HEARTBEAT\\?_OK|NO\\?_REPLY)+\1(?!_{0,3}[A-Za-z0-9]|@[A-Za-z0-9])",
)
# With a space it must be in capitals: "No reply." answers the question whether somebody wrote back.
_LONE_TOKEN = r"[\W_]*(?:(?i:no\\?_reply|heartbeat\\?[ _-]?ok)|NO REPLY)[\W_]*"
_WRAPPERS = (
    *((mark, mark) for mark in "*_`~\"'"),
    *zip("([{<“‘「『【（«", ")]}>”’」』】）»", strict=True),
    *((f"<{tag}>", f"</{tag}>") for tag in ("b", "i", "em", "strong", "code", "p")),
    *((f"```{language}\n", "\n```") for language in ("", "text")),
)
_STOPS = re.compile(r"[.!。！]*")
_LEADING_MARKS = " \t\n,;:，；："


def _is_token(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 100 and bool(re.fullmatch(_LONE_TOKEN, value))


def _beside_whole_token(text: str) -> str | None:
    """What else a reply says, if a token is all of it or a value of its JSON object. Otherwise None.

    Only here does letter case not matter, since in a sentence `no_reply` may be a name.
    """
    if _is_token(text):
        return ""
    body = unfenced(text)
    if not body.startswith("{"):
        return None
    try:
        fields = msgspec.json.decode(body, type=dict[str, object])
    except (ValueError, RecursionError):
        return None
    rest = {key: value for key, value in fields.items() if not _is_token(value)}
    if len(rest) == len(fields):
        return None
    return _without_spans(msgspec.json.encode(rest).decode()) if rest else ""


def _spans(text: str) -> list[tuple[int, int]]:
    """Where the tokens stand, each with the marks that wrap it and the full stop that ends it."""
    if "_OK" not in text and "_REPLY" not in text:
        return []
    spans: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text):
        floor = spans[-1][1] if spans else 0
        start, end = token.span()
        while True:
            stops = _STOPS.match(text, end)
            end = stops.end() if stops else end
            for opening, closing in _WRAPPERS:
                if text.endswith(opening, floor, start) and text.startswith(closing, end):
                    start, end = start - len(opening), end + len(closing)
                    break
            else:
                break
        spans.append((start, end))
    return spans


def _says_something(text: str) -> bool:
    return any(character.isalnum() for character in text)


def strip_tokens(text: str) -> str:
    rest = _beside_whole_token(text)
    return _without_spans(text) if rest is None else rest


def _without_spans(text: str) -> str:
    spans = _spans(text)
    if not spans:
        return text
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    pieces = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    kept = [pieces[0].rstrip(" \t")]
    for piece in pieces[1:]:
        if not kept[-1]:
            piece = piece.lstrip(_LEADING_MARKS)
        elif kept[-1].endswith("\n"):
            piece = piece.lstrip(" \t").removeprefix("\n")
        else:
            piece = piece.lstrip(" \t")
            if piece and piece[0] not in "\r\n,;:":
                piece = f" {piece}"  # so that what stood on either side cannot join into a new token
        if piece := piece.rstrip(" \t"):
            kept.append(piece)
    rest = "".join(kept).strip()
    return rest if _says_something(rest) else ""


def is_silent(text: str) -> bool:
    return not strip_tokens(text).strip()


def judge_patrol(text: str, ack_max_chars: int) -> tuple[Verdict, str]:
    """Whether a heartbeat's reply is quiet, and its text without tokens."""
    rest = _beside_whole_token(text)
    if rest is not None:
        return _beside_token(rest, ack_max_chars), rest
    rest, spans = _without_spans(text).strip(), _spans(text)
    if not spans:
        return ("alert" if rest else "ok-empty"), rest
    at_an_edge = not _says_something(text[: spans[0][0]]) or not _says_something(text[spans[-1][1] :])
    return (_beside_token(rest, ack_max_chars) if at_an_edge else "alert"), rest


def _beside_token(rest: str, ack_max_chars: int) -> Verdict:
    """Only a short all-clear is dropped with the token. A model may answer one item so, and report on another."""
    return "ok-token" if not rest or (len(rest) <= ack_max_chars and is_all_clear(rest)) else "alert"
