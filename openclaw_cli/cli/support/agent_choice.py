"""The agent that a command is about."""

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import warn
from openclaw_cli.config.settings import Agent
from openclaw_cli.core.errors import did_you_mean
from openclaw_cli.features.cron.job_rules import check_agent_id


def agent_id(typed: str | None) -> str | None:
    if typed is None:
        return None
    check_agent_id(typed.lower())
    return typed.lower()


def chosen_agent(typed: str | None) -> Agent:
    """The agent that `--agent` names. One that is not in the config is allowed, with a warning in case of a typo."""
    settings = context.settings()
    agent = settings.agent(agent_id(typed))
    if agent.id not in settings.agent_ids:
        near = did_you_mean(agent.id, settings.agent_ids)
        warn(f"The config has no agent {agent.id}: it gets the defaults and a workspace of its own. {near}".rstrip())
    return agent
