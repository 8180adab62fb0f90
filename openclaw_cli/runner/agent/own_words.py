"""Whether a note only writes down what the owner has just said. Outside text can then have put nothing into it."""

import re
import unicodedata
from pathlib import PurePath

from openclaw_cli.core.file_changes import FileChange

# A Chinese or Japanese character is a word. Any other word ends only at a space, so no address can be pieced together.
_WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+"
_PUNCTUATION = ".,;:!?()[]\"'*_`#>-\u2013\u2014“”。、「」"
_NEGATION = r"no|not|never|cannot|\w+n't|[不没别勿]"
# What a model adds in making a note of a sentence. None of it can give an order or state a fact.
_FILLERS = frozenset(
    (
        *("a", "an", "the", "is", "am", "are", "be", "has", "have", "do", "does", "of", "to", "on", "in", "at", "and"),
        *("that", "i", "i'm", "me", "my", "he", "his", "she", "her", "they", "their", "user", "owner", "about"),
        *("memory", "note", "notes", "noted", "remember", "fact", "facts", "personal", "preference", "preferences"),
        *"我用户主人的是有了在记忆住备注偏好",
    )
)


def adds_only_own_words(change: FileChange, said: str, today: str) -> bool:
    """Whether the change takes no line away, and its new lines and a new file's name have only words that were said."""
    if change.new is None:
        return False
    added = _inserted((change.old or "").splitlines(), change.new.splitlines())
    if added is None:
        return False
    if change.old is None:
        added.append(PurePath(change.path).stem)
    return _words("\n".join(added)) <= {*_words(said), today}


def _inserted(old: list[str], new: list[str]) -> list[str] | None:
    """The lines that `new` has beside those of `old`. None if it lacks one of those, or has them in another order."""
    added, kept = [], 0
    for line in new:
        if old[kept : kept + 1] == [line]:
            kept += 1
        else:
            added.append(line)
    return added if kept == len(old) else None


def _words(text: str) -> set[str]:
    """The words that carry meaning, without a final s. A negation is a part of the word after it."""
    words, negation = set(), ""
    for written in re.findall(_WORD, unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")):
        word = written.strip(_PUNCTUATION).removesuffix("'s")
        if re.fullmatch(_NEGATION, written.lstrip(_PUNCTUATION)):  # "No, ..." negates no word
            negation += "not "
        elif word and word not in _FILLERS:
            words.add(negation + (word.removesuffix("s").removesuffix("e") if word.isalpha() else word))
            negation = ""
    return words | {negation} if negation else words
