"""A job and its flow: retries, resumes, and what a step costs."""

import sqlite3

import msgspec
import pytest

from openclaw_cli.core.durations import DAY, MINUTE, SECOND
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.flow_file import read_flow
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.ledger.tables import tasks
from tests.features.cron.test_inputs import OFFLINE
from tests.support.flows import fresh, start_flow, step, write_flow
from tests.support.world import FAILED, World


def after_the_first_step(world, tmp_path, **fields):
    file = write_flow(tmp_path, step("pay"), step("tell", "pay"))
    job = world.add("every 1d", FlowFile(str(file)), **fields)
    (task,) = world.tick(DAY)
    spec = world.read(tasks.spec_of, task.id)
    flow = world.write(flow_control.start_flow, world.settings, read_flow(file), spec, world.now, task)
    world.run()
    return job, flow


def steps_run(world):
    return [task.step_id for task in world.tasks() if task.step_id]


def test_a_jobs_retry_resumes_its_flow(paths, tmp_path):
    job, flow = after_the_first_step(world := World(paths), tmp_path, retries=1)
    world.run(0, FAILED)
    (retry,) = world.tick(SECOND)
    assert world.read(tasks.spec_of, retry.id).input.resumes == flow.id
    world.write(flow_control.continue_flow, world.settings, flow.id, retry, world.now)
    world.run()
    assert (steps_run(world), world.story(job)) == (["pay", "tell", "tell"], ["error", "ok"])


@pytest.mark.parametrize("retries", [0, 1])
def test_a_job_follows_a_flow_that_is_resumed_by_hand(paths, tmp_path, retries):
    job, flow = after_the_first_step(world := World(paths), tmp_path, retries=retries)
    world.run(0, FAILED)
    world.write(flow_control.resume_flow, world.settings, flow, world.now)
    world.run()
    assert (world.story(job), world.stored(job).state.consecutive_errors) == (["error", "ok"], 0)
    assert (world.tick(MINUTE), steps_run(world)) == ([], ["pay", "tell", "tell"])


def test_the_failing_steps_output_is_in_the_jobs_error_and_log(paths, tmp_path):
    job, flow = after_the_first_step(world := World(paths), tmp_path)
    world.run(0, Outcome("failed", "card declined", "The command exited with code 3."))
    assert "Its output ends: card declined" in world.history(job)[0]["error"]
    assert "card declined" in world.read(tasks.log_since, flow.task_id, 0)[0][1]


def test_a_step_that_reached_no_model_waits_for_one(paths, tmp_path):
    job, _ = after_the_first_step(world := World(paths), tmp_path)
    world.run(0, OFFLINE)
    world.run(MINUTE)
    assert (steps_run(world), world.story(job)) == (["pay", "tell", "tell"], ["ok"])


SHAPES = {
    "chain": lambda n: [step("s0"), *(step(f"s{i}", f"s{i - 1}") for i in range(1, n))],
    "fan": lambda n: [*(step(f"s{i}") for i in range(1, n)), step("end", *(f"s{i}" for i in range(1, n)))],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_steps_cost_ten_times_the_work(paths, monkeypatch, shape):
    world, decode, work = World(paths), msgspec.json.decode, {}
    connection: sqlite3.Connection = world.store.connection()

    def counted(stored, **options):
        work["decoded"] += len(stored)
        return decode(stored, **options)

    def cost(size):
        work.update(decoded=0, instructions=0)
        flow = start_flow(world, *SHAPES[shape](size))
        while world.run():
            pass
        assert fresh(world, flow).status == "succeeded"
        assert len(world.read(flows.steps, flow.id)) == size
        return dict(work)

    monkeypatch.setattr(msgspec.json, "decode", counted)
    connection.set_progress_handler(lambda: work.update(instructions=work["instructions"] + 1), 1)
    small, large = cost(20), cost(200)
    assert {name: large[name] / small[name] for name in work if large[name] > 12 * small[name]} == {}
