"""A change to a text file that waits for approval: how it is shown, and how it is made later."""

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record


class FileChange(Record, frozen=True):
    path: str
    old: str | None  # None where there is no file
    new: str | None
    mode: int = 0o644

    def shown(self) -> str:
        from difflib import unified_diff

        verb = "Create" if self.old is None else "Delete" if self.new is None else "Change"
        diff = list(unified_diff(_lines(self.old), _lines(self.new), n=1))[2:]
        head = f"{verb} {self.path}{' (executable)' if self.mode & 0o100 else ''}"
        return "\n".join([head, *(line.removesuffix("\n").removesuffix("\r") for line in diff)])

    def applied_to(self, current: str | None) -> str | None:
        """The file's text after the change. What was written elsewhere in the file since then stays."""
        if current in (self.old, self.new):
            return self.new
        if current is not None and self.new is not None:
            old, new = _lines(self.old), _lines(self.new)
            same_start = _in_common(old, new)
            old, new = old[same_start:], new[same_start:]
            if not old:
                return current + ("\n" if current and not current.endswith("\n") else "") + "".join(new)
            same_end = min(_in_common(old[::-1], new[::-1]), len(old) - 1)
            before, after = ("\n" + "".join(each[: len(each) - same_end]) for each in (old, new))
            if f"\n{current}".count(before) == 1:
                return f"\n{current}".replace(before, after)[1:]
        raise UserError(f"{self.path} has changed in the same place since this was asked.", "Reject it.")


def _in_common(one: list[str], other: list[str]) -> int:
    """How many lines both start with."""
    shorter = min(len(one), len(other))
    return next((number for number in range(shorter) if one[number] != other[number]), shorter)


def _lines(text: str | None) -> list[str]:
    *whole, last = (text or "").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
