"""`${NAME}` in a job's addresses and variables. The name is stored, and the value is looked up when it is needed."""

import re
from collections.abc import Mapping

from openclaw_cli.core.errors import UserError

REFERENCE = r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}"
_ESCAPABLE = rf"(\$?){REFERENCE}"  # $${NAME} stands for the text ${NAME}


def names_in(*templates: str | None) -> list[str]:
    found = (each for template in templates for each in re.findall(_ESCAPABLE, template or ""))
    return list(dict.fromkeys(name for escape, name in found if not escape))


def filled(template: str, environment: Mapping[str, str], subject: str) -> str:
    """Fill in a template's variables. An empty one counts as unset, since CI gives that for a missing secret."""
    if unset := next((name for name in names_in(template) if not environment.get(name)), None):
        raise UserError(
            f"{subject} refers to ${unset}, which is not set.", "Put it in gateway.env, and restart the gateway."
        )
    return re.sub(_ESCAPABLE, lambda found: found[0][1:] if found[1] else environment[found[2]], template)


def escaped(text: str) -> str:
    """Make a template that fills in to exactly this text."""
    return re.sub(REFERENCE, r"$\g<0>", text)
