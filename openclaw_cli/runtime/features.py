"""The one table of features. The core reaches a feature only through it, and loads each part when it is needed."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.jobs import FlowFile, Job, SystemEvent
from openclaw_cli.core.lazy import Lazy
from openclaw_cli.core.sleeps import Sleep, time_awake
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import scalar

if TYPE_CHECKING:
    from openclaw_cli.core.conditions import Condition
    from openclaw_cli.core.runs import Outcome, RunSpec
    from openclaw_cli.runtime.runtime import Duty, Runtime

# A lasting gateway, `gateway run --once`, or a command that runs its own request.
Process = Literal["gateway", "once", "command"]
_LASTING: tuple[Process, ...] = ("gateway",)
_GATEWAYS: tuple[Process, ...] = ("gateway", "once")
_ALL: tuple[Process, ...] = ("gateway", "once", "command")


class Look(msgspec.Struct, frozen=True):
    """What a feature is given to work out its conditions."""

    tx: Tx
    settings: Settings
    gateway_up: bool
    now: int
    job_id: str | None = None  # the one job that is asked about, if any
    sleeps: Sequence[Sleep] = ()

    def waited(self, since: int) -> int:
        """How long the machine has been awake since then."""
        return time_awake(self.sleeps, since, self.now)


class PayloadWarnings(msgspec.Struct, frozen=True):
    faults: list[str]  # what will keep a run from working
    others: list[str]


class StorePayload(msgspec.Struct, frozen=True):
    """A kind of payload whose work needs the store, so that the runner hands it back."""

    carry_out: Lazy[Callable[[Runtime, RunSpec, Callable[[str], None]], Awaitable[Outcome]]]  # given the run's log
    check: Lazy[Callable[[Settings, Job], PayloadWarnings]] | None = None  # for a job that is being saved


class Feature(msgspec.Struct, frozen=True):
    name: str  # its folder in `features/`
    plugin: bool = False  # its `plugin.py` has a `PLUGIN`, which takes part in the life of tasks
    conditions: Callable[[Look], object] | None = None  # whether to load its `conditions.py` and ask that
    duties: Mapping[str, tuple[Process, ...]] = {}  # each as "module:Class", with the processes that host it
    payloads: Mapping[type, StorePayload] = {}


def _always(look: Look) -> bool:
    return True


def _if_any(*rows: str) -> Callable[[Look], bool]:
    """For a feature whose conditions are all about these rows, each given as a table and a filter."""
    return lambda look: any(scalar(look.tx, f"SELECT 1 FROM {each} LIMIT 1") for each in rows)


# A feature may import those before it, and none after it. `make lint` checks that.
FEATURES = (
    Feature("sources", plugin=True),
    Feature("heartbeat", plugin=True, conditions=_always, duties={"patroller:Patroller": _GATEWAYS}),
    Feature(
        "cron",
        plugin=True,
        conditions=_always,
        duties={"scheduler:Scheduler": _GATEWAYS, "batch_finisher:BatchFinisher": _GATEWAYS},
        payloads={SystemEvent: StorePayload(Lazy("features.cron.system_events:raise_event"))},
    ),
    Feature("triggers", conditions=_if_any("jobs WHERE watching", "chain_links"), duties={"watcher:Watcher": _LASTING}),
    Feature(
        "flows",
        plugin=True,
        conditions=_if_any("flows WHERE ended_at IS NULL"),
        payloads={
            FlowFile: StorePayload(
                Lazy("features.flows.job_payload:start_for_job"), Lazy("features.flows.validate:job_warnings")
            )
        },
    ),
    Feature("chores", plugin=True, duties={"sweeper:WorktreeSweeper": _ALL}),
    Feature("hooks", plugin=True, conditions=_if_any("hooks"), duties={"caller:HookRunner": _ALL}),
    Feature("trials"),
    Feature("triage"),
    Feature(
        "health",
        duties={
            "sweeper:Sweeper": _GATEWAYS,
            "sweeper:FileSweeper": _GATEWAYS,
            "pinger:Pinger": _GATEWAYS,
            "announcer:Announcer": _ALL,
            "store_alarm:StoreAlarm": _LASTING,
        },
    ),
    Feature(
        "chat",
        plugin=True,
        conditions=lambda look: look.settings.config.channels.any_listens,
        duties={"switch:ChatSwitch": _LASTING},
    ),
    Feature("importing"),
    Feature("setup"),
)
PAYLOADS = {kind: payload for feature in FEATURES for kind, payload in feature.payloads.items()}


def duties_of(process: Process) -> list[type[Duty]]:
    """Import the duties that this kind of process hosts."""
    hosted = ((each.name, duty) for each in FEATURES for duty, hosts in each.duties.items() if process in hosts)
    return [Lazy["type[Duty]"](f"features.{name}.{duty}").get() for name, duty in hosted]


def conditions_of_features(look: Look) -> Iterable[Condition]:
    for feature in FEATURES:
        if feature.conditions and feature.conditions(look):
            find: Lazy[Callable[[Look], Iterable[Condition]]] = Lazy(f"features.{feature.name}.conditions:conditions")
            yield from find.get()(look)
