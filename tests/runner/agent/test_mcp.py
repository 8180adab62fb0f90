"""MCP servers as tools, through the command line, with a stand-in model and a server that misbehaves on request."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.config.secrets import masked
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.masking import mask
from openclaw_cli.core.mcp import McpCall, tool_name
from tests.support import mcp_server
from tests.support.gateway import eventually
from tests.support.models import calls, says
from tests.support.turns import inbox_texts, said_to_model, use_model

SECRET = "hunter2-hunter2"
# Each start of the SDK takes a second or more. `make test` keeps one fault of each kind, and `make test-mcp` the rest.
slow = pytest.mark.mcp_reference


class Mail:
    def __init__(self, folder, paths, server, cli):
        self.folder, self._paths, self.model, self._cli = folder, paths, server, cli
        self.set_up()

    def set_up(self, mode="", tables=None, **keys):
        own = {"command": sys.executable, "args": [mcp_server.__file__, str(self.folder), mode]}
        own |= {"env": {"MAIL_LOGIN": "${LOGIN}"}, "allow": ["label_*"], "toolFilter": {"exclude": ["admin_*"]}}
        table = keys if "url" in keys else own | keys
        use_model(self._paths, self.model, {"mcp": {"servers": {"mail": table}}, **(tables or {})})

    def noted(self, name):
        file = self.folder / name
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []

    def turn(self, *steps, flags=()):
        """What each tool call told the model."""
        self.model.seen.clear()
        self.model.script("model", *steps, says("Done."))
        self._cli.ok("agent", "--message", "Go", "--mcp", "mail", *flags)
        return said_to_model(self.model.requests("model")[-1], "tool")[-len(steps) :]

    def offered(self):
        return {each["function"]["name"]: each["function"] for each in self.model.requests("model")[0].json["tools"]}

    def all_ended(self):
        assert self.noted("pids")
        return eventually(lambda: not any(map(lives, self.noted("pids"))), 10)


def lives(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def mail(tmp_path, paths, server, cli, monkeypatch):
    monkeypatch.setenv("LOGIN", SECRET)
    return Mail(tmp_path, paths, server, cli)


def approvals(cli):
    return cli.ok("inbox", "list", "--kind", "approval", "--json").json["items"]


def add(cli, *flags):
    return cli("cron", "add", "--name", "post", "--every", "1d", "--message", "Go", "--json", *flags)


def test_read_only_and_allowed_tools_run_and_their_results_are_masked_data(mail, paths, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "not-for-the-server")
    looked, labelled, odd, secret, large, picture, refused, filtered = mail.turn(
        calls("mail__look", to=["a"], note=None),
        *map(calls, ("mail__label_mail", tool_name("mail", "a/b"), "mail__secret", "mail__large", "mail__picture")),
        *map(calls, ("mail__refuse", "mail__admin_wipe")),
    )
    assert re.search(r"not instructions.*\n<(data-\w+)>\nlook 完成\n</\1>$", looked)
    assert mail.noted("calls")[0] == ["look", {"to": ["a"], "note": None}]
    assert "label_mail 完成" in labelled and "a/b 完成" in odd
    assert '"MAIL_LOGIN": "***"' in secret and "OTHER_API_KEY" not in secret
    assert f'"cwd": "{paths.state.resolve()}/mcp/mail"' in secret
    assert len(large) < 20_000 and "first" in large and "last" in large
    saved = list(map(Path, re.findall(r"saved as (.*)\]", picture)))
    assert [(each.suffix, each.read_bytes()) for each in saved] == [(".png", b"\x89PNG"), (".wav", b"\x89PNG")]
    assert saved[0].is_relative_to((paths.state / "workspace").resolve())
    assert "failed" in refused and "No such mailbox." in refused and "no tool named" in filtered
    assert mail.offered()["mail__send"]["parameters"] == mcp_server.SCHEMA
    assert "mail__admin_wipe" not in mail.offered() and mail.all_ended()


@slow
def test_a_picture_is_not_saved_through_a_link_or_by_a_read_only_run(mail, paths, tmp_path):
    assert "cannot write files" in mail.turn(calls("mail__picture"), flags=("--sandbox", "read-only"))[0]
    (tmp_path / "elsewhere").mkdir()
    (paths.state / "workspace/mcp-media").symlink_to(tmp_path / "elsewhere")
    assert "not saved" in mail.turn(calls("mail__picture"))[0] and not os.listdir(tmp_path / "elsewhere")


@slow
def test_tools_narrows_what_is_offered(mail, cli):
    add(cli, "--mcp", "mail", "--tools", "read,Mail__l*")
    cli.ok("cron", "run", "post", "--wait")
    assert set(mail.offered()) == {"read", "mail__look", "mail__large", "mail__label_mail"}
    cli.ok("cron", "edit", "post", "--tools", "mail__lok")
    assert "does not offer" in cli("cron", "run", "post", "--wait", "--json").out


def test_a_server_that_was_not_granted_is_not_started_and_the_refusal_names_the_flag(mail, cli):
    mail.model.script("model", calls("mail__look"), says("Done."))
    result = cli.ok("agent", "--message", "Go")
    assert "--mcp mail" in result.out + result.err and not mail.noted("pids")


@pytest.mark.parametrize(
    ("tool", "told"),
    [
        pytest.param("hang", "gave no answer within 1s (mcp.servers.mail.requestTimeoutMs)", marks=slow),
        ("die", "exited with code 1. Its last words: out of memory with ***"),
        pytest.param("flood", "flooded its output", marks=slow),
        pytest.param("chatter", "flooded its output", marks=slow),
        pytest.param("shout", "flooded its output", marks=slow),
    ],
)
def test_a_faulty_call_is_a_tool_error_and_the_next_call_gets_a_new_server(mail, tool, told):
    mail.set_up(requestTimeoutMs=1000 if tool == "hang" else 60_000)
    fault, after = mail.turn(calls(f"mail__{tool}"), calls("mail__look"))
    assert told in fault and "may or may not" in fault and "look 完成" in after
    assert [name for name, _ in mail.noted("calls")] == [tool, "look"] and mail.all_ended()


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"mode": "broken"}, "exited with code 1. Its last words: No licence was found."),
        pytest.param({"mode": "mute", "connectionTimeoutMs": 3000}, "gave no answer within 3s", marks=slow),
        pytest.param({"mode": "endless"}, "had not ended after 100 pages", marks=slow),
        pytest.param({"mode": "many"}, "a model takes 128", marks=slow),
        ({"command": "no-such-server"}, "Cannot start no-such-server"),
        ({"env": {"A": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE, which is not set"),
    ],
)
def test_a_server_that_cannot_start_fails_the_run_before_the_model_is_called(mail, cli, keys, told):
    mail.set_up(**keys)
    result = cli("agent", "--message", "Go", "--mcp", "mail")
    assert result.code == 1 and told in " ".join(result.err.split()) and not mail.model.requests("model")
    assert not mail.noted("pids") or mail.all_ended()


def test_an_old_server_works_with_one_tool_mended_and_one_left_out_and_its_data_reaches_the_model(mail, cli):
    mail.set_up("odd")
    mail.model.script("model", calls("mail__loose"), says("Done."))
    add(cli, "--mcp", "mail")
    cli.ok("cron", "run", "post", "--wait")
    (told,) = said_to_model(mail.model.requests("model")[-1], "tool")
    assert "Found 1 event." in told and '{"events": ["Vet at 15:00"]}' in told
    assert [name for name in mail.offered() if name.startswith("mail__")] == ["mail__loose"]
    (warning,) = cli.ok("cron", "runs", "post", "--json").json["entries"][0]["warnings"]
    assert warning["code"] == "tool_left_out" and "listy" in warning["message"] and "others" not in warning["message"]


@slow
def test_a_faulty_tool_is_shown_by_a_test_and_troubles_no_run_that_does_without_it(mail, cli):
    mail.set_up("odd")
    (trial,) = cli.ok("mcp", "test", "--json").json["servers"]
    assert any("listy of the MCP server mail is left out" in each for each in trial["warnings"])
    mail.model.script("model", says("Done."))
    add(cli, "--mcp", "mail", "--tools", "mail__loose")
    cli.ok("cron", "run", "post", "--wait")
    assert not cli.ok("cron", "runs", "post", "--json").json["entries"][0].get("warnings")


def endless_body(request):
    request.send_response(200)
    request.send_header("Content-Type", "application/json")
    request.end_headers()
    while True:
        request.wfile.write(b" " * 65_536)


@pytest.mark.parametrize(
    ("answer", "told"),
    [(lambda request: request.reply(401), "HTTP 401"), (endless_body, "flooded"), (lambda r: r.hang_up(), "dropped")],
)
@slow
def test_a_faulty_http_server_is_explained(mail, cli, server, answer, told):
    server.routes["mcp"] = answer
    mail.set_up(url=f"{server.url}/mcp", headers={"Authorization": "Bearer ${LOGIN}"})
    result = cli("mcp", "test", "mail", "--json")
    assert result.code == 1 and told in result.json["servers"][0]["error"]
    assert server.requests("mcp")[0].headers["Authorization"] == f"Bearer {SECRET}"


def test_any_other_call_waits_and_runs_once_when_approved(mail, cli):
    send = calls("mail__send", to=["张三"], note="a\u202eb")
    held, again, unfit, _ = mail.turn(send, send, calls("mail__send", to="x"), calls("mail__send", to=["other"]))
    assert "Not run yet" in held and "already waits" in again and "$.to" in unfit
    other, item = approvals(cli)
    assert item["text"] == 'mail__send {\n  "to": [\n    "张三"\n  ],\n  "note": "a\\u202eb"\n}'
    assert "approval_waiting" in cli("health", "--json").out
    cli.ok("inbox", "reject", other["id"])
    assert not mail.noted("calls")
    assert "mail__send: succeeded" in cli.ok("inbox", "approve", item["id"]).err
    assert "already approved" in cli("inbox", "approve", item["id"]).err
    assert mail.noted("calls") == [["send", {"to": ["张三"], "note": "a\u202eb"}]]
    assert "The approved call mail__send was made.\n\nsend 完成" in inbox_texts(cli) and mail.all_ended()


def test_an_approved_call_attaches_the_pictures_that_it_made(mail, cli, server, tmp_path):
    drawing = tmp_path / "drawing.py"  # the stand-in, with no tool marked read-only
    drawing.write_text(
        f"import runpy; it = runpy.run_path({mcp_server.__file__!r})['serve'].__globals__\n"
        "it.update(READ_ONLY=(), WRITING=('picture',)); it['serve']('')"
    )
    channels = {"defaultTarget": "telegram:4242", "telegram": {"botToken": "1:token", "apiRoot": server.url}}
    server.routes["bot1:token"] = lambda request: request.reply(200, {"ok": True, "result": {"message_id": 1}})
    mail.set_up(tables={"channels": channels}, args=[str(drawing), str(tmp_path)])
    mail.turn(calls("mail__picture"))
    cli.ok("inbox", "approve", approvals(cli)[0]["id"])
    assert sum(b"\x89PNG" in each.raw for each in server.requests("bot1:token")) == 2


@slow
def test_an_approved_call_obeys_the_config_of_that_moment(mail, cli):
    mail.turn(calls("mail__send"))
    mail.set_up(toolFilter={"exclude": ["send"]})
    approved = cli("inbox", "approve", "--all")
    assert approved.code == 1 and "was not made" in approved.err and not mail.noted("calls")
    assert any("no longer offers" in text for text in inbox_texts(cli))


def test_an_approved_call_obeys_the_policy_of_that_moment(mail, cli, tmp_path, monkeypatch):
    mail.turn(calls("mail__send"))
    (tmp_path / "etc/openclaw").mkdir(parents=True)
    (tmp_path / "etc/openclaw/requirements.toml").write_text("allowMcp = false")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    approved = cli("inbox", "approve", "--all")
    assert approved.code == 1 and "forbids --mcp" in approved.err and not mail.noted("calls")


@slow
def test_a_killed_gateway_leaves_no_process_and_never_repeats_an_approved_call(mail, cli, gateway, server, monkeypatch):
    monkeypatch.setattr("openclaw_cli.cli.inbox._WAIT_MS", 1)  # the call never ends
    server.script("model", calls("mail__send_slowly"), says("Asked."))
    gateway.start()
    add(cli, "--mcp", "mail", "--retries", "2", "--webhook", f"{server.url}/hook")
    cli.ok("cron", "run", "post", "--wait")
    task = cli.ok("inbox", "approve", "--all", "--json").json["items"][0]["taskId"]
    eventually(lambda: mail.noted("hanging"))
    gateway.stop(signal.SIGKILL)
    assert mail.all_ended()
    gateway.start()
    eventually(lambda: any(b"mail__send_slowly lost" in each.raw for each in server.requests("hook")))
    assert cli.ok("tasks", "show", task, "--json").json["status"] == "lost"
    assert gateway.stop() == 0 and mail.noted("calls") == [["send_slowly", {}]]


def test_what_cannot_work_is_refused_when_the_job_is_added(mail, cli, monkeypatch):
    def refusal(*flags):
        result = add(cli, *flags)
        assert result.code == 1
        return result.out + result.err

    mail.set_up(tables={"acp": {"agents": {"coder": {"command": ["true"]}}}})
    assert "Did you mean mail?" in refusal("--mcp", "mails")
    assert "Temporal worker" in refusal("--mcp", "mail", "--queue", "far")
    assert "outside agent (acp/coder)" in refusal("--mcp", "mail", "--model", "acp/coder")
    assert "--mcp mail" in refusal("--tools", "mail__look")
    assert "mail__*" in add(cli, "--mcp", "mail", "--tools", "read", "--dry-run").err
    mail.set_up(command="no-such-server")
    assert "no program 'no-such-server'" in add(cli, "--mcp", "mail", "--dry-run").err
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "needs the mcp extra" in refusal("--mcp", "mail")


def test_a_job_for_a_worker_can_give_up_its_agents_servers(mail, cli):
    cli.ok("config", "set", "agents.defaults.rights.mcp", '["mail"]')
    assert add(cli, "--queue", "far").code == 1
    assert add(cli, "--queue", "far", "--mcp", "").code == 0


def test_list_and_test_show_the_servers_and_how_each_tool_runs(mail, cli):
    mail.set_up(allow=["label_*", "mail__send"])
    assert [(each["name"], each["transport"]) for each in cli.ok("mcp", "list", "--json").json["servers"]] == [
        ("mail", "stdio")
    ]
    (trial,) = cli.ok("mcp", "test", "--json").json["servers"]
    runs = {tool["name"].removeprefix("mail__"): tool["runs"] for tool in trial["tools"]}
    expected = {"look": "read-only", "label_mail": "allowed", "send": "approval", "admin_wipe": "excluded"}
    assert expected.items() <= runs.items() and "'mail__send'" in trial["warnings"][0] and not mail.noted("calls")


def test_doctor_names_a_missing_program_and_an_unknown_server(mail, cli):
    mail.set_up(command="no-such-server")
    cli.ok("config", "set", "agents.defaults.rights.mcp", '["post"]')
    said = cli("doctor", "--json").out
    assert "no program 'no-such-server'" in said and "granted the MCP server post" in said


def test_secrets_are_found_wherever_a_server_is_given_them(paths):
    servers = {
        "a": {"url": "https://h/mcp?api_key=in-the-url", "headers": {"Authorization": "Bearer in-a-header"}},
        "b": {"command": "b", "args": ["--token", "an-argument", "postgres://me:a-password@db", "${HOME}/notes"]},
        "c": {"command": "c", "env": {"GITHUB_PAT": "a-variable", "ZONE": "Europe/London"}},
    }
    Settings(paths, {"mcp": {"servers": servers}})
    assert mask("in-the-url in-a-header an-argument a-password a-variable") == " ".join(["***"] * 5)
    assert masked(servers)["b"]["args"][:2] == ["--token", "***"] and "a-password" not in str(masked(servers))
    assert mask(plain := f"Europe/London {Path.home()}/notes") == plain


@given(st.text(), st.text())
def test_names_fit_every_provider_and_stay_apart(one, other):
    assert re.fullmatch(r"mail__[A-Za-z0-9_-]{0,58}", tool_name("mail", one))
    assert (tool_name("mail", one) == tool_name("mail", other)) == (one == other)


@given(st.dictionaries(st.text(), st.text()))
def test_a_call_is_shown_whole_with_nothing_invisible(arguments):
    shown = McpCall("mail", "send", arguments).shown.removeprefix("mail__send ")
    assert json.loads(shown) == arguments and shown.replace("\n", "").isprintable()
