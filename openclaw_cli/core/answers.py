"""The answer in what a model wrote: its text without thoughts or tool calls. Every scan here is linear.

A server with no parser for a model's format leaves both in the text. Each function is applied once, where the text
enters. `replies` deals with the quiet tokens, which are judged later.
"""

import re
from collections.abc import Collection, Iterator

import msgspec

_CODE = r"```.*?```|`[^`\n]*`"
_QUOTES = "`\"'“‘「『(（"
_NAMES = r"(?:[a-z]{1,12}:)?(?:think|thinking|thought|thoughts|antthinking|scratchpad)"
_OPENING = (
    rf"<{_NAMES}(?: [^<>\n]{{0,80}})?>|\[think\]|◁think▷|<\|begin_of_thought\|>|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>"
    r"|\A\s*<reasoning>"  # anywhere else it is more likely a part of XML that was asked for
)
_CLOSING = rf"</{_NAMES} ?>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<channel\|>"
_FINAL = r"<final>|<\|begin_of_solution\|>|(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
_END = r"</final>|<\|(?:end_of_solution|return|end|im_end|eot_id|endoftext)\|>"
_THOUGHT_MARKS = rf"(?is)(?P<code>{_CODE})|(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})|(?P<final>{_FINAL})|{_END}"
_THOUGHT_END = rf"(?i){_CLOSING}|</reasoning>|<\|end\|>"
_CALL_MARKS = (
    rf"(?is)(?P<code>{_CODE})|<(?P<tag>(?:[a-z]{{1,12}}:)?(?:tool_calls?|tool_use|function_calls?))>"
    r"|<(?P<named>invoke(?= name=)|function(?==))|\[tool_calls?\]"
    r"|<[|｜](?:tool[_▁]calls?[_▁]|python_tag|dsml)"
    r"|(?:<\|start\|>assistant)?<\|channel\|>(?:commentary|analysis) to="
)


def _is_quoted(text: str, mark: re.Match[str]) -> bool:
    """Whether a tag is only mentioned: it is in quotation marks, or stands as a word in a sentence."""
    before, after = text[max(mark.start() - 2, 0) : mark.start()], text[mark.end() : mark.end() + 3]
    if before and before[-1] in _QUOTES and after[:1] and after[0] in "`\"'”’」』)）":
        return True
    in_sentence = re.fullmatch(r"\w |.?[^\W\x00-\x7f]", before)  # Chinese puts no space before a word
    return bool(in_sentence and re.match(r" [a-z]|[.,;:?!。，、]| ?标签", after))


def _follows_a_word(text: str, at: int) -> bool:
    return text[max(at - 2, 0) : at].rstrip(" ")[-1:].isalnum()


def without_thoughts(text: str) -> str:
    """Remove the reasoning that a model wrote between tags such as <think>. Code and quoted tags stay."""
    marks, ends, finals = re.compile(_THOUGHT_MARKS), re.compile(_THOUGHT_END), re.compile(f"(?i){_FINAL}")
    kept: list[str] = []
    start = at = 0  # of the text that is still to be kept, and of the search
    first = len(text) - len(text.lstrip())
    mentioned = False  # an opening tag was kept, so its closing tag is kept too
    closable = True  # false once a search for a closing tag has failed, so that none is repeated
    while mark := marks.search(text, at):
        at, kind = mark.end(), mark.lastgroup
        if kind == "code":
            continue
        if _is_quoted(text, mark) or (kind in ("opening", "final") and _follows_a_word(text, mark.start())):
            mentioned = kind in ("opening", "final")
            continue
        if kind == "opening":
            end = ends.search(text, at) if closable else None
            closable = bool(end)
            if not end and mark.start() > max(first, start) and text[mark.start() - 1] != "\n":
                continue
            kept.append(text[start : mark.start()])
            final = None if end else finals.search(text, at)
            at = end.end() if end else final.start() if final else len(text)
        elif mentioned and kind != "final":
            mentioned = False
            continue
        elif kind:  # a chat template may open the thoughts itself, so all that came before was thought
            kept = [""]
        else:
            kept.append(text[start : mark.start()])
        start = at
    if not start:
        return text
    answer = "".join([*kept, text[start:]]).strip()
    wrapped = re.fullmatch(r"(?s)<answer>(.*)</answer>", answer)
    return wrapped[1].strip() if wrapped else answer


def _written_calls(text: str) -> Iterator[tuple[int, int]]:
    """Where each call starts and ends. One that is never closed runs to the end."""
    marks, at = re.compile(_CALL_MARKS), 0
    while mark := marks.search(text, at):
        at = mark.end()
        if mark["code"] or _is_quoted(text, mark):
            continue
        name = mark["tag"] or mark["named"]
        end = re.compile(f"(?i)</{name}>").search(text, at) if name else None
        at = end.end() if end else len(text)
        yield mark.start(), at


def without_calls(text: str, tools: Collection[str] = ()) -> str:
    """Remove tool calls that were written as text. Bare JSON is a call only if it names one of `tools`."""
    if _is_json_call(text, tools):
        return ""
    edges = [0, *(edge for span in _written_calls(text) for edge in span), len(text)]
    if len(edges) == 2:
        return text
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)).strip()


class _JsonCall(msgspec.Struct):
    name: str
    arguments: object = None
    parameters: object = None


def _is_json_call(text: str, tools: Collection[str]) -> bool:
    try:
        found = msgspec.json.decode(unfenced(text), type=_JsonCall | list[_JsonCall])
    except (ValueError, RecursionError):
        return False
    calls = found if isinstance(found, list) else [found]
    return any(call.name in tools and (call.arguments, call.parameters) != (None, None) for call in calls)


def unfenced(text: str) -> str:
    return text.strip().removeprefix("```json").removeprefix("```").removesuffix("```").strip()


def answer_in(text: str) -> str:
    """Remove both thoughts and tool calls, from text that the model cannot be asked for again."""
    return without_calls(without_thoughts(text))
