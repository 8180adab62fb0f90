"""All that a person sends reaches the model, with what was lately sent to that chat."""

import asyncio

import pytest

from openclaw_cli.core.attachments import for_chat, named_files
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import Target
from openclaw_cli.core.tasks import Reply
from openclaw_cli.features.chat import answers, sent_files
from openclaw_cli.features.chat.receiving import new_sends, receive, request_of
from openclaw_cli.ledger import receipts
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.channels import markdown, slack_events
from openclaw_cli.outbox.channels.interface import Receipt, Route
from openclaw_cli.outbox.channels.listening import Incoming, SentFile
from openclaw_cli.outbox.channels.slack_listener import SlackListener
from openclaw_cli.outbox.channels.telegram_listener import TelegramListener
from openclaw_cli.outbox.channels.telegram_updates import User, read_update
from tests.features.chat.test_receiving import ACCOUNT, Chats


@pytest.fixture
def chats(paths, owner):
    return Chats(paths, owners=[42])


def telegram(number=1, kind="message", sender=42, **fields):
    message = {"message_id": number, "from": {"id": sender}, "chat": {"id": sender, "type": "private"}}
    return read_update({"update_id": number, kind: message | fields}, User(9))


def slack(**fields):
    return slack_events.read_payload({"event": {"type": "message", "channel": "D1", "ts": "2.0"} | fields}, "UBOT")


def take(chats, *messages):
    for request in new_sends(chats.store, chats.settings, ACCOUNT, messages, chats.now):
        receive(chats.store, chats.settings, ACCOUNT, request.message, chats.now)
    return chats.specs()


def deliver(chats, text, to):
    chats.write(
        outbox.post, chats.settings, outbox.Message("result", "quiz", text), [Target("telegram", to)], chats.now
    )
    chats.write(receipts.store, chats.outgoing()[-1].id, Receipt("delivered", text), 1, chats.now)


def test_a_turn_gets_as_data_what_its_own_chat_was_lately_sent(chats):
    deliver(chats, "Old news", "42")
    chats.now += 2 * DAY
    deliver(chats, "What is Schluessel?", "42")
    deliver(chats, "For the family", "-5")
    chats.hear("A key.")
    chats.hear("Hi", sender="43", chat="-5", in_group=True, mentions_bot=True, sender_name="Bo")
    own, group = chats.specs()
    assert "Schluessel" in own.input.data and "Schluessel" not in own.payload.message
    assert "family" not in own.input.data and "Old" not in own.input.data
    assert "family" in group.input.data and "Schluessel" not in group.input.data
    assert "'Bo', id 43, who is not your owner" in group.payload.message


def test_a_providers_error_goes_to_the_owner_and_not_to_the_group(chats):
    chats.hear("/help")
    chats.hear("Hi", chat="-5", in_group=True, mentions_bot=True)
    [task] = chats.read(tasks.active_in_lane, "chat")
    outcome = Outcome("failed", error="Account ann has $0.", reason="quota")
    chats.write(answers.report_turn, chats.settings, task, outcome, Reply((Target("telegram", "-5"),)), chats.now)
    assert [(each.to.to, "$0" in each.text) for each in chats.outgoing()[1:]] == [("42", True), ("-5", False)]


def test_links_quotations_captions_and_edits_are_read():
    link = [{"type": "text_link", "offset": 3, "length": 2, "url": "https://a.example"}]
    assert telegram(text="😀 这页 每天看", entities=link).text == "😀 这页 (https://a.example) 每天看"
    assert telegram(text="This", quote={"text": "Call the vet"}).quoted.endswith("Call the vet")
    photo = telegram(photo=[{}], caption="Claim it")
    assert (photo.kind, photo.text, photo.has_unread_media) == ("text", "Claim it", True)
    assert telegram(kind="edited_message", text="18:00", edit_date=5).is_edit
    assert telegram(kind="edited_message", location={}, edit_date=5) is None


def test_a_forward_and_its_comment_are_one_turn_however_they_come_again(chats):
    comment, forward = telegram(1, text="Remind me"), telegram(2, text="14 March", forward_origin={})
    [spec] = take(chats, comment, forward)
    assert spec.payload.message.startswith("Remind me") and spec.input.data == "14 March"
    assert len(take(chats, forward)) == 1
    assert take(chats, comment, forward, telegram(3, text="15 March", forward_origin={}))[1].input.data == "15 March"


def test_slacks_tables_and_edits_are_read_and_a_preview_is_no_edit():
    table = {
        "type": "table",
        "rows": [[{"type": "raw_text", "text": "Boiler"}, {"type": "raw_text", "text": "1 March"}]],
    }
    assert slack(user="U1", text="These", attachments=[{"blocks": [table]}]).quoted == "Boiler | 1 March"
    now = {"type": "message", "user": "U1", "ts": "1.0", "text": "18:00", "edited": {"ts": "2.0"}}
    assert slack(subtype="message_changed", message=now, previous_message={"text": "17:00"}).is_edit
    assert slack(subtype="message_changed", message=now, previous_message=now) is None


def saved(chats, listener, message):
    request = request_of(chats.settings, ACCOUNT, message, chats.now)
    return asyncio.run(sent_files.with_files_saved(listener, request))


def test_a_document_is_saved_where_the_turn_works(chats, server):
    server.routes["tg"] = lambda x: x.reply(200, {"ok": True, "result": {"file_path": "documents/a"}})
    listener = TelegramListener(Route(ACCOUNT, f"{server.url}/tg", token="1:secret"), None)
    message = saved(chats, listener, telegram(document={"file_id": "f", "file_name": "../AGENTS.md"}))
    [path] = (chats.settings.agent().workspace / "received").iterdir()
    assert "documents/a" in path.read_text() and server.requests("tg")[1].path.endswith("/file/bot1:secret/documents/a")
    assert f"received/{path.name}" in take(chats, message)[0].input.data


def test_a_file_that_is_too_large_elsewhere_or_a_strangers_is_not_fetched(chats, server):
    listener = SlackListener(Route(ACCOUNT, f"{server.url}/slack", token="xoxb-1"), None)
    elsewhere = server.url.replace("127.0.0.1", "localhost")
    files = (SentFile("a", f"{server.url}/slack/a", 10**9), SentFile("b", f"{elsewhere}/slack/b"))
    large, other = saved(chats, listener, Incoming("k", "42", "42", files=files)).files
    assert "20 MB" in large.problem and "does not hold" in other.problem and not server.requests("slack")
    stranger = telegram(sender=7, document={"file_id": "f"})
    assert not new_sends(chats.store, chats.settings, ACCOUNT, [stranger], chats.now)[0].message.files


@pytest.mark.parametrize(
    "text", ["138****0001 and 139****0002", "62**01 或 62**02", "张*三和李*四", r"C:\Users\_ann\.ssh", r"\\nas\#old"]
)
def test_masks_and_paths_arrive_whole(text):
    assert "".join(span.text for span in markdown.read(text)) == text


def test_a_file_can_be_named_in_a_list():
    reply = "- **Table**: MEDIA:out/week.csv\n- MEDIA: a b.png\n- MEDIA: coverage was good"
    assert named_files(reply) == ["out/week.csv", "a b.png"]
    assert for_chat(reply, ())[0] == "- **Table**: week.csv\n- a b.png\n- MEDIA: coverage was good"
