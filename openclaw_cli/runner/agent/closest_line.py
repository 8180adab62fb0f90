"""The line of a text that has most of a question's words. A small model often takes its neighbour instead."""

import re
from collections import Counter
from collections.abc import Iterable

_LONGEST_CHARS = 300
_STEM_CHARS = 5
_HEADINGS = ("Source:", "Feed:", "Items:", "# ")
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


def closest_line(lines: Iterable[str], question: str) -> str | None:
    """The one line that stands out by the question's words, of which the rare ones count most. None if no line does."""
    wanted = _terms(re.sub(_DENIED, " ", question))
    stripped = (line.strip() for line in lines)
    shared = {line: _terms(line) & wanted for line in stripped if line and not line.startswith(_HEADINGS)}
    if len(shared) < 2:
        return None
    uses = Counter(term for terms in shared.values() for term in terms)
    scores = Counter({line: sum(1 / uses[term] for term in sorted(terms)) for line, terms in shared.items()})
    (line, best), (_, second) = scores.most_common(2)
    return line if best >= 1 and best > second and len(line) <= _LONGEST_CHARS else None


def _terms(text: str) -> set[str]:
    """The stems of a text's longer words, and each pair of its Han characters."""
    stems = {word[:_STEM_CHARS] for word in re.findall(_WORD, text.lower()) if word not in _EMPTY_WORDS}
    return stems | set(re.findall(_HAN_PAIR, text))
