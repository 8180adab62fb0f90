"""Whether an outside agent may run, and whether it can be confined. Asked when a job is added and on each run."""

from openclaw_cli.config.policy import Policy
from openclaw_cli.config.schema import AcpAgent
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights
from openclaw_cli.host.sandbox import confine


def check_agent(policy: Policy, name: str, agent: AcpAgent, rights: Rights) -> None:
    key = f"acp.agents.{name}"
    _require(policy, Rights(allow_network=True), f"acp/{name} needs the network, which its commands then have too.")
    if agent.read and rights.sandbox != "none":
        _require(policy, Rights(allow_read=agent.read), f"{key}.read does what --allow-read does.")
    if agent.state:
        _require(policy, Rights("none"), f"{key}.state lets it write outside the sandbox.")


def require_confinement(name: str, rights: Rights) -> None:
    """Raise if the rights ask for a sandbox and this machine has none. It starts a process to find out."""
    or_else = "Or let it read and change all that you can, with --sandbox none."
    if rights.sandbox != "none" and (problem := confine.sandbox_problem(or_else)):
        raise UserError(
            f"acp/{name} cannot be confined, so it does not run. {problem.cause}", problem.remedy, lack="sandbox"
        )


def _require(policy: Policy, rights: Rights, need: str) -> None:
    try:
        policy.check_rights(rights)
    except UserError as error:
        raise UserError(f"{need} {error.cause}", error.remedy) from None
