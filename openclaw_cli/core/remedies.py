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
    return (_chat_command(remedy) if front_end == "chat" else None) or _terminal_command(remedy)


def _terminal_command(remedy: Remedy) -> str:
    match remedy:
        case AskWhy(job_id):
            return f"openclaw cron why {short_id(job_id)}"
        case RunJob(job_id):
            return f"openclaw cron run {short_id(job_id)}"
        case ResumeJob(job_id):
            return f"openclaw cron {'resume' if remedy.is_paused else 'enable'} {short_id(job_id)}"
        case RetryTask(task_id):
            return f"openclaw tasks retry {short_id(task_id)}"
        case Approve(item_id):
            return f"openclaw inbox approve {short_id(item_id)}"
        case Reject(item_id):
            return f"openclaw inbox reject {short_id(item_id)}"
        case ListJobs():
            return "openclaw cron list --all"
        case ListApprovals():
            return "openclaw inbox list --kind approval"
        case RunCommand(line):
            return line
        case _:
            assert_never(remedy)


def _chat_command(remedy: Remedy) -> str | None:
    """The chat's own command for a remedy, if it has one."""
    match remedy:
        case AskWhy(job_id, name):
            return f"/why {_typeable(name) or short_id(job_id)}"
        case RunJob(job_id, name):
            return f"/run {_typeable(name) or short_id(job_id)}"
        case ResumeJob(job_id, name):
            return f"/resume {_typeable(name) or short_id(job_id)}"
        case Approve(item_id):
            return f"/approve {short_id(item_id)}"
        case Reject(item_id):
            return f"/reject {short_id(item_id)}"
        case ListJobs():
            return "/jobs"
        case ListApprovals():
            return "/approve"
    return None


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


def advise(advice: Words, remedy: Remedy | None) -> str:
    """`advice_words` in English, for a terminal or a stored error."""
    return str(advice_words(advice, remedy))


class RemediableError(UserError):
    """An error whose remedy a chat words differently from a terminal."""

    def __init__(self, cause: Words, advice: Words, remedy: Remedy) -> None:
        super().__init__(cause, advice_words(advice, remedy))
        self._advice = advice
        self._remedy = remedy

    def worded_for(self, front_end: FrontEnd) -> Words:
        return sentences(self.words[0], advice_words(self._advice, self._remedy, front_end))
