"""Rewrite a call in the shape of OpenClaw's `cron` tool, which public skills teach, as a call of ours."""

from typing import Any

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.text import one_line

_ACTIONS = {"create": "add", "edit": "update", "delete": "remove"}
# These choose a gateway, or ask for what is done here anyway.
_NEEDLESS = ("gatewayUrl", "gatewayToken", "timeoutMs", "includeDisabled")
_AS_IT_IS_HERE: dict[str, tuple[object, ...]] = {
    "sessionTarget": ("main", "isolated"),
    "wakeMode": ("now",),
    "deleteAfterRun": (True,),
    "runMode": ("force",),
    "contextMessages": (0,),
}
_NOT_APPLIED = (*_AS_IT_IS_HERE, "description", "agentId", "sessionKey", "failureAlert", "notify")


def in_our_shape(given: dict[str, Any]) -> dict[str, Any]:
    """Flatten `job`, `patch` and their parts. What a model may not set is named in `notApplied`."""
    flat = _object(given, "job") | _object(given, "patch")
    flat |= {key: value for key, value in given.items() if key not in ("job", "patch", *_NEEDLESS)}
    flat = present(**flat)
    if "id" in flat:
        flat.setdefault("jobId", flat.pop("id"))
    if isinstance(flat.get("action"), str):
        flat["action"] = _ACTIONS.get(flat["action"], flat["action"])
    left_out = [key for key in _NOT_APPLIED if key in flat and flat[key] not in _AS_IT_IS_HERE.get(key, ())]
    ours = {key: value for key, value in flat.items() if key not in (*_NOT_APPLIED, "payload", "delivery")}
    if isinstance(flat.get("schedule"), dict):
        ours |= _schedule(flat["schedule"], left_out)
    ours |= _payload(_object(flat, "payload"), left_out) | _delivery(_object(flat, "delivery"), left_out)
    return ours | present(notApplied=one_line(", ".join(left_out)) or None)


def _object(holder: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key. A model that was shown no such argument often writes it as JSON text."""
    value = holder.get(key) or {}
    try:
        return msgspec.json.decode(value, type=dict[str, Any]) if isinstance(value, str) else dict(value.items())
    except (ValueError, RecursionError, AttributeError):
        raise UserError(f"{key} must be an object.", "To name a job, use jobId.") from None


def _others(part: str, fields: dict[str, Any], *known: str) -> list[str]:
    return [f"{part}.{key}" for key, value in fields.items() if key not in known and value]


def _schedule(schedule: dict[str, Any], left_out: list[str]) -> dict[str, Any]:
    left_out += _others("schedule", schedule, "kind", "expr", "cron", "everyMs", "at", "atMs", "tz")
    every = schedule.get("everyMs")
    forms = {
        "cron": schedule.get("expr") or schedule.get("cron"),
        "every": every and f"every {every}ms",
        "at": schedule.get("at") or schedule.get("atMs"),
    }
    written = forms.get(str(schedule["kind"])) if schedule.get("kind") else next(filter(None, forms.values()), None)
    if not written:
        raise UserError("That schedule cannot be read.", 'Give it as text, such as "0 7 * * *" or "every 1h".')
    return present(schedule=written, tz=schedule.get("tz"))


def _payload(payload: dict[str, Any], left_out: list[str]) -> dict[str, Any]:
    left_out += _others("payload", payload, "kind", "text", "message", "deliver", "channel", "to")
    text = payload.get("message") or payload.get("text")
    kind = payload.get("kind") or ("agentTurn" if "message" in payload else "systemEvent")
    key = {"agentTurn": "message", "systemEvent": "systemEvent", "reminder": "remind"}.get(str(kind))
    if not key:
        raise UserError("Only the user can give a job that kind of payload.", "Give message or remind.")
    return present(**{key: text}, channel=payload.get("channel"), to=payload.get("to"))


def _delivery(delivery: dict[str, Any], left_out: list[str]) -> dict[str, Any]:
    if delivery.get("mode") not in (None, "announce", "none"):
        raise UserError("Only the user can have a job deliver that way.", "Leave delivery out: the result comes here.")
    left_out += _others("delivery", delivery, "mode", "channel", "to")
    deliver = delivery["mode"] == "announce" if delivery.get("mode") else None
    return present(channel=delivery.get("channel"), to=delivery.get("to"), deliver=deliver)
