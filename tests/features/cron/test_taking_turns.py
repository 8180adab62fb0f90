"""Locks, jobs that follow several, a run's slot, and a job file's defaults."""

import pytest
from msgspec.structs import replace

from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import given_of
from openclaw_cli.core.jobs import AfterSchedule, ManualSchedule
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron.job_file import read_job_file
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.ledger import remote
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from tests.support.world import FAILED, World


@pytest.fixture
def world(paths):
    return World(paths)


def asked(world, name, *locks, **fields):
    world.request(world.add(ManualSchedule(), name=name, locks=locks, **fields))


def labels(started):
    return [task.label for task in started]


def test_runs_that_share_a_lock_take_turns_and_none_is_overtaken(world):
    for name, *locks in (("a", "x"), ("both", "x", "y"), ("b", "y"), ("free",)):
        asked(world, name, *locks)
    first, free = world.start()
    assert labels([first, free]) == ["a", "free"]
    world.finish(first)
    (both,) = world.start()
    world.finish(both)
    assert (both.label, labels(world.start())) == ("both", ["b"])


def test_the_wait_for_a_lock_is_no_stale_queue_and_no_running_time(world):
    asked(world, "holder", "x")
    asked(world, "waiter", "x", retries=1)
    (holder,) = world.start()
    world.go(2 * HOUR)
    assert "stale_queued" not in [each.code for each in world.read(conditions, world.settings, world.now)]
    world.finish(holder)
    assert "stale_queued" in [each.code for each in world.read(conditions, world.settings, world.now)]
    (waiter,) = world.start()
    world.finish(waiter, FAILED)
    assert (waiter.started_at, world.tasks()[-1].attempt, world.tasks()[-1].locks) == (world.now, 2, "x")


def test_a_lock_holds_between_this_machine_and_a_worker(world):
    asked(world, "here", "x")
    (here,) = world.start()
    spec = world.read(tasks.spec_of, here.id)
    away = replace(spec, id="away", job_id=None, place=replace(spec.place, queue="builds"))
    world.write(enqueue, world.settings, away, "direct", world.now)

    def hand_over():
        world.write(remote.hand_over, world.settings, "away", world.now)
        return world.read(tasks.get, "away").worker is not None

    assert not hand_over()
    world.finish(here)
    assert hand_over()
    asked(world, "later", "x")
    assert world.start() == []
    world.finish(world.read(tasks.get, "away"))
    assert labels(world.start()) == ["later"]


@pytest.mark.parametrize("of_job", [[], ["--lock", "DB"]])
def test_steps_take_turns_also_under_their_jobs_lock(cli, tmp_path, of_job):
    step = 'locks = "db"\ncommand = "mkdir held && sleep 0.2 && rmdir held && test $OPENCLAW_SCHEDULED_AT"\n'
    (flow := tmp_path / "flow.toml").write_text(f'[[steps]]\nid = "a"\n{step}[[steps]]\nid = "b"\n{step}')
    cli.ok("cron", "add", "--name", "flow", "--manual", "--flow", flow, *of_job)
    assert cli.ok("cron", "run", "flow", "--wait", "--json").json["status"] == "ok"
    refused = cli("cron", "edit", "flow", "--lock", "other")
    assert (refused.code, "would wait for the lock db" in refused.out + refused.err) == (1, True)


@pytest.fixture
def dumps(world):
    """Two jobs, and one that follows both."""
    both = [world.add(ManualSchedule(), name=name) for name in ("db", "files")]
    world.add(AfterSchedule(both[0].id, "ok", (both[1].id,)), name="upload")
    return both


def ran(world, job, outcome):
    """Run a job, and return the input of each run that this starts."""
    world.request(job)
    (task,) = world.start()
    return ended(world, task, outcome)


def ended(world, task, outcome):
    world.go(1000)
    world.finish(task, Outcome("succeeded", outcome) if isinstance(outcome, str) else outcome)
    started = world.start()
    for each in started:
        world.finish(each)
    return [world.read(tasks.spec_of, each.id).input.data for each in started]


def test_a_job_follows_several_with_the_latest_result_of_each(world, dumps):
    db, files = dumps
    assert ran(world, files, "old") == ran(world, files, "new") == []
    assert ran(world, db, "one") == ["db:\none\n\nfiles:\nnew\n"]
    assert ran(world, db, "two") == ran(world, db, FAILED) == ran(world, files, "next") == []
    assert ran(world, db, "three") == ["db:\nthree\n\nfiles:\nnext\n"]


def test_a_result_left_from_last_night_does_not_stand_for_a_run_under_way(world, dumps):
    assert ran(world, dumps[0], "monday") == ran(world, dumps[1], FAILED) == []
    for job in dumps:
        world.request(job)
    db, files = world.start()
    assert ended(world, files, "tuesday") == []
    assert ended(world, db, "tuesday") == ["db:\ntuesday\n\nfiles:\ntuesday\n"]


def test_a_cycle_through_any_followed_job_is_refused(world, dumps):
    last = world.add(AfterSchedule(dumps[0].id, "ok", (dumps[1].id,)), name="last")
    with pytest.raises(UserError, match="cycle: files after last after files"):
        world.save(dumps[1], schedule=AfterSchedule(last.id))


def test_a_command_knows_its_slot_in_the_jobs_zone(cli, world):
    job = world.add("30 2 * * *", tz="Asia/Shanghai")
    (task,) = world.tick("2027-03-01T18:30:05Z")
    assert world.read(tasks.spec_of, task.id).scheduled_at == "2027-03-02T02:30:00+08:00"
    world.finish(task)
    cli.ok("cron", "edit", job.id, "--command", "echo $OPENCLAW_SCHEDULED_AT")
    chosen = cli.ok("cron", "run", job.id, "--slot", "2025-12-24 02:30", "--wait", "--json").json
    assert chosen["run"]["summary"] == "2025-12-24T02:30:00+08:00"
    assert world.next_run(job) == task.slot + 24 * HOUR
    assert [cli("cron", "run", job.id, "--slot", when).code for when in ("02:30", "1d", "soon", "")] == [1] * 4


def test_defaults_go_to_the_jobs_that_can_use_them(cli, tmp_path):
    (file := tmp_path / "jobs.toml").write_text("""
        jobs = [
            { name = "a", cron = "5 2 * * *", command = "true", env = { B = "own" }, timeoutSeconds = 5 },
            { name = "b", every = "1h", message = "Look.", retries = 0, locks = [] },
            { name = "c", after = ["a", "b"], command = "cat" },
        ]
        [defaults]
        tz = "Asia/Shanghai"
        retries = 2
        timeout = "1h"
        locks = "db"
        missed = "skip"
        allowWeb = true
        env = { A = "1", B = "2" }
    """)
    a, b, c = read_job_file(file).values()
    assert (a.tz, a.retries, a.env, a.timeout, a.allow_web) == ("Asia/Shanghai", 2, {"A": "1", "B": "own"}, None, None)
    assert (b.tz, b.retries, b.env, b.timeout, b.allow_web, b.locks) == (None, 0, None, "1h", True, ())
    assert (c.missed, c.locks) == (None, "db")
    cli.ok("cron", "apply", file)
    assert "after a and b" in cli.ok("cron", "show", "c").out


def test_a_default_passes_over_each_job_that_lacks_what_it_needs(cli, tmp_path):
    (file := tmp_path / "jobs.toml").write_text("""
        jobs = [
            { name = "a", manual = true, command = "true" },
            { name = "b", every = "1h", message = "Look.", sources = "https://news.test/", verify = "true" },
            { name = "c", at = 2099-01-01T09:00:00Z, remind = "Stretch." },
        ]
        [defaults]
        workdays = "US"
        onChange = true
        sourceSelect = "main"
        nag = "5m"
        pacingMin = "5m"
        verifyAttempts = 1
        base = "main"
        branch = "chore"
        pullRequest = true
        forge = "gitea"
    """)
    cli.ok("cron", "apply", file)
    defaults = ("workdays", "on_change", "source_select", "nag", "pacing_min", "verify_attempts", "base", "forge")
    given = [given_of(patch, defaults) for patch in read_job_file(file).values()]
    assert given == [[], ["workdays", "on_change", "source_select", "pacing_min", "verify_attempts"], ["nag"]]

    with_project = file.read_text().replace("manual = true", 'manual = true, projects = "."')
    file.write_text(with_project)
    assert given_of(next(iter(read_job_file(file).values())), defaults) == ["base", "forge"]


@pytest.mark.parametrize(("overlap", "for_events"), [("replace", None), ("queue", "queue")])
def test_a_default_overlap_passes_over_jobs_whose_events_it_would_lose(cli, tmp_path, overlap, for_events):
    (file := tmp_path / "jobs.toml").write_text(f"""
        jobs = [
            {{ name = "a", every = "1h", command = "true" }},
            {{ name = "b", watch = "jobs.toml", command = "true" }},
            {{ name = "c", after = "a", command = "true" }},
            {{ name = "d", streamCommand = ["cat"], command = "true" }},
        ]
        [defaults]
        overlap = "{overlap}"
    """)
    cli.ok("cron", "apply", file)
    assert [patch.overlap for patch in read_job_file(file).values()] == [overlap, *[for_events] * 3]


@pytest.mark.parametrize(("line", "error"), [('command = "true"', "belongs to one job"), ("retrys = 1", "retries")])
def test_a_wrong_default_is_named(tmp_path, line, error):
    (file := tmp_path / "jobs.toml").write_text(f"jobs = []\n[defaults]\n{line}\n")
    with pytest.raises(UserError, match=rf"(?s)\[defaults\].*{error}"):
        read_job_file(file)
