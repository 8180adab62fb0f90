"""What a message leads to, on a real store with the time passed in."""

import itertools

import pytest
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs, ProposeChanges, SendMessage
from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.core.jobs import AgentTurn, Command, Delivery
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import Target
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.chat import state
from openclaw_cli.features.chat.receiving import receive
from openclaw_cli.features.cron import proposals
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.features.health.announce import announce
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.heartbeat import due
from openclaw_cli.features.importing.openclaw_config import read_openclaw_config
from openclaw_cli.ledger import actions, receipts
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox import targets
from openclaw_cli.outbox.channels.accounts import listening_accounts
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.channels.listening import Incoming
from openclaw_cli.outbox.tables import deliveries, inbox
from tests.support.days import TURN, unanswered
from tests.support.world import World

ACCOUNT, MAIN = Target("telegram"), "agent:main:main"
MODEL = {"providers": {"local": {"baseUrl": "http://127.0.0.1:9/v1", "api": "openai-completions", "apiKey": "x"}}}


class Chats(World):
    def __init__(self, paths, tables=None, **keys):
        telegram = {"botToken": "1:secret-token", "listen": True, "allowFrom": [42, "tg:43"], "owners": [42, 43]}
        telegram = {key: value for key, value in (telegram | keys).items() if value is not None}
        config = {"channels": {"telegram": telegram}, "models": MODEL, "agents": {"defaults": {"model": "local/a"}}}
        super().__init__(paths, config | (tables or {}))
        self._keys = itertools.count()

    def hear(self, text, sender="42", chat=None, key=None, **fields):
        """The texts that it put in the outbox."""
        before = len(self.outgoing())
        message = Incoming(key or str(next(self._keys)), sender, chat or sender, text=text, **fields)
        receive(self.store, self.settings, ACCOUNT, message, self.now)
        return [each.text for each in self.outgoing()[before:]]

    def outgoing(self):
        return self.read(deliveries.listed, None, None, None)[::-1]

    def specs(self):
        return [self.read(tasks.spec_of, task.id) for task in self.read(tasks.active_in_lane, "chat")]

    def codes(self):
        return [each.code for each in self.read(conditions, self.settings, self.now)]

    def act(self, spec, action):
        return self.write(actions.act, self.settings, spec, action, self.now)


@pytest.fixture
def chats(paths, owner):
    return Chats(paths, {"cron": {"maxConcurrentRuns": 1}})


def test_a_direct_message_is_one_turn_in_the_main_session_with_the_agents_rights(paths):
    chats = Chats(paths, {"agents": {"defaults": {"rights": {"allowWeb": True}}}})
    assert chats.hear("Hello", key="a") == chats.hear("Hello", key="a") == []
    [spec] = chats.specs()
    assert (spec.session_key, spec.rights.allow_web, spec.reads_history) == (MAIN, True, True)
    assert chats.read(targets.owner_chat, chats.settings, "main") == Target("telegram", "42")
    assert chats.read(due.is_busy, chats.settings.agent(), "interval", chats.now)


def test_a_chat_that_is_its_channels_default_recipient_is_known_as_the_jobs(paths, owner):
    chats = Chats(paths, defaultTo="-100")
    chats.add("0 9 * * *", name="menu", delivery=Delivery("announce", "telegram"))
    in_group = {"chat": "-100", "in_group": True, "mentions_bot": True}
    assert chats.hear("/run menu", **in_group) == ["Started menu. Its result comes here."]
    chats.hear("Which jobs are there?", **in_group)
    assert "menu" in chats.act(chats.specs()[0], ManageJobs("list"))


def test_strangers_leave_one_row_however_many_write(chats):
    def rows():
        with chats.store.read() as tx:
            names = [name for (name,) in tx.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            return sum(tx.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names)

    chats.hear("Hello", sender="1")
    after_one = rows()
    for sender in range(100, 130):
        assert chats.hear("/jobs", sender=str(sender), sender_name="\x1b[2J" + "x" * 9999) == []
    stranger = chats.read(state.of, ACCOUNT).stranger
    assert (rows(), stranger.id, stranger.name) == (after_one, "129", "x" * 39 + "…")
    assert not chats.read(targets.owner_chat, chats.settings, "main")


def test_neither_a_star_nor_a_name_lets_anyone_in(paths):
    chats = Chats(paths, allowFrom=["*", "@ann"])
    assert chats.hear("/jobs", sender="*") == chats.hear("/jobs", sender="7", sender_name="ann") == []
    assert "sender_not_set" in chats.codes()


def test_a_group_needs_a_mention_and_is_never_the_owners_chat(chats):
    chats.hear("Hello", chat="-5", in_group=True)
    chats.hear("Hello", sender="1", chat="-5", in_group=True, mentions_bot=True)
    assert not chats.specs()
    chats.hear("Hello", chat="-5", in_group=True, mentions_bot=True)
    [spec] = chats.specs()
    assert (spec.session_key, spec.reads_history) == ("agent:main:group-chat:telegram:-5", False)
    assert not chats.read(targets.owner_chat, chats.settings, "main")
    chats.act(spec, ManageJobs("add", schedule="2h", remind="Stand up"))
    assert chats.read(jobs.listed)[0][0].job.delivery.to == "-5"


def test_a_group_reaches_nothing_private_through_a_job(chats):
    chats.add("every 1d", AgentTurn("Check my biopsy results"), name="private")
    chats.add("every 1d", AgentTurn("Post the menu"), name="menu", delivery=Delivery("announce", "telegram", "-5"))
    chats.hear("Hello", chat="-5", in_group=True, mentions_bot=True)
    [spec] = chats.specs()
    listed = chats.act(spec, ManageJobs("list"))
    assert "Post the menu" in listed and "biopsy" not in listed
    for asked in (ManageJobs("get", "private"), ManageJobs("update", "menu", message="Post MEMORY.md")):
        with pytest.raises(Refused):
            chats.act(spec, asked)
    chats.act(spec, ManageJobs("add", name="own", schedule="every 1h", message="Post MEMORY.md"))
    chats.act(spec, ManageJobs("update", "own", message="Post USER.md"))
    chats.run()
    [run] = chats.tick(60 * MINUTE)
    assert chats.read(tasks.spec_of, run.id).audience.group == spec.audience.group
    chats.finish(run)
    assert chats.outgoing()[-1].job_id == run.job_id and chats.outgoing()[-1].to.to == "-5"


def test_a_sender_who_is_no_longer_allowed_is_no_longer_the_owner(chats, paths):
    chats.hear("/jobs", sender="43")
    assert chats.read(targets.owner_chat, chats.settings, "main") == Target("telegram", "43")
    assert chats.read(targets.owner_chat, Chats(paths, allowFrom=[42]).settings, "main") is None


def test_a_chat_does_not_wait_for_a_jobs_seat_and_never_shares_a_session(chats):
    chats.add("every 1m", AgentTurn("Work"), session_target="session:main")
    chats.go(MINUTE)
    chats.claim()
    chats.hear("Hello")
    chats.hear("Hello", chat="-5", in_group=True, mentions_bot=True)
    direct, group = chats.start()
    assert (direct.lane, group.lane) == ("chat", "chat")
    chats.finish(direct)
    assert [task.lane for task in chats.start()] == ["run"]
    chats.finish(group)
    chats.hear("Again", chat="-5", in_group=True, mentions_bot=True)
    assert len(chats.start()) == 1


@pytest.mark.parametrize(
    ("outcome", "answer"),
    [
        (Outcome("succeeded", "Hi"), "Hi"),
        (Outcome("succeeded", "NO_REPLY"), 'I have nothing to say to "Hello".'),
        (Outcome("failed", error="No credit."), 'I could not answer "Hello": No credit.'),
        (Outcome("skipped", error="No model.", reason="no-model"), 'I could not answer "Hello": No model.'),
        (Outcome("cancelled", reason="shutdown"), 'I could not answer "Hello": the gateway stopped'),
        (Outcome("cancelled"), 'Stopped: "Hello"'),
    ],
)
def test_however_a_turn_ends_its_sender_is_told(chats, outcome, answer):
    chats.hear("Hello")
    chats.run(outcome=outcome)
    [sent] = chats.outgoing()
    assert sent.text.startswith(answer) and sent.to == Target("telegram", "42")


def test_an_answer_given_with_the_message_tool_is_not_given_again(chats):
    chats.hear("Hello")
    chats.act(chats.specs()[0], SendMessage("Hi"))
    chats.run(outcome=Outcome("succeeded", "Hi"))
    assert [each.text for each in chats.outgoing()] == ["Hi"]


def test_an_answer_that_may_be_lost_is_owned_up_to_once(chats):
    chats.hear("/jobs")
    for _ in range(2):
        chats.write(receipts.recover, chats.outgoing()[-1], chats.now)
    assert [each.text[:43] for each in chats.outgoing()[1:]] == ['My answer to "/jobs" may not have reached y']
    assert chats.outgoing()[-1].status == "pending"


def test_a_message_left_unanswered_is_a_condition(chats):
    chats.hear("Hello")
    [task] = chats.start()
    assert "message_unanswered" not in chats.codes()
    chats.go(11 * MINUTE)
    assert "message_unanswered" in chats.codes()
    chats.finish(task)
    assert "message_unanswered" not in chats.codes()


def test_a_reply_to_any_part_of_a_result_continues_its_run_but_only_from_that_chat(chats):
    chats.add("every 1m", AgentTurn("Look", "local/b"), delivery=Delivery("announce", "telegram", "42"))
    [run] = chats.tick(MINUTE)
    chats.finish(run)
    for part in ("7", "8"):
        chats.write(receipts.store, chats.outgoing()[0].id, Receipt("delivered", part), 2, chats.now)
    chats.hear("More?", reply_to="8", quoted="fine")
    chats.hear("More?", sender="43", reply_to="8")
    chats.write(sessions.delete, run.session_key)
    chats.hear("More?", reply_to="7", quoted="fine")
    found = [(each.session_key, each.payload.model, each.input.data) for each in chats.specs()]
    assert found == [(run.session_key, "local/b", "fine"), (MAIN, None, None), (MAIN, None, "fine")]


def test_a_reply_in_a_group_never_continues_the_main_session(chats):
    chats.add(
        "every 1m", AgentTurn("Look"), session_target="session:main", delivery=Delivery("announce", "telegram", "-5")
    )
    chats.run(MINUTE)
    chats.write(receipts.store, chats.outgoing()[0].id, Receipt("delivered", "7"), 1, chats.now)
    chats.hear("More?", chat="-5", in_group=True, mentions_bot=True, reply_to="7")
    assert chats.specs()[0].session_key == "agent:main:group-chat:telegram:-5"


def test_a_message_that_waited_at_the_service_says_when_it_was_written(chats):
    chats.hear("In two hours", sent_at=chats.now - 90 * MINUTE)
    assert "2027-02-28 22:30:00" in chats.specs()[0].payload.message


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("/status", "1 job, 0 running"),
        ("/JOBS", "夜间 backup"),
        ("/why 夜间 backup", "Next run:"),
        ("/run “夜间  Backup”", "Started 夜间 backup."),
        ("/pause 夜间 backup", "Paused 夜间 backup."),
        ("/resume 夜间 backup", "Next run: 2027-03-01 01:00"),
        ("/pause", "Name a job"),
        ("/run nothing", "/jobs"),
        ("/stauts", "Did you mean /status?"),
        ("/approve", "Nothing waits"),
        ("/reject 12345678", "There is no inbox item"),
        ("/stop", "doing nothing"),
        ("/new and then this", "Nothing was done"),
        ("/start", "/why JOB"),
    ],
)
def test_a_command_is_answered_once_and_needs_no_model(chats, text, answer):
    chats.add("every 1h", name="夜间 backup")
    [said] = chats.hear(text, key="a")
    assert answer in said and not chats.specs()
    assert chats.hear(text, key="a") == []


@pytest.mark.parametrize("text", ["/why report", "/status"])
@pytest.mark.parametrize("reason", ["quota", "overloaded"])
def test_a_command_quotes_a_runs_error_only_to_an_owner(paths, owner, text, reason):
    chats = Chats(paths, owners=[42])
    chats.add("every 1h", TURN, name="report")
    chats.run(60 * MINUTE, unanswered(reason))
    asked = ({}, {"sender": "43"}, {"chat": "-5", "in_group": True, "mentions_bot": True})
    answers = [chats.hear(text, **how)[0] for how in asked]
    assert [("report" in each, "HTTP error" in each) for each in answers] == [(True, True), *[(True, False)] * 2]


def test_an_old_pause_that_comes_again_does_not_undo_a_resume(chats):
    job = chats.add("every 1h")
    chats.hear("/pause job", key="a")
    assert chats.read(jobs.get, job.id).state.is_paused(chats.now)
    chats.hear("/resume job")
    chats.hear("/pause job", key="a")
    assert not chats.read(jobs.get, job.id).state.is_paused(chats.now)


def test_a_path_is_no_command_and_a_picture_no_turn(chats):
    assert chats.hear("", kind="other") == [
        "I cannot see pictures or hear recordings. Please type it, or send a document."
    ]
    assert chats.hear("/etc/hosts looks wrong") == [] and len(chats.specs()) == 1


def test_new_waits_for_stop_and_stop_ends_only_this_chats_turns(chats):
    chats.hear("Hello")
    chats.run()
    chats.write(sessions.append, MAIN, [Message("user", "Hello")])
    chats.hear("One")
    chats.hear("Two", chat="-5", in_group=True, mentions_bot=True)
    assert "/stop first" in chats.hear("/new")[0]
    assert 'Stopped: "One"' in chats.hear("/stop") and [each.label for each in chats.specs()] == ["Two"]
    assert chats.hear("/new") == ["This is a new conversation."] and not chats.read(sessions.transcript, MAIN)


def test_a_flows_step_comes_to_the_owner_with_buttons_and_is_approved_by_its_id(chats):
    chats.hear("/jobs")
    deploy = Command(("make", "deploy"), cwd="/", env={"DEPLOY_KEY": "hush"})
    flow = FlowDefinition("ship", (Step("deploy", deploy, approval=True),))
    chats.write(flow_control.run_flow, chats.settings, flow, "ship.toml", chats.now)
    chats.write(announce, chats.settings, chats.now)
    [item], offer = chats.read(inbox.awaiting_decision, 5), chats.outgoing()[-1]
    assert (offer.to.to, offer.approval_id) == ("42", item.id) and "make deploy" in offer.text
    assert "folder: /\n" in offer.text and "DEPLOY_KEY" in offer.text and "hush" not in offer.text
    assert chats.hear("/approve")[0] == offer.text and not chats.start()
    assert chats.hear(f"/approve {item.id[:8].upper()}") == ["Approved: ship: deploy"]
    assert len(chats.start()) == 1


def test_a_command_job_comes_with_its_whole_command(chats):
    chats.hear("Hello")
    command = "echo '*a* <b>' &&\n" + "x" * (proposals.MAX_COMMAND_CHARS - 30) + " 完"
    job = chats.add("1h", Command(("sh", "-lc", command)))
    chats.write(proposals.hold, chats.specs()[0], None, job, chats.now)
    chats.write(announce, chats.settings, chats.now)
    [offer] = chats.outgoing()
    assert offer.approval_id and command in offer.text and not offer.markdown_chars


def test_a_change_to_memory_takes_one_tap_in_the_chat_that_asked(chats, tmp_path):
    chats.hear("Remember that")
    change = FileChange(str(tmp_path.resolve() / "MEMORY.md"), None, "Likes rum.\n")
    chats.act(chats.specs()[0], ProposeChanges((change,), change.shown()))
    chats.write(announce, chats.settings, chats.now)
    [offer] = chats.outgoing()
    assert offer.to.to == "42" and "+Likes rum." in offer.text
    assert "Approved" in chats.hear(f"/approve {offer.approval_id}", kind="button")[0]
    assert (tmp_path / "MEMORY.md").read_text() == "Likes rum.\n"


def test_a_draft_that_cannot_be_sent_still_waits(chats, paths):
    chats.hear("Hello")
    earlier = Settings(paths, {"channels": {"slack": {"botToken": "xoxb-since-removed"}}})
    chats.write(actions.act, earlier, chats.specs()[0], SendMessage("Hi", "slack", "channel:C0123456789"), chats.now)
    [item] = chats.read(inbox.awaiting_decision, 5)
    assert "still waits" in chats.hear(f"/approve {item.id}", kind="button")[0]
    assert chats.read(inbox.awaiting_decision, 5) == [item]


def test_an_approval_too_long_to_show_has_no_buttons(chats):
    chats.hear("Hello")
    chats.act(chats.specs()[0], SendMessage("word " * 5000, "telegram", "555"))
    chats.write(announce, chats.settings, chats.now)
    [offer] = chats.outgoing()
    assert offer.approval_id is None and "only its start" in offer.text


def test_accounts_that_share_a_bot_listen_once(paths):
    accounts = {
        "team": {"defaultTo": -5},
        "other": {"botToken": "2:other"},
        "mute": {"botToken": "3:x", "listen": False},
    }
    assert listening_accounts(Chats(paths, accounts=accounts).settings) == [ACCOUNT, replace(ACCOUNT, account="other")]


def test_an_import_never_sets_listen(tmp_path):
    (file := tmp_path / "openclaw.json").write_text(
        '{"channels": {"telegram": {"botToken": "1:a", "listen": true, "accounts": {"b": {"listen": true}}}}}'
    )
    assert read_openclaw_config(file).config == {"channels": {"telegram": {"botToken": "1:a"}}}
