"""The lines of sources that stand out, by a question's words or by their state. A small model often takes another."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain

_LONGEST_CHARS = 300
_MOST_LINES = 4
_STEM_CHARS = 5
_HEADINGS = ("Feed:", "Items:", "# ")
_EMPTY_WORDS = frozenset(
    [
        "about",
        "does",
        "from",
        "give",
        "have",
        "know",
        "nothing",
        "only",
        "otherwise",
        "quiet",
        "report",
        "stay",
        "tell",
        "that",
        "them",
        "there",
        "they",
        "this",
        "what",
        "when",
        "where",
        "which",
        "will",
        "with",
        "your",
    ]
)
_WORD = r"[^\W\d_\u3400-\u9fff]{4,}"
_HAN_PAIR = r"(?=([\u3400-\u9fff]{2}))"
# Who asks for what is "not running" does not want the line that says "running".
_DENIED = r"(?i)(?:\bnot|n['’]t)\s+\w+|[未不没]\w{1,3}"


def closest_lines(lines: Iterable[str], question: str) -> list[str]:
    """For each of a few sources, the line that stands out by the question's words, which may have a part for each."""
    sources = [[part for line in source for part in _parts(line)] for source in _by_source(lines)]
    if sum(map(len, sources)) < 2:
        return []
    wanted = _terms(re.sub(_DENIED, " ", question))
    found = [line for source in sources for line in _closest(source, wanted)]
    return found if len(found) <= _MOST_LINES else []


def lines_by_state(lines: Iterable[str]) -> dict[str, list[str]]:
    """Lines such as `mail: down`, by what follows the name. Empty unless all have that form."""
    groups: dict[str, list[str]] = {}
    for line in chain.from_iterable(_by_source(lines)):
        if len(line) > _LONGEST_CHARS or len(halves := re.split(": |：", line, maxsplit=1)) < 2:
            return {}
        groups.setdefault(halves[1].strip(" .。"), []).append(line)
    return groups


def _by_source(lines: Iterable[str]) -> list[list[str]]:
    """Each source's lines, without headings and blank ones."""
    sources: list[list[str]] = [[]]
    for line in map(str.strip, lines):
        if line.startswith("Source:"):
            sources.append([])
        elif line and not line.startswith(_HEADINGS):
            sources[-1].append(line)
    return sources


def _parts(line: str) -> list[str]:
    """The line itself or, of JSON on one line, its records or the members of its only record."""
    if not line.startswith(('{"', '[{"')):
        return [line]
    records = re.split(r"(?<=\}), ?(?=\{)", line)
    return records if len(records) > 1 else re.split(r', ?(?=")', line.strip("[{}]"))


def _closest(lines: list[str], wanted: set[str]) -> list[str]:
    """The line with most of the terms, of which the rare ones count most. A table's head and a row may tie."""
    shared = {line: _terms(line) & wanted for line in lines}
    uses = Counter(term for terms in shared.values() for term in terms)
    scores = {line: sum(1 / uses[term] for term in sorted(terms)) for line, terms in shared.items()}
    best = max(scores.values(), default=0)
    tied = [line for line, score in scores.items() if score == best]
    return tied if best >= 1 and len(tied) <= 2 and max(map(len, tied)) <= _LONGEST_CHARS else []


def _terms(text: str) -> set[str]:
    """The stems of a text's longer words, and each pair of its Han characters."""
    stems = {word[:_STEM_CHARS] for word in re.findall(_WORD, text.lower()) if word not in _EMPTY_WORDS}
    return stems | set(re.findall(_HAN_PAIR, text))
