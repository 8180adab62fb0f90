"""Flow files, and flows started on a `World`."""

import tomli_w

from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.flow_file import read_flow
from openclaw_cli.features.flows.tables import flows
from tests.support.runs import make_spec


def step(step_id, *needs, **keys):
    return {"id": step_id, "needs": list(needs), **({} if "message" in keys else {"command": "true"}), **keys}


def write_flow(folder, *steps, name="report"):
    file = folder / "flow.toml"
    file.write_text(tomli_w.dumps({"name": name, "steps": list(steps)}), encoding="utf-8")
    return file


def start_flow(world, *steps):
    file = write_flow(world.settings.paths.state.parent, *steps)
    return world.write(
        flow_control.start_flow, world.settings, read_flow(file), make_spec(FlowFile(str(file))), world.now
    )


def fresh(world, flow):
    return world.read(flows.get, flow.id)
