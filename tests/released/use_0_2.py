"""What the recorder does with release 0.2.0 and later ones: the kinds of waiting work that 0.1.0 lacked."""

import json
import signal
import subprocess

from tests.released.scene import git, make_counterparts, write_files
from tests.support.gateway import eventually
from tests.support.telegram import GROUP, OWNER, TOKEN, Telegram

FILES = {
    "review.toml": """name = "review"
project = "project"
setup = "echo review >> @ROOT@/stages; touch prepared"
[[steps]]
id = "draft"
command = "tee DRAFT"
[[steps]]
id = "inspect"
needs = ["draft"]
approval = true
message = "Show your rights in @ROOT@"
allowNetwork = true
secrets = ["SHOP_KEY"]
[[steps]]
id = "tidy"
when = "always"
command = "cat DRAFT prepared > @ROOT@/tidied"
""",
    "port.toml": """name = "port"
[[steps]]
id = "begin"
command = "echo begun >> PORT"
[[steps]]
id = "stall"
needs = ["begin"]
command = "test -e @ROOT@/mended || sleep 60; echo ended >> PORT; cat PORT"
""",
    "relay.toml": """name = "relay"
[[steps]]
id = "first"
command = "cat"
[[steps]]
id = "second"
needs = ["first"]
command = "sed 's/^/relayed /'"
""",
    "stall.toml": '[[steps]]\nid = "stall"\ncommand = "sleep 60"\n',
    "unread.txt": "news from the gate\n",
    "lines.txt": "ERROR one\nfine\nERROR two\n",
    "scans/old.txt": "old\n",
    "granted/list.txt": "granted\n",
    "state/workspace/chart.csv": "week,sales\n1,42\n",
    "state/workspace/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: How to tidy.\n---\nFold the socks.\n",
}
CONFIG = {
    "mcp.servers.mail.command": "@ROOT@/bin/mail-server",
    "agents.entries.wide.rights.allowNetwork": "true",
    "agents.entries.wide.rights.secrets": '["SHOP_KEY"]',
    "channels.telegram.accounts.phone.botToken": TOKEN,
    "channels.telegram.accounts.phone.apiRoot": "@URL@",
    "channels.telegram.accounts.phone.allowFrom": f'["{OWNER}"]',
    "channels.telegram.accounts.phone.listen": "true",
}

JOBS = f"""
remind --every 7d --remind 喝茶
noted --every 7d --message 'Keep track.' --pacing-min 5m --pacing-max 12h --skill tidy --allow-web
    --allow-host 127.0.0.1
leader --manual --command 'echo led' --keep-background
follower --after leader --after-status any --command 'sed "s/^/after /"'
watcher --watch @ROOT@/scans --command cat
stream --stream-command '["sh", "-c", "cat lines.txt; : > lines.txt; exec sleep 600"]' --stream-cwd @ROOT@
    --stream-match ERROR --stream-batch-ms 100 --stream-max-batch-bytes 4096 --command cat --disabled
mailer --manual --message 'Send the mail.' --mcp mail --to telegram:201
mailed --manual --message 'Send the mail.' --mcp mail --to telegram:202
offer --manual --command 'echo one > one.txt' --project @ROOT@/project --base origin/main --branch offer --pull-request
offered --manual --command 'echo two > two.txt' --project @ROOT@/project --base origin/main --branch offered
    --pull-request
lasting --manual --message 'Write the notes.' --project @ROOT@/project --session session:work
    --allow-read @ROOT@/granted --setup 'echo lasting >> @ROOT@/stages; touch prepared'
chore --manual --message 'Write the notes.' --project @ROOT@/project --base origin/main
    --until 'echo until >> @ROOT@/stages; false' --when 'echo when >> @ROOT@/stages'
    --setup 'echo setup >> @ROOT@/stages; touch prepared' --verify 'test -e prepared -a -e NOTES.md' --verify-attempts 1
    --branch chore/notes --pull-request
unwanted --manual --command 'echo ran' --when false
complete --manual --command 'echo ran' --until true
retried --manual --when 'cat @ROOT@/unread.txt && rm @ROOT@/unread.txt' --command 'test -e @ROOT@/mended && cat'
    --retries 3
fed --manual --command cat
granted --manual --message 'Show your rights in @ROOT@' --allow-network --secret SHOP_KEY --allow-read @ROOT@/granted
withheld --manual --message 'Show your rights in @ROOT@' --agent wide --no-allow-network --secret '' --sandbox read-only
unconfined --manual --message 'Show your rights in @ROOT@' --sandbox none
reader --manual --message 'Delegate to quick: Show your rights in @ROOT@' --allow-web --to telegram:301
    --when 'echo reader >> @ROOT@/stages'
stuck --manual --message 'Delegate to endless: Take your time.' --to telegram:302
delegate --manual --message 'Delegate to waiting: Show your rights in @ROOT@' --mcp mail --secret SHOP_KEY
    --sandbox read-only --to telegram:303
chart --manual --message 'Draw the chart.' --to telegram:401
boxes --manual --message 'Count the boxes.' --channel telegram --account phone --to {OWNER}
long --manual --command 'printf %020000d 0' --webhook @URL@/large
large --manual --command 'printf %0400000d 0' --output-max-bytes 1048576 --webhook @URL@/large
port --manual --flow @ROOT@/port.toml --project @ROOT@/project --to telegram:501
"""

CALLS = """
health; report; cron scratch noted; cron scratch remind --set Hot; cron resync; cron show chore; cron show stream
cron runs offer; cron runs noted; tasks flow show review; tasks flow show port; worktrees list --all; models list
models test; mcp list; mcp test mail; skills list; skills info tidy; skills check; channels status
message send --channel telegram --target 123 --message Hello; worktrees discard {lasting}
setup --remind Stretch --schedule 1d; cron apply jobs.toml --check
"""
IDS = {"lasting": "SELECT name FROM worktrees WHERE persistent"}


def set_up(run, server):
    write_files(run.root, {name: text.replace("@ROOT@", str(run.root)) for name, text in FILES.items()})
    make_counterparts(run.root)
    git(run.root / "project", "remote", "add", "origin", run.root / "remote")
    for key, value in CONFIG.items():
        run(f"config set {key} '{value}'")
    run.add_jobs(JOBS)


def make_history(run, server):
    for name in ("remind", "noted", "mailer", "mailed", "offer", "offered", "lasting"):
        run(f"cron run {name} --wait")
    run("tasks flow run review.toml --input 初稿 --wait --wait-timeout 3s", check=False)
    _propose(run, "cron_add", name="proposed", schedule="every 7d", command="echo proposed")
    _propose(run, "cron_edit", job="declared", command="echo reworded")


def _propose(run, tool, **arguments):
    """Ask as a client of `mcp serve` does."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    options = run.options | {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(run.argv("mcp serve"), **options) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            return process.stdout.readline() if "id" in message else None

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        answer = send(id=2, method="tools/call", params={"name": tool, "arguments": arguments})
        assert "awaiting_approval" in answer, answer


def leave_waiting(run, server):
    """With one seat for jobs and one for subagents, work that never ends keeps all that follows it queued."""
    phone = Telegram(server)
    accept = server.routes["telegram"]
    server.routes["telegram"] = lambda request: (
        request.reply(503) if "sendDocument" in request.path else accept(request)
    )
    server.routes["large"] = lambda request: request.reply(503)
    run("config set cron.maxConcurrentRuns 1")
    run("config set agents.defaults.subagents.maxConcurrent 1")
    _block_a_flow(run)
    for name in ("boxes", "chart", "long", "large", "leader", "reader", "stuck", "delegate", "retried"):
        run(f"cron run {name}")
    run("tasks flow run relay.toml --input baton")
    run("cron run slow")  # it takes the seat ahead of what those lead to
    run("cron enable stream")
    with run.gateway(ended_by=signal.SIGKILL):
        _wait_for_task(run, "slow", "running")
        _queue_messages(run, phone)
        _queue_runs(run)
    run("config unset cron.maxConcurrentRuns")
    run("config unset agents.defaults.subagents.maxConcurrent")


def _block_a_flow(run):
    run("cron run port")
    with run.gateway(ended_by=signal.SIGKILL):
        _wait_for_task(run, "%stall", "running")


def _queue_messages(run, phone):
    phone.write("My cat is called 芝麻.")
    phone.wait_for("Noted.", count=2)  # the first is the result of boxes
    for text in ("Take your time.", "What is my cat called?"):
        phone.write(text)
        phone.write(f"@claw_bot {text}", chat=GROUP)
    phone.wait_until_confirmed()


def _queue_runs(run):
    run("cron add --name slot --at 1s --keep-after-run --command 'echo on time'")
    for name in ("chore", "unwanted", "complete", "granted", "withheld", "unconfined"):
        run(f"cron run {name}")
    run("cron run fed --input 输入")
    run("agent --session-key errand -m 'Run the errand.' --background")
    for name in ("mailed", "offered"):
        (item,) = run.sql(
            f"SELECT inbox.id FROM inbox, jobs WHERE kind = 'approval' AND job_id = jobs.id AND name = '{name}'"
        )
        run(f"inbox approve {item}")
    # A queued run keeps what it was queued with, so these show whether that is read from the task.
    run("cron edit granted --clear-secret --clear-allow-read --no-allow-network")
    run("cron edit withheld --sandbox none")
    write_files(run.root, {"scans/new.txt": "new\n"})
    for name in ("slot", "watcher", "stream"):
        _wait_for_task(run, name, "queued")


def finish(run):
    """Leave a task that seems to be running, and an alert that has yet to be sent out."""
    with run.process("tasks flow run stall.toml --wait", ended_by=signal.SIGKILL):
        _wait_for_task(run, "%stall", "running")
    with run.process("tasks run --name cut-off -- sleep 60", ended_by=signal.SIGKILL):
        _wait_for_task(run, "cut-off", "running")


def _wait_for_task(run, label, status):
    eventually(lambda: run.sql(f"SELECT 1 FROM tasks WHERE label LIKE '{label}' AND status = '{status}'"))
