"""Find the job that an earlier import made of one that has no id, and has changed in its source since.

Such a job's id is made from its content, so only a likeness ties the two together.
"""

from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher

from openclaw_cli.core.jobs import Job
from openclaw_cli.core.schedule.words import as_typed
from openclaw_cli.features.cron.intake import is_made_id
from openclaw_cli.features.cron.job_text import payload_text

_MOST_COMPARED = 10
_COMPARED_CHARS = 300
_ALIKE = 0.6


class EarlierVersions:
    """The enabled jobs that were imported with no id, and that the source no longer has as they were."""

    def __init__(self, enabled: Iterable[Job], in_source: Iterable[Job]) -> None:
        ids = {job.id for job in in_source}
        self._by_text: dict[str, Job] = {}
        self._by_name: dict[str, Job] = {}
        self._by_schedule: dict[str, list[Job]] = defaultdict(list)
        for job in enabled:
            if is_made_id(job.id) and job.id not in ids:
                self._by_text[payload_text(job.payload)] = self._by_name[job.name] = job
                self._by_schedule[as_typed(job.schedule)].append(job)

    def of(self, job: Job) -> Job | None:
        """One with the same work or name, or with the same schedule and much the same work."""
        text = payload_text(job.payload)
        same_time = self._by_schedule.get(as_typed(job.schedule), [])[:_MOST_COMPARED]
        alike = (each for each in same_time if _are_alike(text, payload_text(each.payload)))
        return self._by_text.get(text) or self._by_name.get(job.name) or next(alike, None)


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:_COMPARED_CHARS], other[:_COMPARED_CHARS], autojunk=False).ratio() >= _ALIKE
