"""Build a run without a store, as a worker does."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.runs import Audience, Input, Outcome, Place, RunSpec, Stages
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.turn import converse
from openclaw_cli.runner.run import Run

PARTS = {"grants": Grants, "audience": Audience, "place": Place, "input": Input, "stages": Stages}


class RecordingHost:
    def __init__(self, messages=()):
        self.messages = list(messages)
        self.logged = ""
        self.actions = []
        self.kept_thread = None
        self.thread_cost = 0
        self.spent = []
        self.kept_recap = None

    def log(self, text):
        self.logged += text

    def result_store(self):
        return None

    def spend(self, usage, cost_usd):
        self.spent.append((usage, cost_usd))

    async def over_budget(self, *, is_free):
        return None

    async def transcript(self):
        return list(self.messages)

    async def record(self, messages):
        self.messages += messages

    async def rewrite(self, messages):
        self.messages = list(messages)

    async def recap(self):
        return self.kept_recap

    async def keep_recap(self, recap):
        self.kept_recap = recap

    async def thread(self):
        return self.kept_thread and (self.kept_thread, self.thread_cost)

    async def keep_gate(self, output):
        self.gate_output = output

    async def begin_acting(self):
        pass

    async def keep_thread(self, thread, cost_usd):
        self.kept_thread, self.thread_cost = thread, cost_usd

    async def subagent_results(self):
        return None

    async def carry_out(self, spec):
        return Outcome("succeeded", f"The host got {spec.input.data!r}.")

    async def job_scripts(self):
        return []

    async def act(self, action):
        self.actions.append(action)
        return "Noted."


def make_spec(payload, **fields):
    """A spec from flat fields, each of which goes to the part that has it."""
    for name, part in PARTS.items():
        if own := {key: fields.pop(key) for key in part.__struct_fields__ if key in fields}:
            fields[name] = part(**own)
    return RunSpec(**{"id": "run-1", "label": "test", "trigger": "cron", "agent_id": "main", **fields}, payload=payload)


def make_run(paths, owner, payload, config=None, host=None, workdir=None, **fields):
    settings = Settings(paths, config or {})
    workdir = workdir or settings.agent().workspace
    workdir.mkdir(parents=True, exist_ok=True)
    return Run(make_spec(payload, **fields), settings, host or RecordingHost(), owner, workdir)


async def run_turn(run, work=converse):
    return await TurnState(run).conclude(work)
