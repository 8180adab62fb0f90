"""A watch on real files and a real store, with the time passed in and runs ended by hand."""

import asyncio
import os
import random
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.jobs import WatchSchedule
from openclaw_cli.features.cron.tables import watched_files
from openclaw_cli.features.triggers import file_watch
from openclaw_cli.features.triggers.loops import MOST_RUNS
from openclaw_cli.ledger.tables import tasks
from tests.support.world import World


class Scene:
    """`work` is what a run does, once it has noted what it was given. A run takes `seconds`."""

    def __init__(self, world, folder, runner):
        self.world, self.folder, self.runner = world, folder, runner
        self.job = world.add(WatchSchedule((str(folder),)))
        self.work, self.seconds = lambda paths: None, 2
        self.runs, self.seen, self.running, self.saves = [], {}, [], 0
        self.restart()

    def restart(self):
        async def write(function):
            return self.world.write(function)

        runtime = SimpleNamespace(settings=self.world.settings, read=self.world.read, write_with_retry=write)
        self.watch = file_watch.FileWatch(runtime, self.world.stored(self.job), self.job.schedule)
        self.watch._learn(self.world.read(watched_files.of_job, self.job.id))
        self.runner.run(self.watch.look())

    def save(self, name):
        self.saves += 1
        (self.folder / name).write_text(str(self.saves))
        os.utime(self.folder / name, (self.saves, self.saves))

    def wait(self, seconds):
        world = self.world
        for _ in range(seconds):
            world.go(1_000)
            for task in [each for each in self.running if world.now - each.started_at >= self.seconds * 1_000]:
                world.finish(task)
                self.running.remove(task)
            self.runner.run(self.watch.look())
            for task in world.start():
                self.running.append(task)
                paths = [Path(line) for line in world.read(tasks.spec_of, task.id).input.data.splitlines()]
                self.runs.append([path.name for path in paths])
                self.seen |= {path.name: path.read_text() if path.exists() else None for path in paths}
                self.work(paths)

    def alerts(self):
        return [item.title for item in self.world.inbox() if item.kind == "alert"]


@pytest.fixture
def scene(paths, tmp_path, monkeypatch):
    world = World(paths)
    clock = SimpleNamespace(monotonic=lambda: world.now / 1000, thread_time=time.thread_time)
    monkeypatch.setattr(file_watch, "time", clock)
    monkeypatch.setattr(file_watch, "now_ms", lambda: world.now)
    (tmp_path / "in").mkdir()
    with asyncio.Runner() as runner:
        yield Scene(world, tmp_path / "in", runner)


@pytest.mark.parametrize("seed", range(8))
def test_every_settled_change_is_handled_whenever_it_comes(scene, seed):
    chance = random.Random(seed)
    scene.seconds = chance.choice([1, 3, 10])
    if seed % 2:
        scene.work = lambda paths: [scene.save(f"{path.stem}.html") for path in paths if path.suffix == ".md"]
    for _ in range(60):
        name, deed = f"{chance.randrange(12)}.md", chance.random()
        if deed < 0.8:
            scene.save(name)
        elif deed < 0.95:
            (scene.folder / name).unlink(missing_ok=True)
        else:
            scene.restart()
        scene.wait(chance.choice([0, 1, 1, 2, 8]))
    scene.wait(150)
    handled = {name: text for name, text in scene.seen.items() if text is not None}
    assert handled == {path.name: path.read_text() for path in scene.folder.iterdir()}
    assert scene.alerts() == []


def test_a_file_that_arrives_during_every_run_is_no_loop(scene):
    scene.seconds = 10
    for number in range(30):
        scene.save(f"{number}.jpg")
        scene.wait(13)
    scene.wait(60)
    assert (len(scene.seen), scene.alerts()) == (30, [])


@pytest.mark.parametrize("name", ["log", "{}"])
def test_a_real_loop_is_stopped_and_told_and_its_files_go_with_the_next_change(scene, name):
    scene.work = lambda paths: scene.save(name.format(scene.saves))
    scene.save("a")
    scene.wait(200)
    assert (len(scene.runs), scene.alerts()) == (MOST_RUNS, ["Not run again: job"])
    scene.save("b")
    scene.wait(100)
    assert len(scene.runs[MOST_RUNS]) == 2
    if name == "log":  # the same loop again is stopped sooner, and is no news
        assert (len(scene.runs), len(scene.alerts())) == (MOST_RUNS + 2, 1)


class Ring:
    """Watch jobs that each have a folder. `work` gets the number of the job that runs."""

    def __init__(self, scene, count):
        self.scenes, self.world, self.running, self.runs = [scene], scene.world, [], []
        for number in range(1, count):
            (folder := scene.folder.with_name(f"in-{number}")).mkdir()
            self.scenes.append(Scene(scene.world, folder, scene.runner))

    def wait(self, seconds, work=lambda number: None):
        world, ids = self.world, [each.job.id for each in self.scenes]
        for _ in range(seconds):
            world.go(1_000)
            for task in list(self.running):
                if world.now - task.started_at >= self.scenes[ids.index(task.job_id)].seconds * 1_000:
                    world.finish(task)
                    self.running.remove(task)
            for each in self.scenes:
                each.runner.run(each.watch.look())
            for task in world.start():
                self.running.append(task)
                self.runs.append(ids.index(task.job_id))
                work(self.runs[-1])


@pytest.mark.parametrize("lengths", [(1, 1), (1, 6), (1, 2, 3)])
def test_a_loop_through_several_watches_is_stopped_and_told(scene, lengths):
    ring = Ring(scene, len(lengths))
    for each, seconds in zip(ring.scenes, lengths, strict=True):
        each.seconds = seconds
    scene.save("a")
    ring.wait(200 + 45 * max(lengths), lambda number: ring.scenes[(number + 1) % len(lengths)].save("out"))
    assert len(scene.alerts()) == 1
    count = len(ring.runs)
    ring.wait(100)
    assert len(ring.runs) == count <= 2 * MOST_RUNS * len(lengths)


@pytest.mark.parametrize(("every", "other_takes"), [(5, 4), (7, 30), (13, 200)])
def test_a_busy_watch_beside_it_is_no_loop_and_holds_nothing_up(scene, every, other_takes):
    ring = Ring(scene, 2)
    ring.scenes[1].seconds = other_takes
    for number in range(25):
        for each in ring.scenes:
            each.save(f"{number}.jpg")
        ring.wait(every)
    assert scene.alerts() == [] and ring.runs.count(0) >= 20


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells that a file is open for writing.")
def test_a_file_is_not_handed_over_while_its_writer_pauses(scene):
    with (scene.folder / "scan").open("w") as file:
        print("half", end="", file=file, flush=True)
        scene.wait(20)
        file.write(" and half")
    scene.wait(10)
    assert (scene.runs, scene.seen) == ([["scan"]], {"scan": "half and half"})


def test_a_long_copy_is_waited_for_and_a_busy_log_is_not(scene):
    scene.save("log")
    scene.wait(10)
    for _ in range(100):
        scene.save("log")
        scene.save("film")
        scene.wait(1)
    assert scene.runs == [["log"], ["log"]]


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_drive_that_comes_back_brings_no_change(scene, tmp_path, leaves_mount_point):
    scene.save("old")
    scene.wait(10)
    scene.folder.rename(tmp_path / "away")
    if leaves_mount_point:
        scene.folder.mkdir()
    scene.restart()
    scene.wait(10)
    assert "Is it mounted?" in scene.world.stored(scene.job).state.source_fault.error
    (tmp_path / "away").rename(scene.folder)
    scene.wait(10)
    assert (scene.runs, scene.world.stored(scene.job).state.source_fault) == ([["old"]], None)
    (scene.folder / "old").unlink()
    scene.wait(10)
    assert scene.seen == {"old": None}


def test_changes_wait_while_no_run_can_be_queued(scene, paths):
    on, scene.world.settings = scene.world.settings, Settings(paths, {"cron": {"enabled": False}})
    scene.restart()
    scene.save("a")
    scene.wait(10)
    assert scene.runs == []
    scene.world.settings = on
    scene.restart()
    scene.wait(10)
    assert scene.runs == [["a"]]
