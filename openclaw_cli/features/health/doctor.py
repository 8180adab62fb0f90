"""Check everything that a run depends on, without running or sending anything."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from openclaw_cli.config import policy, secrets
from openclaw_cli.config.environment import read_variables
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import SET_A_MODEL, Settings
from openclaw_cli.core.conditions import Condition, Diagnosis, Verdict
from openclaw_cli.core.durations import format_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Job
from openclaw_cli.core.remedies import START_GATEWAY
from openclaw_cli.core.text import one_line, plural
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.validate import validate_job
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.heartbeat.patrol import read_checklist
from openclaw_cli.features.hooks import states as hook_states
from openclaw_cli.host.git.command import check_git
from openclaw_cli.host.process.locks import gateway_pid
from openclaw_cli.host.sandbox.confine import sandbox_problem
from openclaw_cli.host.service_units import service_for
from openclaw_cli.outbox.channels.registry import configured_channels, setup_problem
from openclaw_cli.outbox.targets import default_target, heartbeat_target
from openclaw_cli.runner import skill_checks
from openclaw_cli.runner.providers.catalog import key_variables, model_chain, model_problem
from openclaw_cli.store import backup
from openclaw_cli.store.database import Store, check_sqlite

Verdicts = Iterator[tuple[Verdict, str]]

_LOW_DISK_BYTES = 100 * 1024 * 1024
_QUICKLY_READ_BYTES = 32 * 1024 * 1024
_JOBS_NAMED = 5
_OF_GATEWAY = ("gateway_down", "gateway_stalled")


def examine(store: Store, now: int, *, thorough: bool = False) -> list[Diagnosis]:
    """Run every check. One that needs the config or the store is left out while that is broken."""
    paths = store.paths
    findings = _run("config", partial(_config, paths))
    settings = Settings.load(paths) if _sound(findings) else None
    of_store = _run("store", partial(_store, store, thorough))
    findings += of_store
    checks: dict[str, Callable[[], Verdicts]] = {}
    if settings and _sound(of_store):
        with store.read() as tx:
            found = conditions(tx, settings, now)
        findings += [*_health([each for each in found if each.code not in _OF_GATEWAY]), _gateway(settings, found)]
        checks |= {"jobs": partial(_jobs, settings, store), "git": partial(_git, store)}
        checks |= {"sandbox": partial(_sandbox, settings, store), "hooks": partial(_hooks, settings, store)}
    if settings:
        checks |= {"models": partial(_models, settings), "keys": partial(_keys, settings)}
        checks |= {"channels": partial(_channels, settings), "heartbeat": partial(_heartbeat, settings)}
        checks |= {"mcp": partial(_mcp, settings), "policy": partial(_policy, settings)}
        checks |= {"skills": partial(_skills, settings), "service": partial(_service, paths)}
    return findings + [finding for name, check in checks.items() for finding in _run(name, check)]


def _sound(findings: list[Diagnosis]) -> bool:
    return all(finding.severity != "error" for finding in findings)


def _run(name: str, check: Callable[[], Verdicts]) -> list[Diagnosis]:
    findings = []
    try:
        for status, detail in check():
            findings.append(Diagnosis(name, status, detail))
    except UserError as error:
        findings.append(Diagnosis(name, "error", str(error)))
    except OSError as error:
        findings.append(Diagnosis(name, "error", f"{error}. Check the path and its permissions."))
    return findings


def _config(paths: Paths) -> Verdicts:
    Settings.load(paths)
    yield "ok", f"{paths.config} is valid." if paths.config.exists() else "There is no file, so the defaults apply."
    for file in (paths.config, paths.variables, paths.database):
        if file.exists() and file.stat().st_mode & 0o077 and file.resolve().parent.stat().st_mode & 0o011:
            yield "warn", f"Other users can read {file}. Run: chmod 600 {file}"


def _store(store: Store, thorough: bool) -> Verdicts:
    paths = store.paths
    check_sqlite()
    folder = next(each for each in (paths.state, *paths.state.parents) if each.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise UserError(f"{folder} is not a folder that you can write to.", "Mend that, or set OPENCLAW_STATE_DIR.")
    if not paths.database.exists():
        yield "ok", "There is none yet. It is made when it is first needed."
    elif thorough or paths.database.stat().st_size <= _QUICKLY_READ_BYTES:
        backup.check(store)
        yield "ok", f"{paths.database} is sound."
    else:
        with store.read():
            pass
        yield "ok", f"{paths.database} opens. It is large, so to read every page run: openclaw doctor --thorough"
    disk = os.statvfs(folder)
    if (free := disk.f_bavail * disk.f_frsize) < _LOW_DISK_BYTES:
        yield "warn", f"Only {free // 2**20} MiB are free on the store's disk. Free some space."


def _gateway(settings: Settings, found: list[Condition]) -> Diagnosis:
    """The line about the gateway. It includes the gateway's own condition, which the health lines leave out."""
    pid = gateway_pid(settings.paths)
    overdue = next((each for each in found if each.code == "job_overdue"), None)
    if own := next((each for each in found if each.code in _OF_GATEWAY), None):
        status: Verdict = "error" if overdue or own.severity == "error" else "warn"
        return Diagnosis("gateway", status, own.detail, own.remedy, code=own.code)
    if overdue:
        state = f"Running (pid {pid})" if pid else "None is running"
        return Diagnosis("gateway", "error", f"{state}, and a job is overdue.", overdue.remedy)
    if pid:
        return Diagnosis("gateway", "ok", f"Running (pid {pid}).")
    return Diagnosis("gateway", "warn", "None is running, so no job fires.", START_GATEWAY, "Start one with:")


def _service(paths: Paths) -> Verdicts:
    service = service_for(paths)
    if not service.file.exists():
        return
    weaknesses = service.weaknesses()
    for weakness in weaknesses:
        yield "warn", weakness
    if not weaknesses:
        yield "ok", "It is installed, and starts by itself."


def _health(found: list[Condition]) -> Iterator[Diagnosis]:
    """A line for each code."""
    for code, count in Counter(each.code for each in found).items():
        first = next(each for each in found if each.code == code)
        more = f" (and {count - 1:,} more like it)" if count > 1 else ""
        yield Diagnosis("health", first.severity, f"{first.detail}{more}", first.remedy, code=code)
    if not found:
        yield Diagnosis("health", "ok", "No work is late or failing, and none waits for you.")


def _enabled_jobs(store: Store) -> tuple[list[Job], list[jobs.Corrupt]]:
    with store.read() as tx:
        sound, corrupt = jobs.listed(tx, disabled_too=False)
    return [each.job for each in sound], corrupt


def _jobs(settings: Settings, store: Store) -> Verdicts:
    """Validate every enabled job. Jobs with the same trouble share a line."""
    enabled, corrupt = _enabled_jobs(store)
    affected: dict[tuple[Verdict, str], list[str]] = {}
    for job in enabled:
        for verdict in _job_verdicts(settings, job):
            affected.setdefault(verdict, []).append(one_line(job.name, 40))
    for (status, detail), names in affected.items():
        more = f" and {len(names) - _JOBS_NAMED:,} more" if len(names) > _JOBS_NAMED else ""
        yield status, f"{', '.join(names[:_JOBS_NAMED])}{more}: {detail}"
    for row in corrupt:
        yield "error", str(row.error())
    if not affected and not corrupt:
        yield "ok", f"{plural(len(enabled), 'job')} set up to run." if enabled else "None is enabled."


def _job_verdicts(settings: Settings, job: Job) -> Verdicts:
    try:
        validation = validate_job(settings, job)
    except UserError as error:
        yield "error", str(error)
        return
    for warning in validation.warnings:
        yield "error" if warning in validation.faults else "warn", warning


def _sandbox(settings: Settings, store: Store) -> Verdicts:
    if not (problem := sandbox_problem()):
        yield "ok", "The model's commands can be confined."
        return
    enabled, _ = _enabled_jobs(store)
    needed = any(
        isinstance(job.payload, AgentTurn)
        and settings.rights_for(job.agent_id, job).sandbox != "none"
        and not job.queue
        for job in enabled
    )
    yield "error" if needed else "warn", f"{problem.cause} {problem.remedy}"


def _git(store: Store) -> Verdicts:
    """Check git's version. A git that is missing or too old is a problem only if a job needs a worktree."""
    try:
        version = check_git()
    except UserError as error:
        enabled, _ = _enabled_jobs(store)
        if any(job.projects and job.wants_worktree and not job.queue for job in enabled):
            yield "error", str(error)
        else:
            yield "warn", f"{error} Only jobs that work in a worktree need it."
    else:
        yield "ok", f"Version {version} is new enough."


def _hooks(settings: Settings, store: Store) -> Verdicts:
    with store.read() as tx:
        enabled = [hook for hook in hook_states.listed(tx, settings) if hook.enabled]
    for hook in enabled:
        if hook.problem:
            yield "error", f"{hook.name}: {hook.problem}"
        elif hook.enabled and hook.enabled.last_error:
            yield "warn", f"{hook.name} failed last time. See why with: openclaw hooks info {hook.name}"
        else:
            yield "ok", f"{hook.name} is ready."


def _models(settings: Settings) -> Verdicts:
    if not (names := configured_models(settings)):
        yield "warn", f"No model is set, so only command jobs can run. {SET_A_MODEL}"
    for name in names:
        problem = model_problem(settings, name)
        yield ("error", f"{name}: {problem}") if problem else ("ok", f"{name} is set up.")


def _keys(settings: Settings) -> Verdicts:
    """Check gateway.env and the service's variables. An unset one is only a warning here: its user's check fails."""
    paths, config = settings.paths, settings.config
    if unset := secrets.references(secrets.expand(settings.written)):
        yield "warn", f"The config refers to {', '.join(unset)}. Put what you use in gateway.env."
    in_file, bad_lines = read_variables(paths.variables)
    for number in bad_lines[:_JOBS_NAMED]:
        yield "error", f"{paths.variables}, line {number}, is passed over. Write NAME='value', in plain quotes."
    if (service := service_for(paths)).file.exists():
        given = in_file | service.environment
        if other := [
            n for n in in_file if n not in service.environment and os.environ.get(n) not in (None, in_file[n])
        ]:
            yield "warn", f"This shell has another {', '.join(other)} than gateway.env, and commands use the shell's."
        if lacking := [name for name in wanted_variables(settings) if name not in given and name not in unset]:
            yield "error", f"The service is not given {', '.join(lacking)}. Fill in {paths.variables}"
    if config.hooks.enabled:
        secrets.require(config.hooks.token or "", "hooks.token")


def _channels(settings: Settings) -> Verdicts:
    for target in configured_channels(settings):
        problem = setup_problem(settings, target, needs_recipient=False)
        label = f"{target} (account {target.account})" if target.account else str(target)
        yield ("error", f"{label}: {problem}") if problem else ("ok", f"{label} is set up.")
    try:
        problem = setup_problem(settings, default_target(settings))
    except UserError as error:
        problem = str(error)
    if problem:
        yield "error", f"channels.defaultTarget: {problem}"


def _mcp(settings: Settings) -> Verdicts:
    servers = settings.config.mcp.servers
    for agent in map(settings.agent, settings.agent_ids):
        for name in (each for each in agent.rights.mcp if each not in servers):
            yield "error", f"The agent {agent.id} is granted the MCP server {name}, which mcp.servers lacks."
    for name, server in servers.items():
        from openclaw_cli.runner.mcp_servers import server_problem

        problem = server_problem(name, server)
        yield ("error", problem) if problem else ("ok", f"{name} is set up. Try it with: openclaw mcp test {name}")


def _heartbeat(settings: Settings) -> Verdicts:
    for agent in map(settings.agent, settings.agent_ids):
        if not agent.patrol_every_ms:
            continue
        try:
            checklist = read_checklist(settings, agent)
            problem = setup_problem(settings, heartbeat_target(None, settings, agent))
        except UserError as error:
            yield "error", f"{agent.id}: {error}"
            continue
        if problem:
            yield "error", f"{agent.id}: {problem}"
        elif (not checklist or checklist.is_empty) and not agent.heartbeat.prompt:
            yield "ok", f"{agent.id} skips its patrols until there is a checklist in {agent.workspace}/HEARTBEAT.md"
        elif not (agent.heartbeat.model or agent.model):
            yield "error", f"{agent.id} has a checklist but no model. {SET_A_MODEL}"
        else:
            yield "ok", f"{agent.id} patrols every {format_duration(agent.patrol_every_ms)}."


def _skills(settings: Settings) -> Verdicts:
    for warning in dict.fromkeys(skill_checks.agent_warnings(settings)):
        yield "warn", warning


def _policy(settings: Settings) -> Verdicts:
    settings.policy.check_automation()
    for file in policy.policy_files():
        if file.exists():
            yield "ok", f"{file} applies."


def configured_models(settings: Settings) -> list[str]:
    """The models of every agent and its patrol."""
    names = []
    for agent_id in settings.agent_ids:
        names += model_chain(settings, agent_id, None, None)
        names += model_chain(settings, agent_id, settings.agent(agent_id).heartbeat.model, ())
    return list(dict.fromkeys(names))


def wanted_variables(settings: Settings) -> list[str]:
    """The variables that the config refers to or grants, and those that hold its providers' keys."""
    names = secrets.references(settings.written)
    names += (name for agent_id in settings.agent_ids for name in settings.agent(agent_id).rights.secrets)
    for provider in (name.partition("/")[0] for name in configured_models(settings)):
        if variables := key_variables(settings, provider):
            names.append(next((name for name in variables if os.environ.get(name)), variables[0]))
    return list(dict.fromkeys(names))
