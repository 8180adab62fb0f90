"""What a turn may leave behind for later runs to obey. Any other change to such a file waits for approval."""

import asyncio
import contextlib
import io
import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

from openclaw_cli.config.paths import expanded
from openclaw_cli.core import session_keys
from openclaw_cli.core.actions import ProposeChanges
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.core.mcp import server_of
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.times import to_local
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.file_areas import Area
from openclaw_cli.host.kept_copies import keep_copy
from openclaw_cli.host.trusted_files import Undone, Watch, accept, make_changes, open_watches
from openclaw_cli.runner.agent.own_words import adds_only_own_words
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.tools.commands import allowed_argv
from openclaw_cli.runner.run import Run, finish_before_cancel, wait_until_done

# What we, or an outside agent, load from any folder that a turn works in.
_OF_PROJECT = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "QWEN.md", "skills", ".agents/skills"),
    *(f".claude/{name}" for name in ("settings.json", "settings.local.json", "CLAUDE.md", "agents", "commands")),
    *(".claude/hooks", ".claude/rules", ".claude/skills", ".mcp.json", ".codex/config.toml", ".codex/skills"),
    *(".qwen/settings.json", "opencode.json", "opencode.jsonc"),
)
_OF_WORKSPACE = (*_OF_PROJECT, "HEARTBEAT.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md")
_MEMORY = ("MEMORY.md", "memory")
_HARMLESS = ("read", "message", "cron", "sessions_spawn", "sessions_history")
_FILE_TOOLS = ("write", "edit")
_WEB_TOOLS = ("web_fetch", "web_search")
_MOST_WARNINGS = 3


def _is_given_outside_text(spec: RunSpec) -> bool:
    """Whether the turn starts with words that are not the owner's, or that a model wrote after reading such words."""
    rights, recall = spec.rights, spec.input.recall
    reaches_outside = rights.web or rights.allow_hosts or rights.mcp
    has_notes_of_outside = reaches_outside and recall and recall.notes
    continues_a_run = spec.trigger == "user" and session_keys.is_isolated(spec.session_key or "")
    is_strangers = spec.trigger == "hook" or spec.audience.group
    is_delegated = spec.depth or (continues_a_run and not spec.session_source)
    return bool(spec.input.data or has_notes_of_outside or is_strangers or is_delegated)


class Trust:
    def __init__(self, state: TurnState) -> None:
        self._state = state
        self._scripts: list[Path] | None = None
        state.read_outside_text |= _is_given_outside_text(state.run.spec)

    @contextlib.asynccontextmanager
    async def watching(self, *, anywhere: bool = False, is_instant: bool = False) -> AsyncIterator[list[str]]:
        """Undo what the block changes without the right to, and ask for approval of it.

        The list gets what to tell the model. `anywhere` is for a tool that the sandbox does not bind.
        Unless the block `is_instant`, the owner may edit a file during it, and nothing tells who wrote a file.
        """
        watches: list[Watch] = []
        said: list[str] = []
        rights = self._state.run.spec.rights

        await self.scripts()

        def start() -> None:
            for area in self._areas(anywhere or rights.sandbox == "none"):
                watches.append(Watch.start(self._state.run.settings.paths, area))

        try:
            await finish_before_cancel(start)
            yield said
        finally:
            ending = asyncio.ensure_future(self._end(watches, Watch.end, may_be_owners=not is_instant))
            if await wait_until_done(ending):
                raise asyncio.CancelledError
            said += ending.result()

    @contextlib.asynccontextmanager
    async def using(self, tool: str, given: dict[str, Any]) -> AsyncIterator[list[str]]:
        """Watch one tool call. A tool that is not listed as harmless may read outside text and write files."""
        if tool in _HARMLESS:
            self._state.read_outside_text |= tool == "sessions_history"  # another session may hold some
            yield []
            return
        run, command = self._state.run, str(given.get("command", "")) if tool == "exec" else ""
        leaves_sandbox = bool(server_of(tool) or allowed_argv(command, run.settings.config.tools.exec.allow))
        has_network = leaves_sandbox or run.spec.rights.allow_network or run.spec.rights.sandbox == "none"
        # Before the call, since one command can both fetch a page and save it.
        self._state.read_outside_text |= has_network if tool == "exec" else tool not in _FILE_TOOLS
        if tool in _WEB_TOOLS and "saveTo" not in given:
            yield []
            return
        async with self.watching(anywhere=leaves_sandbox, is_instant=tool in _FILE_TOOLS) as said:
            yield said
        if tool in _FILE_TOOLS and not said:
            await asyncio.to_thread(self._accept, given["path"])

    async def scripts(self) -> list[Path]:
        """The jobs' scripts and flow files that this turn may not change, though they are in its folder."""
        run = self._state.run
        if self._is_owners_own or (run.spec.place.worktree and not run.spec.rights.allow_write):
            return []
        if self._scripts is None:
            named = set(await run.host.job_scripts())

            def within_reach() -> list[Path]:
                folders, found = self._writable_folders(), {Path(os.path.realpath(each)) for each in named}
                return sorted(path for path in found if not folders.isdisjoint(path.parents) and os.path.isfile(path))

            self._scripts = await asyncio.to_thread(within_reach) if named else []
        return self._scripts

    def _writable_folders(self) -> set[Path]:
        run = self._state.run
        return {run.workdir.resolve(), *(Path(each).resolve() for each in run.spec.rights.allow_write)}

    @property
    def _is_owners_own(self) -> bool:
        return self._state.run.spec.is_attended and not self._state.read_outside_text

    def _accept(self, written: str) -> None:
        run = self._state.run
        path = Path(os.path.realpath(run.workdir / os.path.expanduser(written)))
        if not any(area.covers(path) for area in self._areas(anywhere=True)):
            accept(run.settings.paths, path)

    async def recover(self) -> None:
        """End the watches that a crash cut off."""
        paths = self._state.run.settings.paths
        if paths.trusted.is_dir():
            await self._end(await asyncio.to_thread(open_watches, paths), Watch.end_if_abandoned, may_be_owners=True)

    def _areas(self, anywhere: bool) -> Iterator[Area]:
        run = self._state.run
        if self._is_owners_own:
            return
        writable = self._writable_folders()
        if run.spec.rights.sandbox == "read-only" and not anywhere:
            writable = {Path(each).resolve() for each in run.spec.rights.allow_write}
        for folder in sorted(writable):
            if names := tuple(str(path.relative_to(folder)) for path in self._scripts or () if folder in path.parents):
                yield Area(str(folder), names)
        for area in _guarded(run, with_memory=self._state.read_outside_text or run.spec.audience.shared):
            # A change to what the tool cannot write is someone else's, and stays.
            if anywhere or any(_overlap(folder, Path(area.root, name)) for folder in writable for name in area.names):
                yield area

    async def _end(
        self, watches: list[Watch], end: Callable[[Watch, Undone], None], *, may_be_owners: bool
    ) -> list[str]:
        if not watches:
            return []
        undone = Undone()

        def put_back() -> str:
            for watch in watches:
                try:
                    end(watch, undone)
                except OSError as error:
                    undone.others.append(f"Changed instructions could not be put back, and are not obeyed: {error}.")
            undone.changes = [each for each in undone.changes if not self._make_if_dictated(each)]
            return "\n\n".join(each.shown() for each in undone.changes)

        shown, said = await asyncio.to_thread(put_back), []
        if undone.changes:
            try:
                said.append(await self._state.run.host.act(ProposeChanges(tuple(undone.changes), shown, may_be_owners)))
            except (UserError, StoreError) as error:
                undone.others += await asyncio.to_thread(self._keep, undone, error.cause)
        for warning in undone.others[:_MOST_WARNINGS]:
            self._state.warn("changes_undone", warning)
        return said + undone.others[:_MOST_WARNINGS]

    def _make_if_dictated(self, change: FileChange) -> bool:
        """Make a change that only adds the words of the owner's message to memory, and say whether it was made."""
        spec, settings = self._state.run.spec, self._state.run.settings
        is_owners_message = spec.is_attended and not (spec.depth or spec.audience.has_others)
        memory = Area(str(settings.agent(spec.agent_id).workspace.resolve()), _MEMORY, ".md")
        if not (is_owners_message and memory.covers(Path(change.path))):
            return False
        today = to_local(now_ms(), settings.zone_for(None)).date().isoformat()
        if not adds_only_own_words(change, self._state.turn.message, today):
            return False
        try:
            make_changes(settings.paths, [change])
        except UserError:
            return False
        return True

    def _keep(self, undone: Undone, why: str) -> list[str]:
        said = []
        for change in undone.changes:
            text = io.BytesIO((change.new or "").encode())
            copy = keep_copy(self._state.run.settings.paths, text, Path(change.path).name)
            said.append(f"A change to {change.path} needs approval, and was undone. {why} It is kept in {copy}")
        return said


def _guarded(run: Run, *, with_memory: bool) -> Iterator[Area]:
    """The files that later runs obey. A worktree's are left out, since the owner reviews all its changes."""
    settings, place = run.settings, run.spec.place
    workspaces = {settings.agent(each).workspace.resolve() for each in (run.spec.agent_id, *settings.agent_ids)}
    for workspace in sorted(workspaces):
        yield Area(str(workspace), _OF_WORKSPACE)
        if with_memory:
            yield Area(str(workspace), _MEMORY, ".md")
    if place.project and not place.worktree and run.workdir.resolve() not in workspaces:
        yield Area(str(run.workdir.resolve()), _OF_PROJECT)
    extra = (settings.paths.state / expanded(each) for each in settings.config.skills.load.extra_dirs)
    for folder in (settings.paths.skills, *extra):
        yield Area(str(folder.resolve().parent), (folder.resolve().name,))


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
