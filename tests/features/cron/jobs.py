"""Every kind of valid job, for round trips."""

from functools import cache

from hypothesis import assume
from hypothesis import strategies as st

from openclaw_cli.core import jobs
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import shell
from openclaw_cli.core.times import iso_utc
from openclaw_cli.core.variables import names_in
from openclaw_cli.features.cron.job_rules import check_job

NOW = 1_800_000_000_000  # 2027-01-15T08:00Z

text = st.text(st.characters(codec="utf-8") | st.sampled_from("\n\r\t\"'\\ "), max_size=12)
prose = text.filter(str.strip)
word = st.text("abc-1", min_size=1, max_size=5).map("a{}".format)
folder = word.map("/srv/{}".format)
templates = st.sampled_from(["${A}", "x$${A}", "$$${A}:${B}", "${not a name}"])
count = st.integers(1, 10**6)
zone = st.sampled_from([None, "UTC", "Asia/Tokyo"])


@cache  # Hypothesis checks each new strategy, which takes longer than drawing from it
def maybe(strategy):
    return st.none() | strategy


@cache
def some(strategy):
    return st.lists(strategy, max_size=3, unique=True).map(tuple)


@cache
def any_of(*values):
    return st.sampled_from(values)


switch = maybe(st.booleans())
schedules = st.one_of(
    st.builds(
        jobs.CronSchedule,
        st.sampled_from(["0 * * * *", "5 4 * * MON", "*/9 * * * * *"]),
        zone,
        st.sampled_from([None, 0, 1500, 300_000]),
    ),
    st.builds(jobs.EverySchedule, st.integers(10, 10**10), st.integers(0, 2 * NOW)),
    st.builds(jobs.AtSchedule, st.integers(NOW + 1, 2 * NOW).map(iso_utc)),
    st.builds(jobs.RruleSchedule, st.just("FREQ=WEEKLY;BYDAY=TU"), st.sampled_from([0, NOW - 1]), zone),
    st.builds(jobs.OnExitSchedule, prose, maybe(folder)),
    st.just(jobs.ManualSchedule()),
    st.builds(jobs.AfterSchedule, word, st.sampled_from(["ok", "error", "any"])),
    st.just(jobs.AfterSchedule("first", "any", ("second", "third"))),
    st.builds(jobs.WatchSchedule, st.tuples(folder)),
    st.builds(jobs.StreamSchedule, st.tuples(word, prose), maybe(folder), st.sampled_from([None, "line"])),
    st.just(jobs.StreamSchedule(("tail", "-F"), None, "match", r"^错误\s", 100, 2048)),
)
turns = st.builds(
    jobs.AgentTurn,
    prose,
    maybe(word),
    maybe(st.sampled_from(["off", "high"])),
    maybe(count),
    switch,
    maybe(some(st.sampled_from([*jobs.TOOLS, "*"]))),
    maybe(some(word)),
    some(word),
    switch,
    st.sampled_from([None, '{"type":"object","properties":{"价":{"const":null,"pattern":"\\\\d\'"}}}']),
)
webhooks = st.builds(jobs.Delivery, st.just("webhook"), to=st.just("https://a.example/x"), best_effort=switch)
chats = st.builds(
    jobs.Delivery,
    st.sampled_from(["announce", "none"]),
    st.sampled_from([None, "last", "slack"]),
    maybe(word),
    maybe(word),
    maybe(word | count),
    switch,
)
alerts = st.builds(
    jobs.FailureAlert,
    maybe(count),
    maybe(st.integers(0, 10**8)),
    switch,
    st.sampled_from([None, "announce"]),
    st.sampled_from([None, "slack"]),
    maybe(word),
    maybe(word),
)
deliveries = webhooks | chats | st.just(jobs.Delivery("announce", "last", follow_last=True))
argvs = prose.map(shell) | st.tuples(word, text)
variables = st.dictionaries(prose | st.just("snake_case"), text | templates, max_size=2)
ids = st.uuids().map(str)
names = prose.map(str.strip)
failure_alerts = switch | alerts
targets = word.map("slack:{}".format)


@st.composite
def valid_jobs(draw):
    schedule = draw(schedules)
    kind = draw(any_of("turn", "command", "event", "flow", "remind", "relay"))
    fields = {"session_target": "isolated", "delivery": draw(maybe(webhooks))}
    fields["locks"] = draw(any_of((), ("db",), ("db", "磁盘")))
    if kind in ("turn", "command"):
        fields["projects"] = draw(some(folder))
        fields["worktree"] = draw(switch) if fields["projects"] else None
        if fields["projects"] and fields["worktree"] is not False:
            fields["base"], fields["setup"] = draw(any_of((None, None), ("origin/main", "uv sync")))
        fields["queue"] = draw(maybe(word))
        fields["verify"] = draw(any_of(None, "make test"))
        if fields["verify"] and kind == "turn":
            fields["verify_attempts"] = draw(any_of(None, 0, 5))
        if fields.get("base") and not fields["queue"]:
            fields["branch"], fields["pull_request"] = "chore/{date}", draw(switch)
            if fields["pull_request"]:
                fields["forge"] = draw(any_of("gitea", "gitlab", None))
            else:
                fields["push"] = draw(switch)
    if kind != "event":
        fields["delivery"] = draw(maybe(deliveries))
    if kind == "turn":
        payload = draw(turns)
        if payload.tools_allow is None and not isinstance(schedule, jobs.AtSchedule | jobs.EventSchedule):
            fields["pacing"] = draw(any_of(None, jobs.Pacing("5m"), jobs.Pacing("1m30s", "4h")))
        fields["sandbox"] = draw(any_of(None, "workspace-write", "none", "read-only"))
        fields["allow_network"], fields["allow_web"] = draw(switch), draw(switch)
        fields["allow_hosts"] = draw(any_of(None, (), ("nas.local", "[::1]:8080")))
        fields["allow_read"] = draw(any_of(None, (), ("/srv/my notes, 笔记", "/var/log")))
        fields["allow_write"] = draw(any_of(None, (), ("/srv/out",)))
        fields["secrets"] = draw(any_of(None, (), ("A_TOKEN", "b")))
        fields["mcp"] = draw(any_of(None, (), ("mail",)))
        fields["daily_tokens"] = draw(maybe(count))
        fields["daily_cost_usd"] = draw(maybe(st.floats(0.001, 1e6)))
        if not fields["queue"]:
            fields["session_target"] = draw(any_of("isolated", "session:notes"))
    elif kind == "command":
        argv = draw(argvs)
        cwd = draw(maybe(word if fields["projects"] else folder))
        env = draw(maybe(variables))
        fill = bool(env and names_in(*env.values())) and draw(st.booleans())
        payload = jobs.Command(
            argv, cwd, env, draw(maybe(text)), *(draw(maybe(count)) for _ in range(3)), fill_env=fill
        )
    elif kind == "relay":
        payload = jobs.Relay()
    elif kind == "remind":
        payload = jobs.Reminder(draw(prose))
    elif kind == "event":
        payload, fields["session_target"] = jobs.SystemEvent(draw(prose)), "main"
    else:
        payload = jobs.FlowFile(draw(folder))
    if not isinstance(schedule, jobs.EventSchedule):
        fields["missed"] = draw(any_of("once", "skip", "all"))
        fields["missed_window_ms"] = draw(maybe(count))
        fields["overlap"] = draw(any_of("skip", "queue", "replace"))
    if kind == "relay" or draw(st.booleans()):
        others = some(any_of("/srv/my notes, 笔记.txt", "cmd:df -h, /", "mail:INBOX"))
        fields["sources"] = ("https://a.example/news?a=1,2", *draw(others))
        fields["source_select"], fields["on_change"] = draw(maybe(word)), draw(switch)
        fields["sources_within_rights"] = draw(switch) if kind in ("turn", "relay") else None
    fields["urgent"] = draw(switch)
    if isinstance(payload, jobs.Reminder):
        fields["nag_ms"] = draw(maybe(st.integers(1000, 10**7)))
    one_shot = isinstance(schedule, jobs.AtSchedule | jobs.OnExitSchedule)
    if not one_shot:
        fields["expect_every_ms"] = draw(maybe(count))
    if isinstance(schedule, jobs.EverySchedule):
        fields["workdays"] = draw(maybe(st.just("CN")))
    job = jobs.Job(
        id=draw(ids),
        name=draw(names),
        enabled=draw(st.booleans()),
        created_at_ms=NOW,
        updated_at_ms=NOW,
        schedule=schedule,
        wake_mode=draw(any_of("now", "next-heartbeat")),
        payload=payload,
        description=draw(maybe(text)),
        display_name=draw(maybe(text)),
        declaration_key=draw(maybe(word)),
        agent_id=draw(maybe(word)),
        session_key=draw(maybe(word)),
        delete_after_run=draw(switch if one_shot else maybe(st.just(False))),
        failure_alert=draw(failure_alerts),
        retries=draw(st.integers(0, 3)),
        when=draw(maybe(prose)),
        until=draw(maybe(prose)),
        deliver_to=draw(some(targets)),
        ping=draw(maybe(st.just("https://a.example/ping"))),
        **fields,
    )
    try:
        check_job(job)
    except UserError:
        assume(False)
    return job
