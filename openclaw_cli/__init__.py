"""Cron, a task ledger and a heartbeat for agents. Only `main` and `__version__` are public."""

__version__ = "0.3.3"


def main(argv: list[str] | None = None) -> int:
    """Run one `openclaw` command line and return its exit code."""
    from openclaw_cli.cli.entry import start

    return start(argv)
