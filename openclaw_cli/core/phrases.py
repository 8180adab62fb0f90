"""Words that a chat gets in its owner's language, while the terminal, JSON, logs and webhooks get them in English.

`say` makes a value and translates nothing, so it can be stored and worded later. `str` gives its English, and
`translated` any language. A plain `str` is someone else's text, such as a program's error, and stays as it is.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Literal

from openclaw_cli.core.record import Record
from openclaw_cli.core.text import one_line

if TYPE_CHECKING:
    from gettext import GNUTranslations

Language = Literal["en", "zh"]

_FULL_WIDTH_STOPS = tuple("。：；！？")  # each brings its own space


class _Words(Record, frozen=True, tag_field="kind"):
    def __str__(self) -> str:
        return self.worded("en")

    def worded(self, language: Language) -> str:
        raise NotImplementedError


class Phrase(_Words, frozen=True, tag="phrase"):
    template: str
    values: "dict[str, Words | int]"
    plural: str = ""  # the template for a `count` other than 1

    def worded(self, language: Language) -> str:
        values = {
            name: each.worded(language) if isinstance(each, _Words) else each for name, each in self.values.items()
        }
        return self._template_in(language).format_map(values)

    def _template_in(self, language: Language) -> str:
        count = self.values.get("count")
        if not (self.plural and isinstance(count, int)):
            return self.template if language == "en" else _catalogue(language).gettext(self.template)
        if language == "en":
            return self.template if count == 1 else self.plural
        return _catalogue(language).ngettext(self.template, self.plural, count)


class Joined(_Words, frozen=True, tag="joined"):
    separator: "Words"
    parts: "tuple[Words, ...]"

    def worded(self, language: Language) -> str:
        separator = translated(self.separator, language)
        *others, last = (translated(each, language) for each in self.parts)
        if language != "en" and separator == " ":
            return "".join(each if each.endswith(_FULL_WIDTH_STOPS) else f"{each} " for each in others) + last
        return separator.join((*others, last))


class Gist(_Words, frozen=True, tag="gist"):
    """A text that exists only in English, such as a stored error, and what other languages say in its place."""

    english: str
    otherwise: "Words"

    def worded(self, language: Language) -> str:
        return self.english if language == "en" else translated(self.otherwise, language)


Words = str | Phrase | Joined | Gist


def say(template: str, /, **values: Words | int) -> Phrase:
    """Words to translate. The template is a literal with named placeholders, and no value is an English word."""
    return Phrase(template, values)


def say_count(template: str, plural: str, count: int, /, **values: Words | int) -> Phrase:
    return Phrase(template, {**values, "count": count}, plural)


def join(separator: Words, parts: Iterable[Words | None]) -> Words:
    """Join the parts that are not empty."""
    given = tuple(filter(None, parts))
    if len(given) > 1:
        return Joined(separator, given)
    return given[0] if given else ""


def lines(*parts: Words | None) -> Words:
    return join("\n", parts)


def paragraphs(*parts: Words | None) -> Words:
    return join("\n\n", parts)


def sentences(*parts: Words | None) -> Words:
    return join(" ", parts)


def listed(parts: Iterable[Words]) -> Words:
    return join(say(", "), parts)


def translated(words: Words, language: Language) -> str:
    return words if isinstance(words, str) else words.worded(language)


def with_texts(words: Words, change: Callable[[str], str]) -> Words:
    """Change each text in the words that is not a template, as to mask or cut it."""
    match words:
        case Phrase(template, values, plural):
            changed = {
                name: each if isinstance(each, int) else with_texts(each, change) for name, each in values.items()
            }
            return Phrase(template, changed, plural)
        case Joined(separator, parts):
            return Joined(separator, tuple(with_texts(each, change) for each in parts))
        case Gist(english, otherwise):
            return Gist(change(english), with_texts(otherwise, change))
        case _:
            return change(words)


def brief(words: Words, most: int = 400) -> Words:
    """The words with each text in them on one line."""
    return with_texts(words, lambda text: one_line(text, most))


@cache
def _catalogue(language: Language) -> "GNUTranslations":
    from gettext import GNUTranslations
    from pathlib import Path

    with (Path(__file__).parent.parent / "locale" / f"{language}.mo").open("rb") as compiled:
        return GNUTranslations(compiled)
