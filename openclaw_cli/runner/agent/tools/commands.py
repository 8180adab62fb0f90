"""The exec tool: a command runs in the sandbox, or outside it if the operator's allowlist names it."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from openclaw_cli.core import launchers, zones
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.jobs import COMMAND_TIMEOUT_SECONDS, OUTPUT_MAX_BYTES
from openclaw_cli.core.masking import known
from openclaw_cli.core.rights import Rights
from openclaw_cli.core.text import one_line
from openclaw_cli.host.git.command import NO_PROGRAMS, config_environment
from openclaw_cli.host.process.child import ProcessResult, run_process
from openclaw_cli.host.sandbox import confine as sandbox
from openclaw_cli.host.sandbox import environment as sandbox_environment
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.tools.home import link_into_home
from openclaw_cli.runner.agent.tools.machine import beyond_sandbox
from openclaw_cli.runner.run import Run

MAX_COMMAND_BYTES = 100_000  # Linux takes 128 KiB in one argument
_NOT_FOUND = "If the program is installed, the sandbox may hide it: list it in tools.exec.allow."
_ALLOW_RULE = "only as one plain command: no pipe, chain, redirection, $ or backquote"
_NO_NETWORK = "[Commands have no network in this run. If the job needs it, say that it takes --allow-network.]"
# How libc, curl, wget, git, Python, Node and Go say that a name or an address is out of reach.
_UNREACHED = re.compile(
    r"(?i)(could not|couldn't|unable to) resolve (host|proxy)|temporary failure (in name resolution|resolving)"
    r"|name or service not known|nodename nor servname|network is unreachable|connection refused|failed to connect to"
    r"|error connecting to|dial (tcp|udp)|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b"
)
_LAST_LINES = 10

# Words and quotes, with nothing that would make a shell chain, redirect or substitute.
_PLAIN_COMMAND = r"""(?:[^;&|<>()$`\\\n'"]|\\[^\n]|'[^']*'|"(?:[^"$`\\]|\\["\\])*+")*+"""


def allowed_argv(command: str, allow: Sequence[str]) -> list[str] | None:
    """The command's words, if it is one plain command that starts with an allowed prefix."""
    if not allow or not re.fullmatch(_PLAIN_COMMAND, command.strip()):
        return None
    argv = shlex.split(command.strip())
    for entry in allow:
        prefix = launchers.prefix_of(entry)
        if prefix and argv[: len(prefix)] == prefix:
            return argv
    return None


def allow_list(run: Run) -> tuple[str, ...]:
    """The prefixes in tools.exec.allow that apply. None does if the managed policy forbids leaving the sandbox."""
    try:
        run.settings.policy.check_rights(Rights("none"))
    except UserError:
        return ()
    return launchers.applied(run.settings.config.tools.exec.allow)


def allow_list_rule(allow: Sequence[str]) -> str:
    listed = ", ".join(f"`{each}`" for each in allow)
    return f"A command that starts with {listed} runs outside the sandbox, with the network, but {_ALLOW_RULE}."


def _allowed_within(command: str, allow: Sequence[str]) -> list[str]:
    """The allowed prefixes that start one of the commands in this line of shell."""
    parts = [part.split() for part in re.split(r"[;&|(`\n]", command)]
    prefixes = ((each, each.split()) for each in allow)
    return [each for each, words in prefixes if words and any(part[: len(words)] == words for part in parts)]


class CommandFailed(UserError):
    """A command failed. The model gets the whole `output`, and the run's owner the cause and the remedy."""

    def __init__(self, output: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.output = output


class CommandRefused(CommandFailed):
    """A command needed a right that the run lacks, so no other call makes up for its failure."""


def network_error(command: str, exit_code: int, stdout: str, stderr: str) -> str | None:
    """The words that show that a command could not connect. A command that succeeds may only be printing a log."""
    said = stderr.strip() or (stdout.strip() if exit_code else "")
    lines = said.rsplit("\n", _LAST_LINES)[-_LAST_LINES:]
    if found := next(filter(_UNREACHED.search, reversed(lines)), None):
        return found.strip()
    # With -s and -q these two say nothing, and only the exit code tells.
    program = {4: "wget", 6: "curl", 7: "curl"}.get(exit_code)
    return f"{program} could not connect" if program and not said and re.search(rf"\b{program}\s", command) else None


class Commands:
    def __init__(self, state: TurnState) -> None:
        self._state = state
        self._run = state.run
        self._sandbox_works = False

    async def run(self, bounds: Bounds, command: str) -> str:
        """Run one command of the model's, and return what to tell the model."""
        if not command.strip() or "\0" in command or len(command.encode()) > MAX_COMMAND_BYTES:
            raise UserError(f"A command is 1 to {MAX_COMMAND_BYTES:,} bytes, none of them NUL.")
        settings = self._run.settings
        argv = allowed_argv(command, launchers.applied(settings.config.tools.exec.allow))
        if argv and self._may_leave_the_sandbox():
            return await self._run_allowed(bounds, argv)
        argv = [shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c", command]
        if not bounds.confined:
            return _report(await self._start(argv, sandbox_environment.unconfined(settings.own_secrets)))
        self._warn_of_launcher(command)
        await self._require_sandbox()
        async with sandbox.confine(bounds, self._run.owner, argv, settings.own_secrets) as confined:
            if named := self._named_by_user():
                await asyncio.to_thread(link_into_home, confined.home, named)
            result = await self._start(confined.argv, confined.env, confined.descriptors)
        for warning in confined.warnings:
            self._state.warn("changes_undone", warning)
        missed = _allowed_within(command, allow_list(self._run)) if result.stderr.strip() else []
        rule = f"[This ran in the sandbox. {allow_list_rule(missed)}]" if missed else ""
        if rule and not result.stdout.strip() and not result.exit_code:
            # A pipeline has the exit code of its last command, which hides that the first one failed.
            cause = result.stderr.strip().rpartition("\n")[2]
            raise CommandFailed(f"{result.stderr.rstrip()}\n{rule}", cause, f"tools.exec.allow applies {_ALLOW_RULE}.")
        may_lack_network = not (rule or bounds.network)
        said = network_error(command, result.exit_code or 0, result.stdout, result.stderr) if may_lack_network else None
        if said:
            raise CommandRefused(
                _output(result, confined.warnings, _NO_NETWORK),
                f"The sandbox has no network ({one_line(said)}).",
                settings.how_to_grant(self._run.spec, "allow_network"),
            )
        beyond = await beyond_sandbox(self._run.owner, command, with_figures=not self._run.spec.audience.group)
        return _report(result, confined.warnings, self._limits(bounds), "\n".join(filter(None, (rule, beyond))))

    def _warn_of_launcher(self, command: str) -> None:
        """Tell the owner if this command stays in the sandbox although tools.exec.allow lists it."""
        for entry in self._run.settings.config.tools.exec.allow:
            if allowed_argv(command, [entry]) and (objection := launchers.objection(entry)):
                self._state.warn("tool_refused", objection)

    def _named_by_user(self) -> list[Path]:
        """The granted paths that a prompt may name with ~. The project is left out when the run has a worktree."""
        spec = self._run.spec
        project = [spec.place.project] if spec.place.project and not spec.place.worktree else []
        return [Path(each) for each in (*spec.rights.allow_read, *spec.rights.allow_write, *project)]

    def _limits(self, bounds: Bounds) -> str:
        """Describe the sandbox's limits to the run's owner, since a failure does not say which, if any, caused it."""
        files = "Commands run in the sandbox, which hides other folders (see --allow-read, or rights.allowRead)"
        if bounds.network:
            return f"{files}."
        return f"{files} and has no network. {self._run.settings.how_to_grant(self._run.spec, 'allow_network')}"

    def _may_leave_the_sandbox(self) -> bool:
        try:
            self._run.settings.policy.check_rights(Rights("none"))
        except UserError as error:
            self._state.note(f"tools.exec.allow was not applied. {error.cause}")
            return False
        return True

    async def _require_sandbox(self) -> None:
        if self._sandbox_works:
            return
        if problem := await asyncio.to_thread(sandbox.sandbox_problem):
            allow = ", ".join(allow_list(self._run))
            raise Refused(
                f"The command was not run. {problem.cause}",
                f"Until then only single commands that start with one of these can run: {allow}" if allow else "",
                lift=problem.remedy,
                lack="sandbox",
            )
        self._sandbox_works = True

    async def _run_allowed(self, bounds: Bounds, argv: list[str]) -> str:
        env = sandbox_environment.for_program(argv[0], self._run.settings.own_secrets)
        # The program's own children search this PATH too.
        folders = [each for each in os.get_exec_path(env) if not bounds.model_may_supply(Path(each))]
        env["PATH"] = os.pathsep.join(folders) or os.defpath
        named = os.path.expanduser(argv[0])
        program = named if os.sep in named else shutil.which(named, path=env["PATH"])
        if not program or bounds.model_may_supply(Path(program)):
            raise Refused(
                f"{argv[0]} is in tools.exec.allow, but is not installed outside the folders that a model can write.",
                lift="Install it elsewhere, on the gateway's PATH.",
            )
        if launchers.is_interpreter(program) and bounds.model_may_supply(Path(argv[1])):
            raise Refused(
                f"{argv[1]} is in tools.exec.allow, but is in a folder that a model can write.",
                lift="Keep it elsewhere.",
            )
        return _report(await self._start([program, *argv[1:]], env | config_environment(NO_PROGRAMS)))

    async def _start(self, argv: Sequence[str], env: dict[str, str], pass_fds: Sequence[int] = ()) -> ProcessResult:
        run = self._run
        env = env | zones.variables_for(run.settings.zone_for(run.spec.tz), run.owner.environment)
        return await run_process(
            run.owner, argv, cwd=run.workdir, env={**run.variables, **env}, max_bytes=OUTPUT_MAX_BYTES,
            timeout=COMMAND_TIMEOUT_SECONDS, secrets=known(), pass_fds=pass_fds,
        )  # fmt: skip


def _ending(result: ProcessResult) -> str:
    if result.expired:
        return f"Stopped after {COMMAND_TIMEOUT_SECONDS} seconds."
    return f"Exit code {result.exit_code}" if result.exit_code else ""


def _output(result: ProcessResult, warnings: Sequence[str], advice: str) -> str:
    ending = _ending(result)
    parts = [result.stdout.rstrip("\n"), result.stderr.rstrip("\n"), *warnings, ending and f"[{ending}]", advice]
    return "\n".join(filter(None, parts)) or "(no output)"


def _report(result: ProcessResult, warnings: Sequence[str] = (), limits: str = "", advice: str = "") -> str:
    output, ending = _output(result, warnings, advice), _ending(result)
    if result.expired or warnings or command_failed(result.exit_code, result.stderr):
        last_line = " ".join(warnings) or (result.stderr.strip() or result.stdout.strip()).rpartition("\n")[2]
        remedy = _NOT_FOUND if limits and result.exit_code == 127 else limits
        raise CommandFailed(output, f"{ending.rstrip('.')}: {last_line}".strip(": "), remedy)
    return output
