"""Add or change one job that a script gives in OpenClaw's JSON, as `gateway call cron.add` and `cron.update` do."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.job_patch import NOTHING, JobPatch
from openclaw_cli.core.jobs import Job
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.intake import Intake, Notes
from openclaw_cli.features.cron.job_build import redeclared
from openclaw_cli.features.cron.job_export import job_options
from openclaw_cli.features.cron.job_secrets import checked_for_masks
from openclaw_cli.features.importing.loose_json import Fields, keys_of
from openclaw_cli.features.importing.openclaw_jobs import read_job
from openclaw_cli.store.database import Store

_NOT_SET_BY_A_CALL = {"id", "createdAtMs", "updatedAtMs", "managedBy"}


def add(store: Store, settings: Settings, written: Fields, now: int) -> edit.Saved:
    _check_keys(written)
    notes: Notes = []
    job = checked_for_masks(read_job(written, "The job", Intake(now), notes))
    options = asdict(replace(job_options(job), id=None))
    # What the script leaves out gets the default of `cron add`, where an import would leave it unset.
    options |= {name: None for name in ("stagger", "delete_after_run") if options[name] == NOTHING}
    return _with_notes(edit.add(store, settings, JobPatch(**options), now), notes)


def update(store: Store, settings: Settings, reference: str, patch: Fields, now: int) -> edit.Saved:
    """Merge the patch into the job. A null removes a key, and a schedule is replaced whole."""
    _check_keys(patch)
    notes: Notes = []

    def patched(old: Job) -> Job:
        stored = msgspec.json.decode(msgspec.json.encode(old))
        merged = stored | {key: _merged(key, stored.get(key), value) for key, value in patch.items()}
        if "schedule" in patch:
            merged["createdAtMs"] = now  # a new interval counts from here
        new = read_job(merged, "The job", Intake(now), notes)
        # Reading may tidy a part, and one that the patch does not name must stay just as it is.
        named = {field.name for field in msgspec.structs.fields(Job) if field.encode_name in patch}
        new = replace(old, updated_at_ms=now, **{name: getattr(new, name) for name in named})
        if new.is_one_shot != old.is_one_shot and "deleteAfterRun" not in patch:
            new = replace(new, delete_after_run=new.is_one_shot or None)
        return checked_for_masks(redeclared(old, new))

    return _with_notes(edit.rewrite(store, settings, reference, patched, now), notes)


def _merged(key: str, old: Any, new: Any) -> Any:
    if key == "schedule" or not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    is_same_kind = new.get("kind", old.get("kind")) == old.get("kind")
    is_same_way = (old.get("mode") == "webhook") == (new.get("mode", old.get("mode")) == "webhook")
    kept = {name: value for name, value in old.items() if name != "followLast" or "channel" not in new}
    return kept | new if is_same_kind and is_same_way else new


def _check_keys(written: Fields) -> None:
    known = keys_of(Job) - _NOT_SET_BY_A_CALL
    for key in sorted(written.keys() - known - {"trigger"}):  # the reader says what to use in place of a trigger
        raise UserError(f"A call cannot set {key!r} in a job.", did_you_mean(key, known) or "Leave it out.")


def _with_notes(saved: edit.Saved, notes: Notes) -> edit.Saved:
    told = (f"{saved.new.job.name}: {note}" for note in dict.fromkeys(notes))
    return replace(saved, warnings=(*told, *saved.warnings))
