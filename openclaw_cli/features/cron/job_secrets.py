"""Keep a job's secrets out of an exported file, and in the job when a mask or an unset variable comes back."""

import os
import re
import shlex
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from openclaw_cli.config import secrets
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command, FailureAlert, Job, OnExitSchedule, StreamSchedule, shell, shell_line
from openclaw_cli.core.masking import MASK, known, mask, spellings, unmasked
from openclaw_cli.core.sources import command_of, form_of
from openclaw_cli.core.targets import mask_url
from openclaw_cli.core.variables import escaped, filled, names_in

_LINES = ("when", "until", "setup", "verify")
# With :? the shell refuses to run the line while the variable is unset.
_IN_A_LINE = r"\$\{(\w+):\?\}"
_MASKED_VALUE = r"""(^|[=:]|Bearer |password |token )['"]?\*\*\*(['"@ &;]|$)"""


class Exporter:
    """Puts a variable in the place of each secret. Two different values never share a name."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}

    def without_secrets(self, job: Job) -> Job:
        stem = "_".join(re.findall(r"[A-Z0-9]+", mask(job.name).upper()))[:40]
        stem = stem if stem[:1].isalpha() else f"JOB_{stem}".rstrip("_")
        job = _with_addresses(job, lambda kind, _, url: self._address(f"{stem}_{kind}", url, kind == "SOURCE"))
        job = _with_lines(job, lambda _, line: self._line(f"{stem}_SECRET", line))
        env = _templates(job)
        held = {
            name: self._reference(name, filled(value, {}, name))
            for name, value in env.items()
            if not names_in(value) and secrets.holds_secret(name, value)
        }
        return _with_env(job, env | held) if held else job

    def _name(self, wanted: str, value: str) -> str:
        name = wanted = re.sub(r"\W|^(?=\d)", "_", wanted, flags=re.ASCII)
        number = 1
        while self.values.get(name, value) != value or os.environ.get(name, value) != value:
            number += 1
            name = f"{wanted}_{number}"
        self.values[name] = value
        return name

    def _reference(self, wanted: str, value: str) -> str:
        return f"${{{self._name(wanted, value)}}}"

    def _address(self, wanted: str, url: str, may_be_public: bool) -> str:
        if may_be_public and mask(url) == url and not any(secrets.in_sources([url])):
            return url
        bare = url.removeprefix("webhook:")
        return self._reference(wanted, bare) if "://" in bare and not names_in(bare) else url

    def _line(self, wanted: str, line: str) -> str:
        held = sorted({*secrets.in_line(line), *(each for each in known() if each in line)}, key=len, reverse=True)

        def expansion(found: re.Match[str]) -> str:
            variable = f"${{{self._name(wanted, found[0])}:?}}"
            return {"'": f"'\"{variable}\"'", '"': variable, "": f'"{variable}"'}[_open_quote(line[: found.start()])]

        return re.sub("|".join(map(re.escape, held)), expansion, line) if held else line


def _open_quote(start: str) -> str:
    """The quote that is open at the end of this start of a shell line, if any."""
    return re.sub(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(['"]).*|[^'"\\]+""", r"\1", start, flags=re.DOTALL).strip("\\")


def with_working_values(old: Job, new: Job) -> tuple[Job, list[str]]:
    """Keep each value of `old` that `new` replaces with a variable that is not set. Also returns those variables."""
    unset: list[str] = []

    def chosen(template: str, stored: str | None) -> str:
        missing = _unset(names_in(template))
        if not missing or not stored or _unset(names_in(stored)) or stored == escaped(template):
            return template
        unset.extend(missing)
        return stored

    addresses = _collected(_with_addresses, old)
    new = _with_addresses(new, lambda kind, index, url: chosen(url, addresses.get((kind, index))))
    env = {name: chosen(value, _templates(old).get(name)) for name, value in _templates(new).items()}
    new = _with_env(new, env) if env != _templates(new) else new
    lines, exported = _collected(_with_lines, old), _collected(_with_lines, Exporter().without_secrets(old))

    def chosen_line(place: str, line: str) -> str:
        stored = lines.get((place,), "")
        missing = [name for name in _unset(re.findall(_IN_A_LINE, line)) if name not in stored and name not in env]
        if not missing or exported.get((place,), "") == stored:
            return line
        if re.sub(_IN_A_LINE, "", line) != re.sub(_IN_A_LINE, "", exported[place,]):
            raise UserError(
                f"{place}: ${missing[0]} is not set, and would replace a secret of the stored job.",
                "Put it in gateway.env. See its value with: openclaw cron export --show-secrets",
            )
        unset.extend(missing)
        return stored

    return _with_lines(new, chosen_line, old), list(dict.fromkeys(unset))


def without_masks(old: Job, new: Job) -> Job:
    """Put back the secrets of `old` wherever `new` has the masks that were shown for them."""
    held = spellings([*known(), *secrets.in_job(old)])

    def restored(value: Any, stored: Any) -> Any:
        if isinstance(value, dict) and isinstance(stored, dict):
            return {key: restored(each, stored.get(key)) for key, each in value.items()}
        if isinstance(value, list | tuple) and isinstance(stored, list | tuple):
            return [restored(each, stored[at] if at < len(stored) else None) for at, each in enumerate(value)]
        if not (isinstance(value, str) and isinstance(stored, str) and MASK in value):
            return value
        url = stored.removeprefix("webhook:")
        if value.removeprefix("webhook:") in (url, mask_url(url), mask(mask_url(url), held)):
            return stored
        is_masked_address = url.startswith(("http://", "https://")) and " " not in url
        whole = None if is_masked_address else unmasked(value, stored, held)
        if whole is None:
            raise UserError(
                f"{MASK} only stands for a secret of the job, and would replace it.", "Give the value itself."
            )
        return whole

    return msgspec.convert(restored(msgspec.to_builtins(new), msgspec.to_builtins(old)), Job)


def checked_for_masks(job: Job) -> Job:
    """Refuse a job that was copied from a listing, and has a mask where a secret belongs."""
    if MASK not in repr(job):
        return job
    remedy = "Move it with cron export and cron apply."
    if any("://" in each and MASK in each for each in _collected(_with_addresses, job).values()):
        raise UserError("A URL of it is masked, as listings here print it.", remedy)
    words = (*job.payload.argv, *(job.payload.env or {}).values()) if isinstance(job.payload, Command) else ()
    if any(re.search(_MASKED_VALUE, each) for each in (*words, *_collected(_with_lines, job).values())):
        raise UserError("A secret of it is masked, as listings here print it.", remedy)
    return job


def _unset(names: list[str]) -> list[str]:
    return [name for name in names if not os.environ.get(name)]


def _templates(job: Job) -> dict[str, str]:
    """A command's variables as a job file has them."""
    if not isinstance(job.payload, Command):
        return {}
    return {name: value if job.payload.fill_env else escaped(value) for name, value in (job.payload.env or {}).items()}


def _with_env(job: Job, templates: dict[str, str]) -> Job:
    assert isinstance(job.payload, Command)
    fills = bool(names_in(*templates.values()))
    env = templates if fills else {name: filled(value, {}, name) for name, value in templates.items()}
    return replace(job, payload=replace(job.payload, env=env, fill_env=fills))


def _with_addresses(job: Job, change: Callable[[str, int, str], str]) -> Job:
    """Change each address of a job. `change` is given its kind, its number within that kind, and the address."""
    delivery, alert = job.delivery, job.failure_alert
    if delivery and delivery.to:
        delivery = replace(delivery, to=change("WEBHOOK", 0, delivery.to))
    if isinstance(alert, FailureAlert) and alert.to:
        alert = replace(alert, to=change("ALERT_WEBHOOK", 0, alert.to))
    further = tuple(change("WEBHOOK", number, url) for number, url in enumerate(job.deliver_to, 1))
    ping = job.ping and change("PING", 0, job.ping)
    sources = tuple(
        change("SOURCE", at, each) if form_of(each) == "address" else each for at, each in enumerate(job.sources)
    )
    return replace(job, delivery=delivery, failure_alert=alert, deliver_to=further, ping=ping, sources=sources)


def _with_lines(job: Job, change: Callable[[str, str], str], old: Job | None = None) -> Job:
    """Change each command of a job, as a shell line. One that comes out as it is in `old` gets that job's arguments."""

    def changed(place: str, argv: tuple[str, ...], earlier: object) -> tuple[str, ...]:
        line = change(place, _as_line(argv))
        if line == _as_line(argv):
            return argv
        return earlier if isinstance(earlier, tuple) and line == _as_line(earlier) else shell(line)

    payload, schedule = job.payload, job.schedule
    if isinstance(payload, Command):
        payload = replace(payload, argv=changed("command", payload.argv, old and getattr(old.payload, "argv", None)))
    if isinstance(schedule, OnExitSchedule):
        schedule = replace(schedule, command=change("onExit", schedule.command))
    elif isinstance(schedule, StreamSchedule):
        earlier = old and getattr(old.schedule, "command", None)
        schedule = replace(schedule, command=changed("streamCommand", schedule.command, earlier))
    lines = {name: change(name, line) for name in _LINES if (line := getattr(job, name))}
    sources = tuple(
        each.replace(line, change(f"source {at}", line)) if (line := command_of(each)) else each
        for at, each in enumerate(job.sources, 1)
    )
    return replace(job, payload=payload, schedule=schedule, sources=sources, **lines)


def _as_line(argv: tuple[str, ...]) -> str:
    line = shell_line(argv)
    return f"exec {shlex.join(argv)}" if line is None else line


def _collected(walk: Callable[[Job, Callable[..., str]], Job], job: Job) -> dict[tuple[Any, ...], str]:
    """The texts that `walk` visits in a job, by their place."""
    found = {}

    def note(*place_and_text: Any) -> str:
        found[place_and_text[:-1]] = text = str(place_and_text[-1])
        return text

    walk(job, note)
    return found
