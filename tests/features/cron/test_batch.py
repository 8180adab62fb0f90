import contextlib
import json
import subprocess
import sys
from itertools import pairwise

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron import batch
from openclaw_cli.features.cron.apply import apply_files
from openclaw_cli.features.cron.tables import jobs, staged
from openclaw_cli.features.importing.jobs import import_jobs
from openclaw_cli.features.importing.sources import read_jobs
from openclaw_cli.store.rows import CHUNK
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually
from tests.support.world import World

JOBS = 250  # one transaction stages them, the second commits them, and three carry them out

KILLED_AFTER = """
import contextlib, os, sys
from openclaw_cli import main
from openclaw_cli.store.database import Store
write, left = Store.write, int(sys.argv[1])
@contextlib.contextmanager
def counted(store):
    global left
    with write(store) as tx:
        yield tx
    if not (left := left - 1):
        os.kill(os.getpid(), 9)
Store.write = counted
main(sys.argv[2:])
"""


def job_file(folder, command, names=range(JOBS)):
    text = "".join(f'[[jobs]]\nname = "j{name}"\nevery = "1d"\ncommand = "{command}"\n' for name in names)
    (folder / "jobs.toml").write_text(text)
    return folder / "jobs.toml"


def crontab(folder, count=JOBS):
    (folder / "crontab").write_text("".join(f"0 7 * * * echo {number}\n" for number in range(count)))
    return folder / "crontab"


def apply(world, file):
    return apply_files(world.store, world.settings, [file], world.now, prune=True)


def commands(world):
    return {row.job.name: row.job.payload.argv[-1] for row in world.read(jobs.listed)[0]}


def kill_after(transactions, *argv):
    assert subprocess.run([sys.executable, "-c", KILLED_AFTER, str(transactions), *argv]).returncode == -9


def after_each_write(world, look):
    write = world.store.write

    @contextlib.contextmanager
    def watched():
        with write() as tx:
            yield tx
        look()

    world.store.write = watched


def test_no_transaction_grows_with_the_file(paths, tmp_path):
    world, totals = World(paths), [0]
    after_each_write(world, lambda: totals.append(world.store.connection().total_changes))
    assert len(apply(world, job_file(tmp_path, "old", range(1_200))).changes) == 1_200
    assert len(apply(world, job_file(tmp_path, "old", [0])).removed) == 1_199
    reading = read_jobs(str(crontab(tmp_path, 1_200)), world.now, bytes)
    assert len(import_jobs(world.store, world.settings, reading, world.now, dry_run=False).imported) == 1_200
    assert max(after - before for before, after in pairwise(totals)) <= CHUNK


@pytest.mark.parametrize(("transactions", "is_whole"), [(1, False), (2, True), (3, True)])
def test_a_killed_apply_ends_whole_or_not_at_all(paths, tmp_path, cli, transactions, is_whole):
    world = World(paths)
    apply(world, job_file(tmp_path, "old"))
    names = range(20, JOBS + 20) if is_whole else range(JOBS)
    kill_after(transactions, "cron", "apply", job_file(tmp_path, "new", range(20, JOBS + 20)), "--prune")
    assert len(cli.ok("cron", "list", "--json").json["jobs"]) == JOBS
    assert commands(world) == {f"j{name}": "new" if is_whole else "old" for name in names}
    assert not world.read(staged.exist)


@pytest.mark.parametrize(("transactions", "stored"), [(1, 0), (3, JOBS)])
def test_a_running_gateway_ends_a_killed_import(paths, tmp_path, gateway, transactions, stored):
    world = World(paths)
    gateway.start()
    kill_after(transactions, "cron", "import", crontab(tmp_path))
    eventually(lambda: not world.read(staged.exist))
    assert (world.read(jobs.total), world.inbox()) == (stored, [])


def test_two_applies_at_once_add_each_job_once(paths, tmp_path):
    argv = [*OPENCLAW, "cron", "apply", job_file(tmp_path, "true"), "--json"]
    both = [subprocess.Popen(argv, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(len(json.loads(each.communicate()[0])["created"]) for each in both) == [0, JOBS]
    assert World(paths).read(jobs.total) == JOBS


def test_an_edit_made_meanwhile_stands_and_is_reported(paths, tmp_path):
    world, other, edited = World(paths), World(paths), []
    last = apply(world, job_file(tmp_path, "old")).changes[-1].new.job
    after_each_write(world, lambda: edited or edited.append(other.save(last, enabled=False)))
    applied = apply(world, job_file(tmp_path, "new"))
    assert (len(applied.changes), world.stored(last).job) == (JOBS - 1, edited[0])
    assert applied.warnings[-1].startswith(f"{last.name}: It was changed meanwhile")


def test_a_small_batch_that_meets_such_an_edit_changes_nothing(paths):
    world = World(paths)
    first, second = world.add("every 1h"), world.add("every 1h")
    world.save(second, enabled=False)
    with pytest.raises(UserError, match="Nothing was changed"):
        batch.write(world.store, world.settings, [batch.Change(first, None), batch.Change(second, second)], world.now)
    assert world.stored(first)
