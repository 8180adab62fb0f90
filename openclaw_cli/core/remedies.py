"""What a person can do about a trouble. It is a value, so that each front end can word it in its own way."""

from typing import Literal, assert_never

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Words, say, sentences
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import one_line, short_id

# "chat" is one that listens. A chat that cannot answer, a webhook and the inbox are shown the terminal's commands.
FrontEnd = Literal["terminal", "chat"]

_LONGEST_NAME = 40


class _Remedy(Record, frozen=True, tag_field="kind"):
    pass


class AskWhy(_Remedy, frozen=True, tag="why"):
    job_id: str
    job_name: str = ""


class RunJob(_Remedy, frozen=True, tag="run"):
    job_id: str
    job_name: str = ""


class ResumeJob(_Remedy, frozen=True, tag="resume"):
    job_id: str
    job_name: str = ""
    is_paused: bool = False  # and not disabled


class RetryTask(_Remedy, frozen=True, tag="retry"):
    task_id: str


class Approve(_Remedy, frozen=True, tag="approve"):
    item_id: str


class Reject(_Remedy, frozen=True, tag="reject"):
    item_id: str


class ListJobs(_Remedy, frozen=True, tag="jobs"):
    pass


class ListApprovals(_Remedy, frozen=True, tag="approvals"):
    pass


class RunCommand(_Remedy, frozen=True, tag="command"):
    """A command line that only a terminal can run."""

    line: str


Remedy = AskWhy | RunJob | ResumeJob | RetryTask | Approve | Reject | ListJobs | ListApprovals | RunCommand


def openclaw(arguments: str) -> RunCommand:
    return RunCommand(f"openclaw {arguments}")


START_GATEWAY = openclaw("gateway run")
MAINTAIN = openclaw("tasks maintenance --apply")
READ_LOGS = openclaw("logs")


def command_for(remedy: Remedy, front_end: FrontEnd = "terminal") -> str:
    """What to type in that front end."""
    in_chat = front_end == "chat"
    match remedy:
        case AskWhy(job_id, name):
            return f"/why {_typeable(name) or short_id(job_id)}" if in_chat else f"openclaw cron why {short_id(job_id)}"
        case RunJob(job_id, name):
            return f"/run {_typeable(name) or short_id(job_id)}" if in_chat else f"openclaw cron run {short_id(job_id)}"
        case ResumeJob(job_id, is_paused=True) if not in_chat:
            return f"openclaw cron resume {short_id(job_id)}"
        case ResumeJob(job_id, name):
            shown = short_id(job_id)
            return f"/resume {_typeable(name) or shown}" if in_chat else f"openclaw cron enable {shown}"
        case RetryTask(task_id):
            return f"openclaw tasks retry {short_id(task_id)}"
        case Approve(item_id):
            return f"{'/' if in_chat else 'openclaw inbox '}approve {short_id(item_id)}"
        case Reject(item_id):
            return f"{'/' if in_chat else 'openclaw inbox '}reject {short_id(item_id)}"
        case ListJobs():
            return "/jobs" if in_chat else "openclaw cron list --all"
        case ListApprovals():
            return "/approve" if in_chat else "openclaw inbox list --kind approval"
        case RunCommand(line):
            return line
        case _:
            assert_never(remedy)


def _typeable(name: str) -> str | None:
    """The name, if a chat command would read it back unchanged. That trims quotes and runs of spaces."""
    is_plain = name == one_line(name, _LONGEST_NAME) and name[:1].isalnum() and name[-1:].isalnum()
    return name if is_plain else None


def advice_words(advice: Words, remedy: Remedy | None, front_end: FrontEnd = "terminal") -> Words:
    """The advice, followed by the remedy's command. Empty when there is neither."""
    if remedy is None:
        return advice
    command = command_for(remedy, front_end)
    return sentences(advice or (say("Run:") if command == command_for(remedy) else say("Send:")), command)


def advise(advice: Words, remedy: Remedy | None, front_end: FrontEnd = "terminal") -> str:
    return str(advice_words(advice, remedy, front_end))


class RemediableError(UserError):
    """An error whose remedy a chat words differently from a terminal."""

    def __init__(self, cause: Words, advice: Words, remedy: Remedy) -> None:
        super().__init__(cause, advice_words(advice, remedy))
        self._advice = advice
        self._remedy = remedy

    def worded_for(self, front_end: FrontEnd) -> Words:
        return sentences(self.words[0], advice_words(self._advice, self._remedy, front_end))
