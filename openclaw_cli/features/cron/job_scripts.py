"""The scripts that a job's commands name. One beside the job's file is found, though jobs run in the workspace."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.job_patch import JobPatch, as_tuple
from openclaw_cli.core.jobs import Command, Job
from openclaw_cli.core.sources import as_stored, command_of

# A word of a shell line, with what comes before it if that makes it a folder to enter or a file to write.
_WORD = r"""(?P<lead>>\s*|\bcd\s+)?(?P<word>(?:[^\s;&|<>()'"]|'[^']*'|"[^"]*")+)"""
_LIKE_A_PATH = r"(?![/~-])[^$`\\\0]*(?:/[^$`\\\0]*|\.(?:sh|bash|py|js|mjs|ts|rb|pl|php))"
_SCRIPT = r"[^\0\n]+\.(?:sh|bash|py|js|mjs|ts|rb|pl|php)"
_LONGEST_PATH = 4096

Line = str | tuple[str, ...]  # shell text, or a program and its arguments


def with_scripts(patch: JobPatch, workspace: str) -> tuple[JobPatch, list[str]]:
    """Make a job's commands find the scripts beside its file, and return warnings too.

    A command that has an option for its folder gets the file's folder there. Others get the script's whole path.
    """
    if patch.queue:  # it runs on another machine
        return patch, []
    projects = as_tuple(patch.projects or ())
    homes = [os.path.join(patch.folder, os.path.expanduser(each)) for each in projects]
    in_workspace, at_home = _Finder(patch.folder, [], workspace), _Finder(patch.folder, homes, workspace)
    changes: dict[str, Any] = {}
    for option, cwd in (("on_exit", "on_exit_cwd"), ("stream_command", "stream_cwd")):
        if getattr(patch, cwd) is None and in_workspace.scripts(getattr(patch, option)):
            changes[cwd] = "."
    if patch.cwd is None and not homes and at_home.scripts(patch.command):
        changes["cwd"] = "."
    elif patch.cwd is None:
        changes |= {option: at_home.with_whole_paths(getattr(patch, option)) for option in ("command", "when", "until")}
        if patch.sources:
            changes["sources"] = tuple(map(at_home.source_with_whole_paths, as_stored(patch.sources, None)))
    if patch.verify and not homes:
        changes["verify"] = at_home.with_whole_paths(patch.verify)
    warnings = [
        f"{name} is both beside the file and in the workspace, whose copy is used. Give a whole path, or a cwd."
        for name in dict.fromkeys(in_workspace.in_both + ([] if homes else at_home.in_both))
    ]
    return replace(patch, **changes), warnings


class _Finder:
    """Finds the scripts beside a job file. A file in the folder where the command runs anyway comes first."""

    def __init__(self, folder: str, projects: Sequence[str], workspace: str) -> None:
        self._folder, self._homes = folder, projects or [workspace]
        self._may_guess = not projects  # a project's program may be made by its set-up, or be on another branch
        self.in_both: list[str] = []

    def scripts(self, line: Line | None) -> set[str]:
        """The paths in `line` that mean a file beside the job file. Those in both places are added to `in_both`."""
        found = set()
        for name, is_program in _paths(line or ()):
            beside = os.path.join(self._folder, name)
            usual = next(filter(os.path.exists, (os.path.join(home, name) for home in self._homes)), None)
            if usual and os.path.exists(beside) and not os.path.samefile(usual, beside):
                self.in_both.append(name)
            # A ./program that is nowhere is looked for beside the file too, so that the warning names that place.
            elif not usual and (os.path.exists(beside) or (is_program and self._may_guess)):
                found.add(name)
        return found

    def source_with_whole_paths(self, source: str) -> str:
        line = command_of(source)
        return f"cmd:{self.with_whole_paths(line)}" if line and self.scripts(line) else source

    def with_whole_paths(self, line: Line | None) -> Line | None:
        whole = {name: os.path.abspath(os.path.join(self._folder, name)) for name in self.scripts(line)}
        if not (line and whole):
            return line
        if not isinstance(line, str):
            return tuple(whole.get(word, word) for word in line)

        def rewritten(found: re.Match[str]) -> str:
            path = whole.get(_unquoted(found["word"]))
            return (found["lead"] or "") + shlex.quote(path) if path else found[0]

        return re.sub(_WORD, rewritten, line)


def run_by(job: Job, settings: Settings) -> Iterator[str]:
    """The scripts that the job's commands name, in each folder where they may run."""
    payload, schedule = job.payload, job.schedule
    lines = [job.when, job.until, getattr(schedule, "command", None), *map(command_of, job.sources)]
    if not job.projects:  # there a check is a part of the work, and is reviewed with it
        lines.append(job.verify)
    folders = [settings.agent(job.agent_id).workspace, *job.projects, getattr(schedule, "cwd", None)]
    if isinstance(payload, Command):
        lines.append(payload.argv)
        folders.append(payload.cwd)
    return scripts_in(lines, folders)


def scripts_in(lines: Sequence[Line | None], folders: Sequence[str | Path | None]) -> Iterator[str]:
    """The path of each script that these commands name, from each of the folders."""
    for line in filter(None, lines):
        for place, word in enumerate(_words(line)):
            if re.fullmatch(_SCRIPT, word) or (place == 0 and "/" in word):
                named = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})/", "~/", word))
                yield from (os.path.join(os.path.expanduser(each), named) for each in filter(None, folders))


def _words(line: Line) -> Sequence[str]:
    """A command's words. For any shell that is handed a line, they are that line's."""
    match line:
        case str(text) | (_, "-c" | "-lc", text):
            return [_unquoted(word) for _, word in re.findall(_WORD, text)]
    return line


def _paths(line: Line) -> Iterator[tuple[str, bool]]:
    """The words that may be relative paths, and whether each is the ./program that the line starts with."""
    words = re.findall(_WORD, line) if isinstance(line, str) else [("", word) for word in line]
    for place, (lead, word) in enumerate(words):
        name = _unquoted(word) if isinstance(line, str) else word
        if lead.startswith(">") or len(name) > _LONGEST_PATH:
            continue
        if re.fullmatch(_LIKE_A_PATH, f"{name}/" if lead else name):
            yield name, place == 0 and name.startswith(("./", "../"))


def _unquoted(word: str) -> str:
    return re.sub(r"""(["'])(.*?)\1""", r"\2", word)
