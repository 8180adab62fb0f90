"""The audit: the conditions that mean stuck, lost or undelivered work, in OpenClaw's JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition, FlowCode, OutcomeCode, TaskCode
from openclaw_cli.core.record import present
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.store.database import Tx

TASK_CODES: tuple[str, ...] = get_args(TaskCode)
FLOW_CODES: tuple[str, ...] = get_args(FlowCode)


def findings_among(found: Iterable[Condition]) -> list[Condition]:
    return [each for each in found if each.code not in get_args(OutcomeCode)]


def audit(tx: Tx, settings: Settings, now: int) -> list[Condition]:
    return findings_among(conditions(tx, settings, now))


def finding_json(found: Condition, now: int) -> dict[str, Any]:
    return present(
        kind=found.topic, severity=found.severity, code=found.code, detail=str(found.detail), remedy=found.fix,
        ageMs=now - found.since, status=found.status, taskId=found.task_id, jobId=found.job_id, flowId=found.flow_id,
        deliveryId=found.delivery_id,
    )  # fmt: skip


def summary(findings: Sequence[Condition]) -> dict[str, Any]:
    """Count the findings as OpenClaw does, with flows apart."""

    def counted(some: list[Condition], codes: Sequence[str]) -> dict[str, Any]:
        errors, by_code = sum(each.severity == "error" for each in some), Counter[str](each.code for each in some)
        return {
            "total": len(some),
            "warnings": len(some) - errors,
            "errors": errors,
            "byCode": {code: by_code[code] for code in codes},
        }

    own = counted([each for each in findings if each.topic != "task_flow"], TASK_CODES)
    of_flows = counted([each for each in findings if each.topic == "task_flow"], FLOW_CODES)
    combined = {key: own[key] + of_flows[key] for key in ("total", "errors", "warnings")}
    return {**own, "taskFlows": of_flows, "combined": combined}
