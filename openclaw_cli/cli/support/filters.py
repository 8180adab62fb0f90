"""`--since` and `--status`, as `tasks list` and `cron runs` share them."""

from collections.abc import Sequence
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.text import one_line

SinceOption = Annotated[
    str | None, typer.Option(metavar="DUR|TIME", help="Only from then on: 24h, yesterday, 09:00 or 2030-01-02.")
]


def since_ms(text: str | None, now: int) -> int | None:
    if text is None:
        return None
    from openclaw_cli.core.times import parse_past

    return parse_past(text, context.settings().zone_for(None), now)


def statuses(given: list[str] | None, known: Sequence[str]) -> tuple[str, ...]:
    """Check and collect the values of every `--status`, each of which may name several with commas."""
    words = [word for each in given or () for word in each.lower().replace(",", " ").replace("，", " ").split() or [""]]
    for word in words:
        if word not in known:
            remedy = f"{did_you_mean(word, known)} Choose from: {', '.join(known)}."
            raise UserError(f"Invalid value for '--status': {one_line(word, 40)!r} is not a status.", remedy.strip())
    return tuple(dict.fromkeys(words))
