"""`cron test`."""

import contextlib
import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.inputs import read_input
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, fields, print_json, progress, say, warn
from openclaw_cli.cli.support.tables import side_by_side, status_cell
from openclaw_cli.cli.support.words import JobArgument
from openclaw_cli.core.durations import rough_duration
from openclaw_cli.core.jobs import AgentTurn, Job
from openclaw_cli.core.text import dollars, one_line, plural
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.trials.findings import Findings, Ran
from openclaw_cli.features.trials.trial import Trial, check, left_out

app = make_app("Try a job, and deliver nothing.")

_NARROWEST_COLUMN = 28
_MOST_LISTED = 20
_UNCHANGED = "Its sources have not changed, so a real run would be skipped. The test took them as at a first run."

_Rows = dict[str, str | Styled | None]


@app.command(
    epilog=example(
        'openclaw cron test brief --message "Three headlines, with their links."',
        "openclaw cron test brief --model ollama/qwen3 --model openai/gpt-5-mini",
    )
)
def test(
    reference: JobArgument,
    message: Annotated[str | None, typer.Option(metavar="TEXT", help="Try this prompt in place of the job's.")] = None,
    model: Annotated[
        list[str] | None, typer.Option("--model", metavar="MODEL", help="Try this model. Repeatable, to compare.")
    ] = None,
    text: Annotated[str | None, typer.Option("--input", metavar="TEXT", help="Data for this run; - is stdin.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run a job now, and show its result, tools, tokens and cost.

    Nothing is delivered, committed or put up for approval, and the job's history, notes and sources stay as they were.
    Commands and tools do run, so files outside a worktree can change. Exits 1 unless every run is ok.
    """
    job = context.read(jobs.find, reference).job
    data = None if text is None else read_input(text)
    trials = [Trial(job.id, message, each, data) for each in dict.fromkeys(model or ())]
    trials = trials or [Trial(job.id, message, None, data)]
    for trial in trials:
        check(job, trial)
    found, remarks = _run_all(job, trials)
    went_well = all(each.worst.status == "ok" for each in found)
    if json:
        print_json({"ok": went_well, "jobId": job.id, "remarks": remarks, "results": list(map(_json, found))})
    else:
        _show(job, found)
        for remark in remarks:
            warn(remark)
    if not went_well:
        raise typer.Exit(1)


def _run_all(job: Job, trials: Sequence[Trial]) -> tuple[list[Findings], list[str]]:
    """Run the trials in turn, so that they do not meet in a folder. Returns what was not as in a real run, too."""
    from openclaw_cli.gateway.trial import run_trial

    found, is_unchanged = [], False
    for trial in trials:
        with progress(f"Testing {job.name}" + (f" with {trial.model}" if trial.model else "")):
            findings = run_trial(context.settings(), trial._replace(from_scratch=is_unchanged))
            if not is_unchanged and all(each.reason == "unchanged" for each in findings.runs):
                is_unchanged = True
                findings = run_trial(context.settings(), trial._replace(from_scratch=True))
        found.append(findings)
    return found, [*left_out(job), *([_UNCHANGED] if is_unchanged else [])]


def _json(findings: Findings) -> dict[str, Any]:
    """The findings, with the keys of the worst run at the top, as a job has just one unless it has projects."""
    document: dict[str, Any] = msgspec.to_builtins(findings)
    worst = {"summary": "", "warnings": [], **msgspec.to_builtins(findings.worst)}
    used = {**msgspec.structs.asdict(findings.usage), "total_tokens": findings.usage.total_tokens}
    return worst | document | {"usage": used}


def _show(job: Job, found: Sequence[Findings]) -> None:
    columns = [_rows(job, each) for each in found]
    width = shutil.get_terminal_size().columns
    if len(found) > 1 and sys.stdout.isatty() and width // len(found) >= _NARROWEST_COLUMN:
        side_by_side(columns, width)
        return
    for number, rows in enumerate(columns):
        if number:
            say()
        fields(rows.items())


def _rows(job: Job, findings: Findings) -> _Rows:
    runs, used = findings.runs, findings.usage
    calls_a_model = isinstance(job.payload, AgentTurn) or used.total_tokens

    def of_runs(texts: Iterator[str | None]) -> str | None:
        named = (_in_project(ran, text, len(runs) > 1) for ran, text in zip(runs, texts, strict=True) if text)
        return "\n".join(named) or None

    quiet = "(nothing to report)" if findings.worst.status == "ok" else None
    return {
        "model": findings.model,
        "status": status_cell(findings.worst.status),
        "error": of_runs(each.error for each in runs),
        "result": of_runs(each.summary for each in runs) or quiet,
        "warnings": of_runs("\n".join(warning.message for warning in each.warnings) for each in runs),
        "check": of_runs(each.check.shown if each.check else None for each in runs),
        "changes": of_runs(each.changes and f"{each.changes} (thrown away)" for each in runs),
        "tasks": _listed([f"{each.label}: {each.status}. {one_line(each.summary, 200)}" for each in findings.helpers]),
        "tools": _tools(findings) if calls_a_model else None,
        "notes": findings.notes and f"{findings.notes} (not saved)",
        "not sent": _listed(list(_not_sent(findings))),
        "not asked": _listed([each.to for each in findings.withheld if each.kind == "approval"]),
        "worker": of_runs(each.worker for each in runs),
        "tokens": f"{used.input_tokens:,} in, {used.output_tokens:,} out" if calls_a_model else None,
        "cost": dollars(findings.cost_usd) if calls_a_model else None,
        "time": rough_duration(findings.duration_ms),
    }


def _in_project(ran: Ran, text: str, is_one_of_many: bool) -> str:
    return f"{ran.project}: {text}" if is_one_of_many else text


def _tools(findings: Findings) -> str:
    if findings.tools is None:
        return "not known"
    return _listed([f"{each.name} {_arguments(each.arguments)}" for each in findings.tools]) or "none"


def _arguments(written: str) -> str:
    """A call's arguments on one line, without the escapes in which some models write all but ASCII."""
    with contextlib.suppress(ValueError, RecursionError):
        written = msgspec.json.encode(msgspec.json.decode(written)).decode()
    return one_line(written, 100)


def _not_sent(findings: Findings) -> Iterator[str]:
    results = tuple(each.summary for each in findings.runs if each.summary)
    for each in findings.withheld:
        if each.kind == "result" and each.text.startswith(results):
            yield f"the result, to {each.to}"
        elif each.kind != "approval":
            yield f"to {each.to}: {each.text}"


def _listed(lines: list[str]) -> str | None:
    more = [f"and {plural(len(lines) - _MOST_LISTED, 'other')}"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *more]) or None
