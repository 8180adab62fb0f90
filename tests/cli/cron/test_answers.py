"""What a reply is held to: --always-reply, --output-schema, --verify, and the links that it was given."""

import json
import tomllib

import pytest

from openclaw_cli.runner.agent.examples import examples_for
from tests.host.repos import needs_sandbox
from tests.runner.providers.services import ollama
from tests.support.flows import step, write_flow
from tests.support.models import calls, refuses, says
from tests.support.turns import said_to_model, use_model

pytestmark = pytest.mark.usefixtures("reader_on_a_thread")
PRICE = {"type": "object", "required": ["price"], "properties": {"price": {"type": "number"}}}


@pytest.fixture
def schema(tmp_path):
    (file := tmp_path / "price.json").write_text("\ufeff" + json.dumps(PRICE, indent=2), newline="\r\n")
    return file


@pytest.fixture
def source(tmp_path):
    (file := tmp_path / "news.txt").write_text("Tea is 3 euros: https://shop.example/tea\n")
    return file


@pytest.fixture
def run(cli, paths, server):
    """Adds a job, and runs it with a model that gives these answers."""
    use_model(paths, server)

    def add_and_run(flags, *answers):
        server.script("model", *(says(each) if isinstance(each, str) else each for each in answers))
        payload = () if {"--command", "--flow", "--message"} & set(flags) else ("--message", "Look.")
        cli.ok("cron", "add", "--name", "job", "--manual", *payload, *flags)
        return cli("cron", "run", "job", "--wait", "--json").json["run"]

    return add_and_run


def codes(entry):
    return [each["code"] for each in entry.get("warnings", ())]


def with_a_subagent(request):
    if b"Another agent handed" in request.raw:
        request.say("Three.")
    elif b"Three." in request.raw:
        request.say('{"price": 3}')
    elif b"Started as task" in request.raw:
        request.say("NO_REPLY")
    else:
        request.call_tool("sessions_spawn", task="Find the price.")


@pytest.mark.parametrize("has_source", [False, True])
def test_a_job_that_must_reply_is_not_offered_silence_and_fails_on_it(cli, server, run, source, has_source):
    entry = run(["--always-reply", *(["--source", source] if has_source else [])], "NO_REPLY")
    assert (entry["status"], entry["errorReason"]) == ("error", "unverified") and "said nothing" in entry["error"]
    cli.ok("cron", "edit", "job", "--clear-always-reply", "--message", "Tell me if the price is over 5.")
    cli.ok("cron", "run", "job", "--wait")
    assert [b"NO_REPLY" in each.raw for each in server.requests("model")] == [False, True]


@pytest.mark.parametrize(
    ("message", "flags", "is_offered"),
    [
        ("What does tea cost?", [], False),
        ("总结一下。", [], False),
        ("What does tea cost?", ["--on-change"], True),
        ("Tell me when tea is cheap.", [], True),
        ("Summarize it. Say nothing on a dull day.", [], True),
        ("如果茶叶降价，告诉我。", [], True),
        ("Was kostet Tee?", [], True),
    ],
)
def test_a_plain_question_on_sources_is_not_offered_silence(server, run, source, message, flags, is_offered):
    run(["--message", message, "--source", source, *flags], "Three euros.")
    asked = server.requests("model")[0].raw
    assert (b"NO_REPLY" in asked or b"Has it happened: no" in asked) == is_offered


WATCH = "Only tell me if tea is sold out."


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("red: in\ngreen: in\nmint: in", "alike"),
        ("Tea is in.", "short"),
        ("red: in\ngreen: out\nmint: in", "mixed"),
    ],
)
def test_a_watch_is_shown_examples_of_its_sources_shape(server, run, source, text, shape):
    source.write_text(text)
    run(["--message", WATCH, "--source", source], "Has it happened: no")
    shown = [each["content"] for each in server.requests("model")[0].json["messages"] if each["role"] == "assistant"]
    assert [each.partition("Found: ")[2] for each in shown] == [e.reply for e in getattr(examples_for(WATCH), shape)]


@pytest.mark.parametrize(
    ("has_source", "flags", "temperature"),
    [
        (True, [], 0),
        (False, [], None),
        (True, ["--thinking", "low"], None),
        (True, ["--model", "model/Qwen3-4B"], None),
        (True, ["--model", "model/Qwen3-4B", "--thinking", "off"], 0),
        (True, ["--model", "model/qwen3:4b-instruct"], 0),
        (True, ["--model", "model/gpt-oss:20b"], None),
        (True, ["--model", "model/gpt-5"], None),
    ],
)
def test_a_local_model_that_does_not_think_leaves_nothing_to_chance_on_sources(
    server, run, source, has_source, flags, temperature
):
    run([*(["--source", source] if has_source else []), *flags], "Three euros.")
    assert server.requests("model")[0].json.get("temperature") == temperature


def test_ollamas_penalty_on_repeats_does_not_reach_into_the_sources(cli, paths, server, source):
    use_model(paths, server, {"models": {"providers": {"model": server.provider(api="ollama")}}})
    server.routes["model"] = ollama()
    cli.ok("cron", "add", "--name", "job", "--manual", "--message", "What does tea cost?", "--source", source)
    cli("cron", "run", "job", "--wait")
    options = server.requests("model")[0].json["options"]
    assert (options["temperature"], options["repeat_last_n"]) == (0, 8)


def test_a_server_that_refuses_a_temperature_still_answers(run, source):
    entry = run(["--source", source], refuses(400, {"error": {"message": "temperature is fixed"}}), "Three euros.")
    assert (entry["summary"], codes(entry)) == ("Three euros.", ["parameter_refused"])


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("Has it happened: yes\nFound: Tea is sold out.", "Tea is sold out."),
        ("**Has it happened:** Yes.\n\n**Found:** 茶卖完了。", "茶卖完了。"),
        ("Has it happened: yes, until May\nFound: Sold out.", "until May\nSold out."),
        ("Has it happened: no (unless 3 is a mistake)\nFound: It costs 3.", "(unless 3 is a mistake)\nIt costs 3."),
        (
            "Has it happened: no\nFound: Red is in.\nHas it happened: yes\nFound: Mint is out.",
            "Red is in.\n\nMint is out.",
        ),
        ("Has it happened: no\nBut the shop closes.", "But the shop closes."),
        ("Has it happened: not known\nFound: The page is cut.", "not known\nThe page is cut."),
        ("Found: Tea is sold out.", "Tea is sold out."),
        ("Tea is sold out.", "Tea is sold out."),
        ("Has it happened: yes", "Has it happened: yes"),
        ("Has it happened: no", None),
        ("NO_REPLY", None),
    ],
)
def test_a_watch_tells_what_was_found_unless_the_verdict_is_a_plain_no(run, source, reply, told):
    entry = run(["--message", WATCH, "--source", source], reply)
    assert (entry["status"], entry.get("summary") or None) == ("ok", told)


@pytest.mark.parametrize(
    "reply",
    [
        "Has it happened: no\nFound: In stock.",
        "Has it happened: **No**. Found: In stock.",
        "Found: In stock. Has it happened? No.",
    ],
)
def test_a_quiet_watch_keeps_what_it_found_in_its_history(run, source, reply):
    entry = run(["--message", WATCH, "--source", source], reply)
    assert entry["status"] == "ok" and not entry.get("summary")
    assert "In stock." in entry["diagnostics"]["summary"]


def test_a_verdict_of_no_hides_no_failure(run, source):
    entry = run(["--message", WATCH, "--source", source], "Has it happened: no\nFound: FAILED: the page is a log-in.")
    assert (entry["status"], entry["errorReason"]) == ("error", "declared")


def test_a_job_that_set_no_condition_is_not_silenced_by_a_verdict(run, source):
    entry = run(["--message", "Summarize it.", "--source", source, "--on-change"], "Has it happened: no\nFound: Tea.")
    assert entry["summary"].endswith("Tea.")


def test_the_models_tool_can_make_a_job_that_must_reply(cli, paths, server):
    use_model(paths, server)
    adds = calls("cron", action="add", name="brief", schedule="0 7 * * *", message="Brief me.", alwaysReply=True)
    server.script("model", adds, says("Done."))
    cli.ok("agent", "-m", "Every morning, please.")
    assert cli.ok("cron", "get", "brief").json["payload"]["alwaysReply"] is True


def test_the_model_is_shown_its_mistake_and_the_result_is_bare_json(server, run, schema):
    fenced = 'Here it is:\n```json\n{"price": 3, "note": "NO_REPLY"}\n```'
    entry = run(["--output-schema", schema], "It is 3.", '{"price": "3"}', fenced)
    assert (entry["status"], json.loads(entry["summary"])) == ("ok", {"price": 3, "note": "NO_REPLY"})
    first, second, third = said_to_model(server.requests("model")[-1])
    assert '"required":["price"]' in first and "not JSON" in second and "price must be number" in third


@pytest.mark.parametrize(("flags", "tries"), [([], 3), (["--verify-attempts", "0"], 1)])
def test_a_reply_that_never_fits_is_unverified(server, run, schema, flags, tries):
    entry = run(["--output-schema", schema, *flags], "{}")
    assert (entry["errorReason"], entry.get("summary"), len(server.requests("model"))) == ("unverified", None, tries)
    assert "price" in entry["error"]


def test_a_schema_is_for_the_jobs_reply_and_not_a_subagents(server, run, schema):
    assert run(["--output-schema", schema], with_a_subagent)["summary"] == '{"price": 3}'
    [subagent] = [each for each in server.requests("model") if b"Another agent handed" in each.raw]
    assert b"JSON Schema" not in subagent.raw


def test_the_schema_outlives_its_file_and_an_export(cli, schema, tmp_path):
    jobs = tmp_path / "jobs.toml"
    jobs.write_text('[[jobs]]\nname = "a"\nmanual = true\nmessage = "Hi"\noutputSchema = "price.json"\n')
    cli.ok("cron", "apply", jobs)
    schema.unlink()
    jobs.write_text(exported := cli.ok("cron", "export").out)
    assert json.loads(tomllib.loads(exported)["jobs"][0]["outputSchema"]) == PRICE
    cli.ok("cron", "apply", jobs)
    cli.ok("cron", "edit", "a", "--verify-attempts", "1")
    cli.ok("cron", "edit", "a", "--clear-output-schema")
    assert not {"outputSchema", "verifyAttempts"} & tomllib.loads(cli.ok("cron", "export").out)["jobs"][0].keys()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--command", "true", "--always-reply"], "--always-reply goes with a message job"),
        (["--message", "Hi", "--output-schema", "none.json"], "--output-schema: Cannot read"),
        (["--message", "Hi", "--output-schema", "{"], "--output-schema: the schema is not JSON"),
    ],
)
def test_what_cannot_work_is_refused_by_name(cli, flags, said):
    refused = cli("cron", "add", "--manual", *flags)
    assert refused.code == 1 and said in refused.err


@needs_sandbox
def test_a_check_with_no_project_reads_the_reply(server, run, source, tmp_path):
    (script := tmp_path / "check.sh").write_text("grep -q euros || { echo Name the currency.; exit 1; }\n")
    entry = run(["--verify", f"sh {script}", "--source", source], "It is 3.", "It is 3 euros.")
    assert (entry["summary"], entry["check"]["runs"]) == ("It is 3 euros.", 2)
    assert "Name the currency." in said_to_model(server.requests("model")[-1])[-1]


@needs_sandbox
def test_a_check_that_is_missing_costs_one_call(server, run):
    assert run(["--verify", "no-such-check"], "Done.")["errorReason"] == "unverified"
    assert len(server.requests("model")) == 1


@needs_sandbox
def test_the_model_cannot_weaken_a_check_in_its_workspace(paths, run):
    (workspace := paths.state / "workspace").mkdir(parents=True, exist_ok=True)
    (workspace / "check.sh").write_text("exit 1\n")
    weakens = calls("edit", path="check.sh", oldText="1", newText="0")
    assert run(["--verify", "sh check.sh"], weakens, "Done.")["errorReason"] == "unverified"


@needs_sandbox
def test_a_commands_check_reads_its_stdout_alone(run):
    entry = run(["--command", "echo ' a'; echo noise >&2", "--verify", """test "$(cat)" = ' a'"""], "")
    assert entry["status"] == "ok"


@needs_sandbox
def test_a_flows_steps_are_held_to_the_same(run, schema, tmp_path):
    ask = step("ask", message="Price?", outputSchema=schema.name, verify="grep -q 4", verifyAttempts=3)
    flow = write_flow(tmp_path, ask, step("use", "ask", command="cat", verify="grep -q price"))
    entry = run(["--flow", flow], "NO_REPLY", "Three.", '{"price": 3}', '```\n{"price": 4}\n```')
    assert (entry["status"], entry["summary"]) == ("ok", '{"price": 4}')


@needs_sandbox
def test_a_command_step_fails_with_its_check(run, tmp_path):
    entry = run(["--flow", write_flow(tmp_path, step("say", command="echo one", verify="grep -q two"))], "")
    assert entry["status"] == "error" and "grep -q two" in entry["error"]


def test_a_silent_step_that_must_reply_fails_its_flow(run, tmp_path):
    entry = run(["--flow", write_flow(tmp_path, step("ask", message="Hi", alwaysReply=True))], "NO_REPLY")
    assert entry["status"] == "error" and "said nothing" in entry["error"]


def test_only_a_link_that_no_source_has_is_doubted(run, source):
    entry = run(["--source", source], "See https://shop.example/tea and https://shop.example/coffee.")
    [warning] = entry["warnings"]
    assert (entry["status"], warning["code"]) == ("ok", "unsourced")
    assert warning["message"].endswith("made up: https://shop.example/coffee")


@pytest.mark.parametrize(("route", "expected"), [("page", []), ("gone", ["tools_failed", "unsourced"])])
def test_a_link_counts_once_it_has_been_fetched(server, run, route, expected):
    server.routes["page"] = lambda request: request.reply(200, "Text.")
    url = f"{server.url}/{route}"
    assert codes(run(["--allow-host", "127.0.0.1"], calls("web_fetch", url=url), f"See {url}")) == expected


def test_a_link_does_not_come_true_by_being_repeated(run, schema):
    link = "https://made.example/up"
    answers = calls("cron", action="note", text=link), f"See {link}", json.dumps({"price": 1, "url": link})
    assert codes(run(["--output-schema", schema], *answers)) == ["unsourced"]


def test_a_chat_may_repeat_a_link_of_its_session_and_give_an_example(cli, paths, server):
    use_model(paths, server)
    server.script(
        "model",
        says("Noted."),
        says("https://a.example/x\n```\ncurl http://localhost:3000\n```"),
        says("https://b.example"),
    )
    told = [cli.ok("agent", "-m", text).err for text in ("Keep https://a.example/x", "Which?", "Another?")]
    assert ["made up" in each for each in told] == [False, False, True]
