"""Give a turn its skills, before any model is called."""

import asyncio

from openclaw_cli.core.text import one_line
from openclaw_cli.runner.agent.skills.catalog import Catalog
from openclaw_cli.runner.agent.skills.offer import Offer, make_offer
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.trust import Trust


async def take_skills(state: TurnState, *, outside: bool = False) -> str:
    """Grants `state.run` their folders and variables, and returns their section of the prompt."""
    run = state.run
    await Trust(state).recover()

    def look() -> Offer:
        catalog = Catalog(run.settings, run.spec.agent_id, run.spec.place.project, run.spec.rights, outside=outside)
        return make_offer(run.settings, catalog, state.turn, run.workdir)

    offer = await asyncio.to_thread(look)
    for warning in offer.warnings:
        state.warn(warning.code, warning.message)
    if offer.left_out:
        state.note(f"Skills left out: {one_line(', '.join(offer.left_out), 400)}. See why with: openclaw skills check")
    folders = [path for skill in offer.skills for path in (skill.folder.path, *skill.programs)]
    state.run = run.granting(folders, offer.variables)
    return offer.prompt
