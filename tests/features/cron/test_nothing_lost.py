"""What a prune or a restore must keep, and must not repeat."""

import pytest

from openclaw_cli.core.durations import HOUR
from openclaw_cli.features.cron import edit, restoring
from openclaw_cli.store import backup
from tests.support.world import World


def job_file(path, *names):
    path.write_text("".join(f'[[jobs]]\nname = "{name}"\nevery = "1d"\ncommand = "true"\n' for name in names))
    return path


def test_a_pruned_job_keeps_its_notes_and_has_them_when_it_is_put_back(cli, tmp_path):
    file = tmp_path / "jobs.toml"
    cli.ok("cron", "apply", job_file(file, "papers"))
    cli.ok("cron", "scratch", "papers", "--set", "-", input="seen: 1, 2")
    cli.ok("cron", "apply", job_file(file, "other"), "--prune")
    assert cli.ok("cron", "scratch", "papers").out == "seen: 1, 2"
    cli.ok("cron", "apply", job_file(file, "papers"), "--prune")
    assert cli.ok("cron", "scratch", "papers").out == "seen: 1, 2"
    cli.ok("cron", "rm", "papers")
    cli.ok("cron", "apply", job_file(tmp_path / "unrelated.toml", "papers"))
    assert cli.ok("cron", "scratch", "papers").out == ""


def test_an_edit_that_an_apply_replaces_is_kept_and_a_change_of_the_file_is_not(cli, paths, tmp_path):
    file = job_file(tmp_path / "jobs.toml", "papers")
    cli.ok("cron", "apply", file)
    for old, new in (("1d", "2d"), ("2d", "3d")):
        file.write_text(file.read_text().replace(old, new))
        assert "A copy" not in cli.ok("cron", "apply", file).err
    cli.ok("cron", "edit", "papers", "--command", "echo my own words")
    said = cli.ok("cron", "apply", file).err
    (copy,) = (paths.state / "kept").iterdir()
    assert copy.name in said and "echo my own words" in copy.read_text()


def test_the_jobs_of_a_removed_link_are_drift_and_are_pruned(cli, tmp_path):
    (ops := tmp_path / "ops").mkdir()
    job_file(ops / "a.toml", "stays")
    (ops / "b.toml").symlink_to(job_file(tmp_path / "b.toml", "goes"))
    cli.ok("cron", "apply", ops)
    (ops / "b.toml").unlink()
    assert cli("cron", "apply", ops, "--check").code == 1
    cli.ok("cron", "apply", ops, "--prune")
    assert [job["name"] for job in cli.ok("cron", "list", "--json").json["jobs"]] == ["stays"]


@pytest.fixture
def world(paths):
    return World(paths)


def restore(world, file):
    def carry_over(restored, replaced):
        restoring.carry_over(restored, replaced, world.settings, world.now)

    assert backup.restore(world.settings.paths, file, file.with_name("replaced.db"), carry_over).carried_over


@pytest.mark.parametrize("was_queued", [False, True])
def test_a_restore_repeats_nothing_that_ran_and_brings_back_what_did_not(world, tmp_path, was_queued):
    once = world.add("2027-03-01T01:00:00Z", name="once", delete_after_run=True)
    hourly = world.add("every 1h", name="hourly", missed="all")
    removed = world.add("2027-03-01T02:30:00Z", name="removed by mistake")
    world.go(HOUR)
    if was_queued:
        world.claim()
    backup.create(world.store, tmp_path / "copy.db")
    world.write(edit.remove, world.settings, removed.id, world.now)
    assert (len(world.run()), len(world.run(HOUR))) == (2, 1)
    restore(world, tmp_path / "copy.db")
    assert world.run() == []
    assert {task.job_id for task in world.run(HOUR)} == {hourly.id, removed.id}
    assert not world.stored(once).job.enabled
