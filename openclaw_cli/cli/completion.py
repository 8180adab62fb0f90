"""openclaw completion"""

import os
from typing import Annotated, Literal

import typer

from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import say_verbatim
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line

app = make_app("Print a completion script for bash, zsh or fish.")


@app.command(
    epilog=example(
        'eval "$(openclaw completion bash)"',
        "openclaw completion zsh > ~/.zfunc/_openclaw",
        "openclaw completion fish > ~/.config/fish/completions/openclaw.fish",
    )
)
def completion(
    shell: Annotated[
        Literal["bash", "zsh", "fish"] | None, typer.Argument(help="bash, zsh or fish. Without one, $SHELL.")
    ] = None,
    names: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Print a script that completes commands, options, names and ids."""
    if names:
        _say_names(names)
        return
    from openclaw_cli.cli.support.completion_scripts import SCRIPTS

    chosen = shell or os.path.basename(os.environ.get("SHELL", ""))
    if chosen not in SCRIPTS:
        raise UserError("$SHELL is not bash, zsh or fish.", "Name one, as in: openclaw completion bash")
    say_verbatim(SCRIPTS[chosen]().rstrip())


def _say_names(kind: str) -> None:
    """Print the names of one kind, one to a line, each with its description after a tab."""
    from openclaw_cli.cli.support.names import KINDS

    if kind not in KINDS:
        raise UserError(f"There are no names of the kind {kind!r}.", "Print the completion script again.")
    found = dict(KINDS[kind]()).items()
    lines = (f"{name}\t{one_line(about, 60)}".rstrip("\t") for name, about in found if name and name.isprintable())
    say_verbatim("\n".join(lines))
