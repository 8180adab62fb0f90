"""The one table of features. The core reaches a feature only through it, and loads each part when it is needed."""

from typing import NamedTuple


class Feature(NamedTuple):
    name: str  # its folder in `features/`
    plugin: bool = False  # it has a `plugin.py`, whose `PLUGIN` takes part in the life of tasks


# A feature may import those before it, and none after it. `make lint` checks that.
FEATURES = (
    Feature("heartbeat", plugin=True),
    Feature("cron", plugin=True),
    Feature("flows", plugin=True),
    Feature("chores", plugin=True),
    Feature("chat", plugin=True),
)
