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
_TIME = r"^\[?(?:[\d/-]{8,10}[ T])?\d\d?:\d\d\S* "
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


def shared_state(lines: Iterable[str]) -> str:
    """Of a list of names and their states, the state that all are in."""
    groups = _by_state(lines)
    return next((state for state, group in groups.items() if len(groups) == 1 and len(group) > 1), "")


def odd_line(lines: Iterable[str]) -> str:
    """Of a list of names and their states, the only line that differs."""
    groups = sorted(_by_state(lines).values(), key=len)
    return groups[0][0] if len(groups) == 2 and len(groups[0]) == 1 < len(groups[1]) else ""


def is_unlike_pair(lines: Iterable[str]) -> bool:
    """Whether they are two names in different states."""
    return [len(group) for group in _by_state(lines).values()] == [1, 1]


def is_short(lines: Iterable[str]) -> bool:
    return sum(map(len, _by_source(lines))) <= 2


def _by_state(lines: Iterable[str]) -> dict[str, list[str]]:
    """Lines such as `mail: down` or `09:00 job 2 failed`, by what follows the name. Empty unless all have one form."""
    listed = list(chain.from_iterable(_by_source(lines)))
    if any(len(line) > _LONGEST_CHARS for line in listed):
        return {}
    labelled = [halves[1] for line in listed if len(halves := re.split(": |：", line, maxsplit=1)) == 2]
    states = labelled or _after_the_name(listed)
    groups: dict[str, list[str]] = {}
    if len(states) == len(listed):
        for state, line in zip(states, listed, strict=True):
            groups.setdefault(state.strip(" .。"), []).append(line)
    return groups


def _after_the_name(lines: list[str]) -> list[str]:
    """The rest of three or more lines that each start, times aside, with a name of their own: `Ana`, or `job 2`.

    A word in capitals is rather a level, and a number out of sequence a reading.
    """
    rows = [re.sub(_TIME, "", line).split() for line in lines]
    if len(rows) < 3 or min(map(len, rows)) < 2:
        return []
    if all(row[:2] == [rows[0][0], str(number)] and row[2:] for number, row in enumerate(rows, 1)):
        return [" ".join(row[2:]) for row in rows]
    names = {name for name, *_ in rows if name[0].isalpha() and not name.isupper()}
    return [" ".join(row[1:]) for row in rows] if len(names) == len(rows) else []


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
