"""The calls that `reading` times, in an order in which each finds what it needs and the last leave no job behind.

A line that starts with + only prepares the next, and is not timed. A name in capitals is filled in by reading.py.
tests/test_benchmarks.py fails if a command, a chat command or an MCP tool is missing here.
"""

_READING = """
status
health
doctor
doctor --thorough
metrics
report
report --json
report --html FILE
logs
cron list
cron list --json
cron status
cron agenda
cron usage
cron export
cron runs
cron runs --query nowhere
cron runs --limit 1000000 --json
cron runs JOB
cron show JOB
cron get JOB
cron why JOB
cron next JOB
cron scratch JOB
tasks list
tasks list --json
tasks show TASK
tasks logs TASK
tasks wait TASK
tasks audit
tasks maintenance
tasks flow list
tasks flow list --json
tasks flow show FLOW
inbox list
inbox list --limit 1
inbox list --limit 1000000
inbox list --json
deliveries list
deliveries list --json
deliveries show DELIVERY
sessions list
sessions list --limit all --json
sessions show SESSION
heartbeat status
heartbeat history
system heartbeat last
gateway status
gateway call cron.list
gateway call cron.runs
gateway call tasks.list
config get
config path
config validate
models list
channels list
channels status
hooks list
hooks info note
hooks check
skills list
skills info notes
skills check
mcp list
completion bash
"""

_WRITING = """
cron add '0 9 * * 1-5' --name extra --command date
cron edit extra --description More
cron disable extra
cron enable extra
cron pause extra
cron resume extra
cron pause --all
cron resume --all
cron skip extra
cron run extra --wait
cron test extra
cron resync
cron rm extra
+cron add 'every 1d' --name tea --remind Tea
+cron run tea --wait
cron snooze tea 1h
cron done tea
cron apply jobs.toml
+cron rm applied
cron import crontab --dry-run
tasks run -- false
tasks retry NEWEST_TASK
tasks notify NEWEST_TASK silent
tasks cancel NEWEST_TASK
tasks flow run broken.toml --wait
tasks flow resume broken
tasks flow cancel broken
tasks flow run asking.toml
inbox approve APPROVAL
+tasks flow run asking.toml
inbox reject APPROVAL
inbox show ITEM
inbox pin ITEM
inbox unpin ITEM
inbox archive NEWEST_ITEM
message send --target telegram:1 --message Hello
+message send --target telegram:403 --message Hello
deliveries retry --all
deliveries drop --all
channels test
agent --message Hello --session-key spare
sessions reset spare
sessions delete spare --yes
sessions cleanup
system event --text Hello
heartbeat run
heartbeat disable
heartbeat enable
system heartbeat disable
system heartbeat enable
hooks enable note
hooks disable note
config set cron.maxConcurrentRuns 4
config unset cron.maxConcurrentRuns
config import openclaw.json --dry-run
models test
mcp test
+config set mcp.servers.remote.url http://127.0.0.1:9/mcp
mcp logout remote
+config unset mcp.servers.remote
+cron add --manual --name tidy --project repo --worktree --command 'date >> a.txt'
+cron run tidy --wait
worktrees list
worktrees diff WORKTREE
worktrees discard WORKTREE
+cron run tidy --wait
worktrees apply WORKTREE
+tasks run -- git -C repo checkout .
worktrees prune
+cron rm tidy
tasks maintenance --apply
gateway run --once
"""

_IN_CHAT = """
/help
/start
/status
/jobs
/why JOB
/inbox
/pause tea 3d
/resume tea
/skip tea
+cron run tea --wait
/snooze tea 20m
/done tea
/run tea
+tasks flow run asking.toml
/approve APPROVAL
+tasks flow run asking.toml
/reject APPROVAL
/stop
/new
/reset
+cron rm tea
"""

_AS_TOOL = """
MCP cron_list
MCP cron_get job=JOB
MCP cron_runs job=JOB
MCP cron_why job=JOB
MCP tasks_list
MCP tasks_show task=TASK
MCP tasks_audit
MCP inbox_list
MCP cron_add name=walk 'schedule=every 1d' remind=Walk
MCP cron_edit job=walk remind=Run
MCP cron_pause job=walk action=skip
MCP cron_run job=walk
MCP cron_remove job=walk
MCP notify text=Hello
"""

_LAST = """
+gateway run --once
backup create BACKUP
backup restore BACKUP
"""

LINES = [line for part in (_READING, _WRITING, _IN_CHAT, _AS_TOOL, _LAST) for line in part.strip().splitlines()]

# The commands that are not timed here, under the reason.
LEFT_OUT = {
    "it changes this machine's services": (
        "setup", "gateway install", "gateway uninstall", "gateway start", "gateway stop", "gateway restart",
    ),
    "it needs the internet or a browser": ("models refresh", "mcp login"),
    "it serves until it is stopped": ("gateway worker", "mcp serve"),
}  # fmt: skip
