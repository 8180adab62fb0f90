from openclaw_cli.core.schedule.schedules import next_slot


def coming(schedule, after, count, job_id=""):
    """The next slots, or as many as there are."""
    slots = []
    while len(slots) < count and (after := next_slot(schedule, after, job_id)) is not None:
        slots.append(after)
    return slots
