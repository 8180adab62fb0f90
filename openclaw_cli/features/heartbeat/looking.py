"""A patrol whose checks have sources: they are read first, and the model is called only for what is left to judge."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from openclaw_cli.core.runs import Input, Outcome, RunSpec, Stages
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.features.heartbeat import patrol
from openclaw_cli.features.heartbeat.checklist import PeriodicCheck
from openclaw_cli.features.heartbeat.patrol import Patrol
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.ledger.run_host import StoreHost
from openclaw_cli.runner.execute import execute
from openclaw_cli.runner.run import Run
from openclaw_cli.runtime.runtime import Runtime


class Lookout:
    """`asked` is the patrol as it turned out: with the checks that its model was given, and what they saw."""

    def __init__(self, runtime: Runtime, asked: Patrol) -> None:
        self._runtime = runtime
        self.asked = asked

    async def read_and_judge(self, host: StoreHost) -> Outcome:
        settings, checks = self._runtime.settings, self.asked.checks
        spec = settings.with_rights(self.asked.spec)
        looks = {}
        for check in (each for each in checks if each.reading):
            look = looks[check.name] = await self._look(host, spec, check)
            if look.status != "succeeded" and look.reason not in ("unchanged", "source"):
                return look
        self.asked = _narrowed(self.asked, looks)
        failures = [look for look in looks.values() if look.reason == "source"]
        if not (self.asked.checks or self.asked.events):
            return _all_of(failures) if failures else Outcome("skipped", reason="unchanged")
        # One source that is down must not hold up the other checks. Its own check stays due.
        warnings = [RunWarning("source_failed", each.error or "") for each in failures]
        warnings += (warning for look in looks.values() for warning in look.warnings)
        data = "\n".join(f"For the check {name}:\n{look.summary}" for name, look in looks.items() if look.summary)
        turn = patrol.turn_for(settings.agent(spec.agent_id), self.asked)
        given = Input(data or None, warnings=tuple(warnings))
        return await execute(replace(spec, payload=turn, input=given), settings, host, self._runtime.owner)

    async def _look(self, host: StoreHost, spec: RunSpec, check: PeriodicCheck) -> Outcome:
        """Read a check's sources. A success has their text as its summary."""
        runtime = self._runtime
        before = runtime.read(lambda tx: seen.get(tx, patrol.reader_of(spec.agent_id, check)))
        spec = replace(spec, stages=Stages(reading=check.reading), input=Input(seen=before))
        return await execute(spec, runtime.settings, host, runtime.owner, _hand_back)


def _narrowed(asked: Patrol, looks: Mapping[str, Outcome]) -> Patrol:
    """The patrol without the checks whose sources are unchanged or could not be read."""
    checks = asked.checks
    live = [each for each in checks if not each.reading or looks[each.name].status == "succeeded"]
    return replace(
        asked,
        checks=live,
        unchanged=[each for each in checks if each.reading and looks[each.name].reason == "unchanged"],
        seen={name: look.seen for name, look in looks.items() if look.seen is not None},
    )


async def _hand_back(run: Run) -> Outcome:
    return Outcome("succeeded", run.spec.input.data or "")


def _all_of(failures: Sequence[Outcome]) -> Outcome:
    error = "\n".join(each.error or "" for each in failures)
    return replace(failures[0], error=error, fault=" ".join(each.fault or "" for each in failures))
