"""Learn which early stages of a command's pipelines failed, while the shell does and prints what it would have.

`set -o pipefail` would change what `&&` and `if` do, and many an `sh` lacks it. So each early stage, which has a
subshell to itself anyway, gets an exit trap that adds any code but 0 to a file.
"""

import asyncio
import os
import re
import shlex
import signal
from pathlib import Path

from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.pipelines import Stage, early_stages
from openclaw_cli.host.process.child import FailedStage

# All stages share one stderr. These programs have another code for trouble, so with them 1 is always an answer.
_ANSWERING = ("grep", "egrep", "fgrep", "zgrep", "rg", "pgrep", "diff", "cmp", "test", "[")
_CURL_CANNOT_WRITE = 23
_BROKEN_PIPE = re.compile(r"(?i)broken pipe|\bEPIPE\b")
_MOST_BYTES = 65_536


class PipelineWatch:
    def __init__(self, line: str, folder: Path, *, is_confined: bool = False) -> None:
        """The sandbox hides `folder`, so a confined command reports through `descriptors`, which `close` closes."""
        self._stages = early_stages(line)
        self._report = folder / f".stages-{os.urandom(8).hex()}"
        self.descriptors: list[int] = []
        if is_confined and self._stages:
            self.descriptors.append(os.open(self._report, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
        self.line = self._with_traps(line) if self._stages else line

    def close(self) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)
            self._report.unlink(missing_ok=True)

    def _with_traps(self, line: str) -> str:
        """The line with its traps. It gains no line break, so the shell's line numbers stay true."""
        # `&& :` hands the stage the `$?` that it would have had, and `set -e` takes no notice.
        added = [(each.start, f"{{ _openclaw_watch {number} $? && :; ") for number, each in enumerate(self._stages)]
        added += [(each.end, "; } ") for each in self._stages]
        file = f"/dev/fd/{self.descriptors[0]}" if self.descriptors else str(self._report)
        report = f'{{ [ $2 = 0 ] || echo "$1 $2" >> {shlex.quote(file)} || :; }} 2> /dev/null'
        pieces = [
            f'_openclaw_ended() {report}; _openclaw_watch() {{ trap "_openclaw_ended $1 \\$?" EXIT; return $2; }}; '
        ]
        copied = 0
        for at, text in sorted(added):
            pieces += [line[copied:at], text]
            copied = at
        return "".join([*pieces, line[copied:]])

    async def failures(self, stderr: str) -> tuple[FailedStage, ...]:
        """The stages that failed, once the command has ended."""
        if not self._stages or not os.path.exists(self._report):
            return ()
        reported = dict.fromkeys(re.findall(r"(?m)^(\d{1,9}) (\d{1,9})$", await asyncio.to_thread(self._take_report)))
        ended = [(self._stages[int(number)], int(code)) for number, code in reported if int(number) < len(self._stages)]
        return tuple(FailedStage(_name(stage), code) for stage, code in ended if _failed(stage, code, stderr))

    def _take_report(self) -> str:
        with self._report.open(errors="replace") as file:
            self._report.unlink()
            return file.read(_MOST_BYTES)


def _name(stage: Stage) -> str:
    return os.path.basename(stage.program) if re.fullmatch(r"[\w./~+\[-]+", stage.program) else ""


def _failed(stage: Stage, code: int, stderr: str) -> bool:
    name = _name(stage)
    reader_left = code == 128 + signal.SIGPIPE or (name, code) == ("curl", _CURL_CANNOT_WRITE)
    if reader_left or _BROKEN_PIPE.search(stderr):
        return False
    if name == "ls" and not stderr.strip():  # as in `ls *.csv 2> /dev/null | grep .`, where GNU's exits 2
        return False
    return command_failed(code, "" if name in _ANSWERING else stderr)
