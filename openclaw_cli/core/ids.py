"""Ids of jobs, tasks, deliveries and the rest."""


def new_id() -> str:
    from uuid import uuid4  # it imports `platform`, which commands that only read can do without

    return str(uuid4())
