"""--branch: commit a run's verified changes, and say what a push of that commit would publish."""

from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.core.approvals import spelt_out
from openclaw_cli.core.chores import Check, Commit, Push, branch_name
from openclaw_cli.core.commit_text import as_plain_text, without_trailers
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.text import clip, one_line, plural, sanitize
from openclaw_cli.core.times import to_local
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.forges.choice import forge_of
from openclaw_cli.host.git import branches, remote, worktrees
from openclaw_cli.host.git.changes import Changes
from openclaw_cli.host.git.command import Git
from openclaw_cli.host.git.origins import Offer
from openclaw_cli.runner.run import Run, Work, uninterrupted

_MESSAGE_CHARS = 10_000
_PATCH_CHARS = 50_000
_MOST_COMMITS = 20


async def committed(run: Run, work: Work) -> Outcome:
    """The stage that commits what successful work has changed."""
    outcome = await work(run)
    if outcome.status != "succeeded":
        return outcome
    path = run.settings.paths.worktrees / (run.spec.place.worktree or "")
    try:
        commit, _ = await uninterrupted(lambda: _commit(run, path, outcome))
    except UserError as error:
        text = f"{error}\nThe changes are kept: openclaw worktrees diff {path.name}"
        return replace(outcome, status="failed", error=text, reason="branch")
    return replace(outcome, commit=commit)


def _commit(run: Run, path: Path, outcome: Outcome) -> Commit | None:
    """Commit the worktree's changes, or return None if it has none. It calls git, so it belongs on a thread."""
    if not path.exists():
        return None
    stages, series = run.spec.stages, series_of(run.spec)
    with worktrees.committing(path) as (origin, worktree, changes):
        if not (changes.headers() or changes.nested) or worktrees.is_released(origin, changes):
            return None
        root, offer = Path(origin.repository), origin.offer
        if not (offer.branch and (stages.pushes or run.spec.place.worktree_owner)):
            offer = replace(offer, branch=branch_of(run, offer.branch))
        message = _message(run, changes.commit_messages(), outcome.summary)
        earlier = branches.message_of(worktree, offer.includes) if offer.includes else ""
        if earlier not in message:
            message = clip(f"{earlier}\n\n{message}", _MESSAGE_CHARS)
        if not (commit := branches.commit_changes(root, changes, series, offer, message)):
            return None
        if commit.is_new and (stages.of_job or offer.includes):
            branches.mark_kept(root, series, commit.id)
        change = changes.fingerprint()
        if (origin.commit, origin.change) != (commit.id, change):
            origin = replace(origin, is_repeat=False, is_pushed=False, is_superseded=False)
        offer = replace(offer, branch=commit.branch)
        worktrees.note_commit(path, replace(origin, offer=offer, series=series, commit=commit.id, change=change))
        if not stages.pushes:
            return commit
        push = _push_of(run, worktree, root, offer, commit, outcome.check, change)
        return replace(commit, push=push, shown=spelt_out(_shown(worktree, push, changes)))


def _push_of(
    run: Run, worktree: Git, root: Path, offer: Offer, commit: Commit, check: Check | None, change: str
) -> Push:
    stages = run.spec.stages
    name, into = remote.destination(root, run.spec.place.base, commit.branch)
    url = remote.push_url(root, name)
    title, _, body = sanitize(branches.message_of(worktree, commit.id)).partition("\n")
    if check:
        body = f"{body}\n\nChecked with: `{check.command}`"
    return Push(
        repository=str(root),
        series=series_of(run.spec),
        remote=name,
        url=url,
        branch=commit.branch,
        commit=commit.id,
        into=into,
        title=one_line(title),
        body=body.strip(),
        change=change,
        forge=(stages.forge or forge_of(root, url)) if stages.pull_request else None,
        replaces=offer.replaces,
        builds_on=offer.tip,
    )


def series_of(spec: RunSpec) -> str:
    return branches.series_of(spec.stages.of_job or spec.job_id or spec.id, spec.stages.branch or "")


def branch_of(run: Run, earlier: str) -> str:
    """The branch for this run's commit. A follow-up keeps to the `earlier` one, whatever the date."""
    spec = run.spec
    if earlier and spec.stages.of_job:
        return earlier
    return branch_name(spec.stages.branch or "", f"{to_local(now_ms(), run.settings.zone_for(spec.tz)):%Y-%m-%d}")


def _message(run: Run, messages: list[str], reply: str) -> str:
    """The messages of the run's own commits, else its reply. Only the owner's command may give git any orders."""
    by_model = not isinstance(run.spec.payload, Command)
    written = clip(sanitize("\n\n".join(messages) or strip_tokens(reply)), _MESSAGE_CHARS).strip()
    written = as_plain_text(written) if by_model else written
    if messages:
        return written
    subject, body = _under_label(sanitize(run.spec.label), written)
    return f"{subject}\n\n{without_trailers(body) if by_model else body}".strip()


def _under_label(label: str, reply: str) -> tuple[str, str]:
    """A subject and a body. A first line that is too long for the subject is repeated in the body."""
    first, _, rest = reply.partition("\n")
    subject = one_line(f"{label}: {first}" if first else label, 72)
    return subject, rest.strip() if subject.endswith(first) else reply


def _shown(repository: Git, push: Push, changes: Changes) -> str:
    into = push.into or "the default branch"
    then = f", and open or update its pull request into {into}" if push.forge else ""
    parts = [f"Push {push.commit[:12]} to {push.branch} at {push.url}{then}.\n{changes.summary()}"]
    if push.replaces and push.replaces != push.commit:
        parts[0] += f"\nIt replaces {push.replaces[:12]} there, which is no longer under review."
    unpushed = repository("rev-list", f"{push.commit}^", "--not", f"--remotes={push.remote}", "--").split()
    if unpushed:
        first_lines = (branches.message_of(repository, each).partition("\n")[0] for each in unpushed[:_MOST_COMMITS])
        listed = "".join(f"\n  {each[:12]} {line}" for each, line in zip(unpushed, first_lines, strict=False))
        parts[0] += f"\nThis also publishes {plural(len(unpushed), 'commit')} that {push.remote} lacks:{listed}"
    patch = changes.write_patch(with_binaries=False).read_bytes().decode(errors="replace").removesuffix("\n")
    if len(patch) > _PATCH_CHARS:
        patch = f"{patch[:_PATCH_CHARS]}\n\nThe diff goes on. See all of it with: git show {push.commit}"
    return "\n\n".join(filter(None, [*parts, push.title, push.body, patch]))
