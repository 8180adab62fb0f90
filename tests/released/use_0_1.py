"""What the recorder does with every release: all that 0.1.0 can store and print."""

import signal
import time

import tomli_w

from tests.released.scene import make_project, write_files
from tests.support.gateway import eventually

FILES = {
    "release.toml": """name = "release"
[[steps]]
id = "build"
command = "echo built | tee -a builds"
[[steps]]
id = "publish"
needs = ["build"]
approval = true
command = "cat > published"
""",
    "quick.toml": """[[steps]]
id = "gather"
command = ["echo", "42"]
retries = 1
[[steps]]
id = "write"
needs = ["gather"]
message = "Sum it up."
""",
    "broken.toml": '[[steps]]\nid = "check"\ncommand = "test -e mended"\n',
    "jobs.toml": '[[jobs]]\nname = "declared"\nevery = "7d"\ncommand = "echo declared"\n',
    "crontab": "0 3 1 6 * echo imported\n",
    "openclaw.json": '{"cron": {"maxConcurrentRuns": 4}, "browser": {"enabled": true}}',
    "state/workspace/HEARTBEAT.md": "- Look at the disk.\n",
    "state/hooks/journal/HOOK.md": "---\nname: journal\ndescription: Keeps events\n"
    'metadata: {"openclaw": {"events": ["cron:finished"]}}\n---\n',
    "state/hooks/journal/handler": "#!/bin/sh\ncat > /dev/null\n",
}

# A name, then the flags of `cron add`.
JOBS = """
cron --cron '0 9 1 6 *' --tz Asia/Shanghai --stagger 5m --command 'echo 你好' --description Greets --display-name 问候
seconds --cron '30 0 9 1 6 *' --exact --command-argv '["cat"]' --command-input text --command-env A=b
    --command-cwd @ROOT@ --timeout-seconds 50 --no-output-timeout-seconds 40 --output-max-bytes 4096 --no-deliver
rrule --rrule 'FREQ=YEARLY;BYMONTH=6;BYMONTHDAY=1;BYHOUR=9' --tz Europe/Paris --command 'echo r' --missed skip
    --missed-window 1h --overlap queue --retries 2 --webhook @URL@/hook --ping @URL@/ping
at --at 2099-01-01T00:00:00Z --system-event 'Take the bread out.' --wake next-heartbeat --keep-after-run
once --at 2099-01-01T09:00 --tz Europe/Paris --command 'echo once' --delete-after-run
on-exit --on-exit 'until [ -e mended ]; do sleep 0.1; done' --on-exit-cwd @ROOT@ --command 'echo ended' --keep-after-run
alarm --every 7d
turn --every 7d --message 'Plan my day.' --model local/small --fallbacks local/large --thinking low --tools read,write
    --light-context --timeout-seconds 90 --daily-tokens 100000 --daily-cost 5 --sandbox read-only --agent ops
    --announce --channel telegram --to 123 --account work --thread-id 9 --best-effort-deliver --deliver-to inbox
last --every 7d --message Hello. --channel last --sandbox none --allow-network --missed all --overlap replace
named-session --every 7d --message 'Go on.' --session session:diary --declaration-key diary
current-session --every 7d --message 'Go on.' --session current --session-key agent:main:notes
from-session --every 7d --from-session notes
worktree --every 7d --message 'Write the notes.' --project @ROOT@/project --worktree
local --every 7d --command pwd --project @ROOT@/project --project @ROOT@/state/workspace --local
draft --every 7d --message 'Tell the team.'
spawner --every 7d --message 'Hand it over.'
flow --every 7d --flow @ROOT@/quick.toml
alerts --every 7d --command 'test -e @ROOT@/mended' --failure-alert --failure-alert-after 1 --failure-alert-cooldown 2h
    --failure-alert-include-skipped --failure-alert-mode announce --failure-alert-channel telegram
    --failure-alert-to 123 --failure-alert-account-id work
alert-hook --every 7d --command 'test -e @ROOT@/mended' --retries 1 --failure-alert-mode webhook
    --failure-alert-to @URL@/hook --failure-alert-exclude-skipped
gated --every 7d --command 'echo open' --when 'test -e @ROOT@/mended' --no-failure-alert
until --every 7d --command 'echo again' --until 'test ! -e @ROOT@/mended'
timeout --every 7d --command 'test -e @ROOT@/mended || sleep 60' --timeout-seconds 1
slow --every 7d --command 'test -e @ROOT@/mended || sleep 60'
budget --every 7d --message Hello. --daily-tokens 1
refused --every 7d --command 'echo refused' --webhook @URL@/gone
late --every 7d --command 'echo late result' --webhook @URL@/late
queued --every 7d --command 'echo from the queue'
disabled --every 7d --command 'echo off' --disabled
removed --every 7d --command 'echo gone'
remote --every 7d --command 'echo far' --queue builds --disabled
outside --every 7d --message '[["say", "Coded."]]' --model acp/coder --sandbox none
"""

# Every command that has --json, in an order in which each has something to act on. Braces name one of IDS.
CALLS = """
status; doctor; logs; cron list --all; cron show turn; cron get turn; cron why alerts; cron why cron; cron next cron
cron next '0 9 * * *'; cron agenda --hours 200; cron usage; cron status; cron export; cron runs slow; cron runs turn
cron runs rrule; cron runs worktree; cron runs gated; cron runs flow; cron runs alert-hook; cron runs late
cron runs removed; cron runs refused; cron get missing; tasks list; tasks show {task}; tasks logs {task}; tasks audit
tasks wait {task}; tasks flow list; tasks flow show release; heartbeat status; heartbeat history
system heartbeat last; hooks list; hooks info journal; hooks check; inbox list --all; inbox show --all
deliveries list; deliveries show {delivery}; sessions list --all-agents; sessions show notes
sessions show {tool_session}; worktrees list; worktrees diff {worktree}; gateway status; config get
config get cron.enabled; config path; config validate; channels list; channels test telegram:123
tasks notify {queued} done_only; tasks cancel {queued}; tasks retry {task} --wait; tasks maintenance
tasks maintenance --apply; tasks flow run quick.toml --wait; tasks flow resume broken --wait
inbox pin {item}; inbox unpin {item}; inbox archive {item}; inbox approve {draft}; inbox reject {other_draft}
tasks flow cancel release; deliveries retry {refused}; deliveries drop {refused}; worktrees apply {worktree}
worktrees prune {worktree} --force; agent -m Hello; heartbeat run; heartbeat disable; heartbeat enable
system heartbeat disable; system heartbeat enable; system event --text Hello; sessions reset notes; sessions cleanup
hooks disable journal; hooks enable journal; cron add --name new --every 1d --command true
cron add --name dry --every 1d --command true --dry-run; cron edit new --retries 1; cron disable new; cron enable new
cron run new --wait; cron run new --due; cron run new; cron rm new; cron import crontab; cron apply jobs.toml
agent -m Hello --background; config set worktrees.keep 5; config unset worktrees.keep; config import openclaw.json
gateway install; gateway uninstall; gateway stop; backup create saved.db; backup restore saved.db
"""
CALLS_WITH_GATEWAY = "gateway status; cron status; gateway stop"
IDS = {
    "task": "SELECT id FROM tasks WHERE label LIKE 'seconds%'",
    "queued": "SELECT id FROM tasks WHERE status = 'queued'",
    "delivery": "SELECT id FROM deliveries WHERE status = 'pending'",
    "refused": "SELECT id FROM deliveries WHERE status = 'failed'",
    "item": "SELECT id FROM inbox WHERE kind = 'result' AND worktree IS NULL",
    "draft": "SELECT id FROM inbox WHERE target IS NOT NULL ORDER BY seq",
    "other_draft": "SELECT id FROM inbox WHERE target IS NOT NULL ORDER BY seq DESC",
    "worktree": "SELECT name FROM worktrees",
    "tool_session": "SELECT session_key FROM messages WHERE message LIKE '%NOTES.md%'",
}


def set_up(run, server):
    models = [{"id": name, "contextWindow": 64_000, "cost": {"input": 1, "output": 2}} for name in ("small", "large")]
    telegram = {"botToken": "1:test-token", "apiRoot": f"{server.url}/telegram"}
    config = {
        "agents": {
            "defaults": {"model": "local/large", "heartbeat": {"every": "24h"}},
            "entries": {"main": {"default": True}, "ops": {}},
        },
        "models": {"providers": {"local": server.provider(models=models)}},
        "acp": {"agents": {"coder": {"command": ["true"]}}},
        "channels": {"telegram": {**telegram, "accounts": {"work": telegram}}},
        "cron": {"webhookToken": "test-webhook-token"},
        "gateway": {"drainSeconds": 1},
    }
    write_files(run.root, {**FILES, "state/config.toml": tomli_w.dumps(config)})
    make_project(run.root / "project")
    run("hooks enable journal")
    run("agent --session-key notes -m 'The code word is 芝麻.'")
    run.add_jobs(JOBS)
    run("cron apply jobs.toml")


def make_history(run, server):
    def start_slow():
        run("cron run slow")
        return eventually(lambda: run.sql("SELECT id FROM tasks WHERE label = 'slow' AND status = 'running'"))[0]

    ran = "cron seconds rrule at alarm turn named-session worktree local draft draft spawner flow alerts alert-hook"
    for name in f"{ran} gated until timeout budget budget refused removed".split():
        run(f"cron run {name} --wait", check=False)
    run("cron rm removed")
    run("heartbeat run")
    run("tasks run --name by-hand -- echo typed")
    run("tasks flow run broken.toml --wait", check=False)
    run("tasks flow run release.toml --wait --wait-timeout 3s", check=False)
    with run.gateway(ended_by=signal.SIGKILL):
        run(f"tasks cancel {start_slow()}")
        start_slow()
    run("cron edit slow --every 1s --missed skip")
    time.sleep(4)  # slots to miss
    with run.gateway():
        eventually(lambda: run.sql("SELECT 1 FROM history WHERE entry LIKE '%overlap%'"))
    run("cron edit slow --every 7d")


def leave_waiting(run, server):
    server.routes["late"] = lambda request: request.reply(503)
    run("cron run late --wait", check=False)


def finish(run):
    run("cron run queued")
    run("system event --text 'The deploy is done.'")
