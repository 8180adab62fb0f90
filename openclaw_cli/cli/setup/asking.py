"""The questions of `setup`. A flag answers its question, and with no terminal nothing is asked."""

import getpass
import os
from typing import Any

from openclaw_cli.cli.support.options import flag
from openclaw_cli.cli.support.output import Styled, say
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import printable


class Answers:
    """The answers of one step. On another try everything is asked, with the last answers as the defaults."""

    def __init__(self, flags: dict[str, Any], interactive: bool) -> None:
        self.flags = flags
        self.interactive = interactive
        self._last: dict[str, str] = {}

    def try_again(self) -> None:
        self.flags = {}

    def refuse_all_but(self, subject: str, *names: str) -> None:
        if unused := [name for name in self.flags if name not in names]:
            raise UserError(f"{flag(unused[0])} has no use with {subject}.", "Leave it out.")

    def hint(self, name: str, text: str) -> None:
        """Print a hint, if its question is going to be asked."""
        if self.interactive and name not in self.flags:
            say(Styled(text, "dim"))

    def text(self, name: str, question: str, default: str = "", *, needed: bool = True) -> str:
        answer: str = self.flags.get(name, "").strip()
        default = self._last.get(question) or default
        while not answer and self.interactive:
            answer = input(printable(f"{question} [{default}]: " if default else f"{question}: ")).strip()
            if default or not needed:
                break
        if needed and not (answer or default):
            raise UserError(f"{flag(name)} is needed.", "Give it, or run setup on a terminal.")
        self._last[question] = answer or default
        return answer or default

    def secret(self, name: str, question: str, variable: str | None, *, needed: bool = True) -> str:
        """Ask for a secret without showing it. With no answer, return the variable's present value."""
        answer: str = self.flags.get(name, "").strip()
        present = os.environ.get(variable, "") if variable else ""
        otherwise = "" if needed else "; Enter for none"
        if present:
            otherwise = f"; Enter keeps ${variable}"
        while not answer and self.interactive:
            answer = getpass.getpass(f"{question} (unseen{otherwise}): ").strip()
            if otherwise:
                break
        if needed and not (answer or present):
            raise UserError(f"{variable} is not set.", f"Export it, or give {flag(name)}.")
        return answer or present

    def agrees(self, question: str, default: bool, name: str = "") -> bool:
        """Ask a yes-or-no question. With no terminal and no flag, the answer is no."""
        if name in self.flags or not self.interactive:
            return bool(self.flags.get(name))
        while True:
            answer = input(f"{question} [{'Y/n' if default else 'y/N'}] ").strip().lower()
            if answer in ("", "y", "yes", "n", "no"):
                return answer.startswith("y") if answer else default
