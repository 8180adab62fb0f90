"""What a run's error or warning comes to, for a chat in another language. They are stored in English, with a code."""

from collections.abc import Sequence
from typing import Protocol

from openclaw_cli.core.phrases import Gist, Words, join, lines, paragraphs, say


class _Warning(Protocol):
    """A `RunWarning`, whose module imports this one."""

    @property
    def code(self) -> str: ...

    @property
    def message(self) -> str: ...


# These say all that the English does.
_WHOLE_ERRORS: dict[str | None, Words] = {
    "timeout": say("It took longer than its time limit, and was stopped."),
    "no-model": say("No model is set. Set one on the server with: openclaw setup"),
    "max-steps": say("The model used all the steps that one turn may take, and had not finished."),
    "shutdown": say("The gateway was stopped while it ran."),
    "lost": say("The process that ran it has died."),
    "cancelled": say("It was cancelled."),
}
# These lead up to the error, which quotes a program, a service or a model.
_ERRORS: dict[str | None, Words] = {
    "auth": say("The model's provider refuses the key."),
    "quota": say("The model's account is out of credit."),
    "rate_limit": say("The model's provider is limiting requests."),
    "overloaded": say("The model's provider is overloaded."),
    "server_error": say("The model's provider has a fault."),
    "network": say("The model's provider cannot be reached."),
    "stalled": say("The model stopped answering."),
    "empty": say("The model's answer was empty."),
    "malformed": say("The model's answer could not be read."),
    "bad_request": say("The model's provider refused the request."),
    "context_overflow": say("The conversation is too long for the model."),
    "budget": say("The budget is spent."),
    "policy": say("The administrator's policy forbids it."),
    "setup": say("Getting it ready failed."),
    "gate": say("Its --when or --until command failed."),
    "blocked": say("The model's tools were refused or failed."),
    "declared": say("The model says that it could not do it."),
    "unverified": say("The result did not pass its check."),
    "source": say("A source could not be read."),
    "flow": say("A step of the flow failed."),
}

_WHOLE_WARNINGS: dict[str, Words] = {
    "reply_cut": say("The model's reply was cut short."),
    "prompt_cut": say("The model could not be given everything, as there was too much."),
    "output_cut": say("The output was over its limit, so part of it is left out."),
    "budget_uncounted": say("The cost of this model is not known, so the budget cannot count it."),
    "session_lost": say("Part of the earlier conversation may be lost."),
    "notes_not_saved": say("The job's notes were not saved, so the next run may repeat this one."),
    "promise_only": say("The model only said that it would do the work, and nothing more will follow."),
    "background_ended": say("What the command left running was ended. To keep it, use --keep-background."),
}
_WARNINGS: dict[str, Words] = {
    "tools_failed": say("No tool call succeeded."),
    "tool_refused": say("The model tried something that it has no right to do."),
    "parameter_refused": say("The provider refused one of the model's settings."),
    "subagent_failed": say("A subagent failed."),
    "changes_undone": say("Changes to protected files were undone."),
    "skill_unavailable": say("A skill could not be used."),
    "tool_left_out": say("A tool of an MCP server is faulty, and was left out."),
    "file_replaced": say("A file was overwritten."),
    "setup_skipped": say("The project's set-up was skipped."),
    "pipe_failed": say("A command in the pipeline failed."),
    "unsandboxed": say("It ran with no sandbox."),
    "source_failed": say("A source could not be read."),
    "source_cut": say("A source was too long, so only part of it was read."),
}


def error_words(error: str | None, reason: str | None, exit_code: int | None = None) -> Words:
    if not error:
        return ""
    if reason is None and exit_code:
        _, _, its_own_words = error.partition(": ")
        return Gist(error, lines(say("The command exited with code {code}.", code=exit_code), its_own_words))
    return Gist(error, _WHOLE_ERRORS.get(reason) or lines(_ERRORS.get(reason), error))


def warning_words(warnings: Sequence[_Warning]) -> Words:
    gists = (_WHOLE_WARNINGS.get(each.code) or lines(_WARNINGS.get(each.code), each.message) for each in warnings)
    return Gist(" ".join(each.message for each in warnings), join("\n", gists)) if warnings else ""


def warned(words: Words, warnings: Sequence[_Warning]) -> Words:
    """A result as a person reads it: the warnings are its last line."""
    if not warnings:
        return words
    said = words.rstrip() if isinstance(words, str) else words
    return paragraphs(said, say("Warning: {warning}", warning=warning_words(warnings)))
