"""Jobs with sources, through the command line, on a real store, server and reader."""

import re

import pytest

from openclaw_cli.config import policy
from tests.support.flows import step, write_flow
from tests.support.models import calls, says
from tests.support.turns import said_to_model, use_model

pytestmark = pytest.mark.usefixtures("reader_on_a_thread")


def prompts(server):
    """Without the time, which comes first in a turn with no tools."""
    return [re.sub(r"\A\(Current time: .*\n\n", "", said_to_model(each)[-1]) for each in server.requests("model")]


def test_a_brief_from_three_sources_is_one_short_call_with_no_tools(add, run, server, site, tmp_path, paths):
    site.page("<p>Rain at noon</p>")
    (tmp_path / "待办.txt").write_bytes("\ufeff买牛奶\r\n".encode())
    (paths.state / "workspace").mkdir(exist_ok=True)
    (paths.state / "workspace/AGENTS.md").write_text("A long routine.")
    add("Brief me.", "--source", site.url, "--source", tmp_path / "待办.txt", "--source", "cmd:echo disk 41%")
    assert run()["summary"] == "Done."
    (request,) = server.requests("model")
    assert "tools" not in request.json
    assert len(said_to_model(request, "system")[0]) < 250
    prompt = prompts(server)[0]
    assert prompt.startswith(f"Source: {site.url}\nRain at noon\n\nSource: ")
    assert prompt.endswith("待办.txt\n买牛奶\n\nSource: cmd:echo disk 41%\ndisk 41%\n\nTask: Brief me.")
    run()
    assert prompts(server)[1] == prompt and site.sent == 1


def test_a_change_is_kept_until_a_run_succeeds_with_it(add, run, server, site):
    site.page("<main><p>Kettle</p><p>Price: 30</p></main><footer>visitor 1</footer>")
    add("Tell me of the price.", "--source", site.url, "--source-select", "main", "--on-change")
    assert run()["status"] == "ok"
    site.page("<main><p>Kettle</p><p>Price: 30</p></main><footer>visitor 2</footer>")
    assert [run()["reason"], run()["reason"]] == ["unchanged"] * 2
    assert (len(prompts(server)), site.sent) == (1, 2)
    site.page("<main><p>Kettle</p><p>Price: 25</p></main>")
    server.routes["model"] = says("FAILED: not today")
    assert run()["status"] == "error"
    server.routes["model"] = says("It is 25.")
    assert run()["summary"] == "It is 25."
    assert "  Kettle\n- Price: 30\n+ Price: 25\n\nIt now reads:\nKettle\n\nPrice: 25" in prompts(server)[-1]
    assert run()["reason"] == "unchanged"


def test_with_no_payload_the_change_is_the_result(cli, run, site, tmp_path):
    site.feed("one")
    (tmp_path / "same.txt").write_text("NO_REPLY")
    cli.ok("cron", "add", "every 1h", "--source", site.url, "--source", tmp_path / "same.txt", "--on-change")
    job = site.url.split("/")[2]
    assert "## one" in run(job)["summary"]
    site.feed("二", "one")
    assert run(job)["summary"] == f"Source: {site.url}\n## 二"
    site.feed("one")
    assert run(job)["reason"] == "unchanged"
    site.feed("二", "one")
    assert run(job)["reason"] == "unchanged"
    assert len(cli.ok("inbox", "list", "--json").json["items"]) == 2


def test_an_unreadable_source_fails_before_a_model_is_paid_and_its_return_ends_the_errors(add, run, cli, server, site):
    site.page("<p>Fine</p>")
    add("Look.", "--source", site.url, "--on-change")
    run()
    site.status = 503
    entry = run()
    assert (entry["status"], entry["errorReason"]) == ("error", "source")
    assert f"The source {site.url} could not be read." in entry["error"] and "503" in entry["error"]
    site.status = 200
    assert run()["reason"] == "unchanged"
    assert cli.ok("cron", "get", "watch").json["state"]["consecutiveErrors"] == 0
    assert len(prompts(server)) == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--source", "cmd:echo no >&2; exit 1"], "exited with code 1: no"),
        (["--source", "cmd:cat /no/such | sort"], "cat before a |"),
        (["--source", "/no/such"], "No such file"),
        (["--source", "mail:INBOX"], "channels.email"),
        (["--source", __file__, "--source-select", "main"], "needs an HTML page"),
    ],
)
def test_each_failure_names_its_cause(add, run, server, flags, said):
    add("Look.", *flags)
    entry = run()
    assert entry["errorReason"] == "source" and said in entry["error"]
    assert not prompts(server)


def test_a_source_is_cut_to_the_models_window_and_says_so(add, run, paths, server, tmp_path):
    (tmp_path / "long").write_text("字" * 20_000)
    add("Look.", "--source", tmp_path / "long", "--source", "cmd:echo short")
    small = server.provider(models=[{"id": "tiny", "contextWindow": 8192}])
    use_model(paths, server, {"models": {"providers": {"model": small}}})
    (warning,) = run()["warnings"]
    assert warning["code"] == "source_cut" and "of 20,000 characters" in warning["message"]
    assert "of 20,000 characters are given.]\n\nSource: cmd:echo short\nshort" in prompts(server)[0]
    assert 9_000 < len(prompts(server)[0].encode()) < 12_000


@pytest.mark.parametrize(
    ("flags", "tools"),
    [([], set()), (["--tools", "read"], {"read"}), (["--no-allow-web"], set()), (["--allow-web"], {"web_fetch"})],
)
def test_it_has_tools_only_if_it_asks(add, run, server, flags, tools):
    add("Look.", "--source", "cmd:echo hi", *flags)
    run()
    offered = {each["function"]["name"] for each in server.requests("model")[0].json.get("tools", ())}
    assert offered >= tools and bool(offered) == bool(tools)


def test_it_keeps_notes_and_a_source_can_make_it_do_nothing_else(add, run, cli, server, tmp_path):
    add("Remember the count.", "--source", "cmd:echo 3")
    server.script(
        "model", calls("write", path="x", content="x"), calls("cron", action="note", text="3"), says("Three.")
    )
    assert [each["code"] for each in run()["warnings"]] == ["tool_refused"]
    (tool,) = server.requests("model")[0].json["tools"]
    assert tool["function"]["parameters"]["properties"]["action"]["enum"] == ["note"]
    assert cli.ok("cron", "scratch", "watch", "--json").json["scratch"]["content"] == "3"
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize(
    ("payload", "result"),
    [(["--command", "tail -1"], "hi"), (["--remind", "See:"], "See:\n\nSource: cmd:echo hi\nhi")],
)
def test_other_payloads_get_their_sources(add, run, payload, result):
    add(*payload, "--source", "cmd:echo hi", "--on-change")
    assert [run()["summary"], run()["reason"]] == [result, "unchanged"]


def test_a_token_in_an_address_reaches_only_its_server(add, run, cli, server, site, monkeypatch):
    token = "k3Jx9QmZp7Lw2Rt8Vb5Nc1Hs"
    site.page("<p>Fine</p>")
    add("Look.", "--source", f"{site.url}?token={token}")
    run()
    exported = cli.ok("cron", "export").out
    assert token in server.requests("site")[0].path and "${WATCH_SOURCE}" in exported
    assert token not in exported + prompts(server)[0] + cli.ok("cron", "show", "watch").out
    monkeypatch.setenv("FEED", f"{site.url}?by=variable")
    cli.ok("cron", "edit", "watch", "--source", "${FEED}")
    assert run()["status"] == "ok" and server.requests("site")[-1].path.endswith("by=variable")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["x", "--on-change"], "--on-change needs a source"),
        (["x", "--source", "ftp://example.com/a"], "--source has an address that is not http(s)"),
        (["x", "--source", "cmd: "], "--source has an empty value"),
        (["x", "--source", "cmd:date", "--source-select", "p"], "--source-select is for a page"),
        (["x", *(word for n in range(21) for word in ("--source", f"/{n}"))], "up to 20"),
        (["--source", "cmd:date", "--model", "a/b"], "--model goes with a message job"),
    ],
)
def test_bad_options_are_refused_by_name(cli, flags, said):
    refused = cli("cron", "add", "every 1h", *flags)
    assert refused.code and said in " ".join(refused.err.split())


@pytest.mark.parametrize(("rule", "source"), [("allowWeb", "URL"), ("allowRead", __file__)])
def test_the_managed_policy_holds_for_sources(add, run, cli, site, tmp_path, monkeypatch, rule, source):
    source = site.url if source == "URL" else source
    add("Look.", "--source", source)
    (tmp_path / "policy.toml").write_text(f"{rule} = false\n")
    monkeypatch.setattr(policy, "policy_files", lambda: [tmp_path / "policy.toml"])
    assert "managed policy" in run()["error"] and not site.sent
    assert "managed policy" in cli("cron", "add", "every 1h", "--source", source).err


def test_a_flows_change_is_kept_until_the_whole_flow_succeeds(add, run, tmp_path):
    (tmp_path / "in.txt").write_text("one\n")
    first = step("read", command="cat", sources=["in.txt"], onChange=True)
    flow = write_flow(tmp_path, first, step("use", "read", command="test -e ready && tail -1"))
    add("--flow", flow)
    assert run()["status"] == "error"
    (tmp_path / "ready").touch()
    assert [run()["summary"], run()["reason"]] == ["one", "unchanged"]


def test_a_flow_job_has_sources_too(add, run, tmp_path):
    flow = write_flow(tmp_path, step("use", command="test -e ready && tail -1"))
    add("--flow", flow, "--source", "cmd:echo one", "--on-change")
    assert run()["status"] == "error"
    (tmp_path / "ready").touch()
    assert [run()["summary"], run()["reason"]] == ["one", "unchanged"]
