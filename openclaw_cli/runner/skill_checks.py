"""What is said about skills before any run: when a job is saved, and by `doctor`."""

from collections.abc import Iterator

from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.rights import Rights
from openclaw_cli.runner.agent.skills.catalog import Catalog
from openclaw_cli.runner.agent.skills.offer import make_offer
from openclaw_cli.runner.providers.catalog import ACP_PREFIX, model_chain


def catalog_for(
    settings: Settings, agent_id: str | None, project: str | None, rights: Rights, model: str | None = None
) -> Catalog:
    outside = any(name.startswith(ACP_PREFIX) for name in model_chain(settings, agent_id, model, ())[:1])
    return Catalog(settings, agent_id, project, rights, outside=outside)


def skill_warnings(
    settings: Settings, agent_id: str | None, project: str | None, rights: Rights, turn: AgentTurn
) -> Iterator[tuple[str, bool]]:
    """Yield each warning about a turn's skills, and whether it would fail the run.

    A skill that an outside agent cannot have is refused.
    """
    catalog = catalog_for(settings, agent_id, project, rights, turn.model)
    for name in turn.skills:
        catalog.check_usable_outside(name)
    try:
        offer = make_offer(settings, catalog, turn, expanded(project or settings.agent(agent_id).workspace))
    except UserError as error:
        yield f"Runs will fail. {error}", True
    else:
        yield from ((each.message, False) for each in offer.warnings if each.code == "skill_unavailable")


def agent_warnings(settings: Settings) -> Iterator[str]:
    """Warn of skills that cannot be read, and of unused config. A skill whose gates are shut is no fault."""
    for agent in map(settings.agent, settings.agent_ids):
        catalog = catalog_for(settings, agent.id, None, agent.rights)
        yield from (f"{each.name}: {each.problem}" for each in catalog.skills if each.enabled and each.folder.problem)
        yield from unclaimed_entries(settings, catalog)


def unclaimed_entries(settings: Settings, catalog: Catalog) -> Iterator[str]:
    """Warn of config that points at nothing. Unowned variables would go to the first skill written by that name."""
    for place in catalog.places:
        if place.source == "extra" and not place.path.is_dir():
            yield f"skills.load.extraDirs names {place.path}, which is not a folder."
    known = {skill.name.casefold() for skill in catalog.skills} | catalog.in_other_workspaces
    for name, entry in settings.config.skills.entries.items():
        if entry.has_variables and not entry.path and name.casefold() not in known:
            yield (
                f"skills.entries.{name} has variables but no skill, so a model could claim them by writing one. "
                "Remove the entry, or set its path to the skill's folder."
            )
