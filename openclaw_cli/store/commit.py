"""How a short command calls a service. The gateway hands the same functions to its batching writer."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from openclaw_cli.store.database import Store, Tx

P = ParamSpec("P")
T = TypeVar("T")


def commit(store: Store, service: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    with store.write() as tx:
        return service(tx, *args, **kwargs)
