"""Printing. Data goes to stdout and the rest to stderr; nothing printed shows a secret or steers the terminal."""

import contextlib
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator
from itertools import accumulate
from typing import Annotated, Any, TextIO

import msgspec
import typer

from openclaw_cli.core.masking import mask, mask_json
from openclaw_cli.core.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
# For commands that print JSON whenever they are piped. groups.Leaf knows the flag by its help.
PIPED_JSON_HELP = "Print JSON on a terminal too."
PipedJsonFlag = Annotated[bool, typer.Option("--json", help=PIPED_JSON_HELP)]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
# JSON escapes the other control characters by itself.
_UNESCAPED_CONTROL = "[\x7f-\x9f\u202a-\u202e\u2066-\u2069]"

# Whether stdout still owes its reader a JSON document, which an error must then supply.
_json_owed = False


class Styled(msgspec.Struct, frozen=True, gc=False):
    """Text with a style: any of bold, dim, red, green, yellow, blue, magenta and cyan, separated by spaces."""

    text: str
    style: str = ""


# A list is printed as one run of text.
Text = str | Styled | list[Styled]


def json_mode(flag: bool, *, when_piped: bool = False) -> bool:
    """Whether to print JSON. Errors from here on follow suit."""
    global _json_owed
    _json_owed = flag or (when_piped and not sys.stdout.isatty())
    return _json_owed


def json_text(value: Any, *, with_secrets: bool = False) -> str:
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    text = text if with_secrets else mask_json(text)
    if not text.isascii():
        text = re.sub(_UNESCAPED_CONTROL, lambda found: f"\\u{ord(found[0]):04x}", text)
    return text


def print_json(value: Any, *, with_secrets: bool = False) -> None:
    text = json_text(value, with_secrets=with_secrets)
    json_mode(False)
    print(text, flush=True)


def pieces(text: Text) -> list[Styled]:
    if isinstance(text, str):
        return [Styled(text)]
    return [text] if isinstance(text, Styled) else text


def plain(text: Text) -> str:
    if isinstance(text, list):
        return "".join([each.text for each in text])
    return text if isinstance(text, str) else text.text


def render(text: Text, stream: TextIO) -> str:
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    parts = pieces(text) if coloured else [Styled(plain(text))]
    return "".join(_paint(mask(printable(each.text)), each.style) for each in parts)


def _paint(text: str, style: str) -> str:
    return f"\x1b[{';'.join(str(_CODES[word]) for word in style.split())}m{text}\x1b[0m" if style else text


def folded(text: Text, width: int, hang: int | None = None) -> list[Styled]:
    """Break text into lines of at most `width` cells, keeping its styles."""
    parts = [Styled(mask(printable(each.text)), each.style) for each in pieces(text)]
    whole = "".join(each.text for each in parts)
    if len(whole) * 2 <= width:
        return parts
    from openclaw_cli.cli.support.folding import breaks

    characters = list(whole)
    for start, end, replacement in breaks(whole, width, hang):
        characters[start:end] = [""] * (end - start)
        characters[end] = replacement + characters[end]
    ends = list(accumulate(len(each.text) for each in parts))
    spans = zip(parts, [0, *ends], ends, strict=False)
    return [Styled("".join(characters[start:end]), each.style) for each, start, end in spans]


def fitted(text: Text, hang: int | None = None) -> Text:
    """Fold text to the terminal's width. For a pipe or a file it stays as it is."""
    if not sys.stdout.isatty():
        return text
    import shutil

    return folded(text, shutil.get_terminal_size().columns, hang)


def say(text: Text = "", hang: int | None = None) -> None:
    """Print text, folded to fit a terminal. `hang` is the indent of the continuation lines."""
    say_verbatim(fitted(text, hang))


def say_verbatim(text: Text) -> None:
    """Print text without folding it, since it may be copied: a setting, a diff or a program's output."""
    print(render(text, sys.stdout), flush=True)


def write(text: str) -> None:
    """Write text that is already laid out, such as a log or metrics, adding no line end."""
    print(mask(text), end="", flush=True)


def answer(json: bool, document: Any, text: Text) -> None:
    if json:
        print_json(document)
    else:
        say(text)


def warn(text: Text, hang: int | None = None) -> None:
    print(render(fitted(text, hang), sys.stderr), file=sys.stderr, flush=True)


def fields(pairs: Iterable[tuple[str, object]], verbatim: Container[str] = ()) -> None:
    """Print aligned `key: value` lines. None is left out, and the keys in `verbatim` are not folded."""
    shown = [(f"{key}:", value) for key, value in pairs if value is not None]
    indent = max((len(key) + 1 for key, _ in shown), default=0)
    for key, value in shown:
        parts = pieces(value if isinstance(value, Styled | list) else str(value))
        lines = [Styled(mask(printable(each.text)).replace("\n", "\n" + " " * indent), each.style) for each in parts]
        line = [Styled(key.ljust(indent), "dim"), *lines]
        say_verbatim(line if key[:-1] in verbatim else fitted(line, indent))


def report_error(cause: str, remedy: str) -> None:
    cause = re.sub(r"\S{1000,}", lambda found: f"{found[0][:60]}…{found[0][-20:]}", mask(cause))  # a huge value, quoted
    warn([Styled("Error:", "bold red"), Styled(f" {cause}\n{remedy}".rstrip())])
    if _json_owed:
        print_json({"ok": False, "error": {"type": "cli_error", "message": printable(f"{cause} {remedy}".strip())}})


@contextlib.contextmanager
def progress(text: str) -> Iterator[None]:
    """A spinner on stderr, if that is a terminal. Print nothing to stdout while it turns."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text as Plain

    spinner = Spinner("dots", Plain(printable(text)))
    with Live(spinner, console=Console(stderr=True), transient=True, refresh_per_second=10, redirect_stdout=False):
        yield
