import pytest

from tests.support.gateway import write_config

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]


def test_a_timer_fires_an_agent_job_whose_reply_reaches_a_webhook(cli, paths, server, gateway, real_config):
    write_config(paths, real_config("ollama"))
    gateway.start()
    job = "--message", "Use the write tool to write the word Lisbon to the file city.txt.", "--tools", "write"
    cli.ok("cron", "add", "--at", "2s", *job, "--light-context", "--webhook", f"{server.url}/hook")
    body = server.wait("hook", timeout=800)[0].json
    assert body["status"] == "ok", body.get("error")
    assert body["summary"].strip() and body["usage"]["output_tokens"] > 0
    [task] = cli.ok("tasks", "list", "--json").json["tasks"]
    assert (task["runtime"], task["status"]) == ("cron", "succeeded")
    assert gateway.stop() == 0


def test_a_morning_brief_is_right_from_its_sources_in_one_call(cli, paths, server, gateway, real_config, tmp_path):
    """The time and the port are in the prompt, so the wording varies from run to run. The facts must not."""
    write_config(paths, real_config("ollama"))
    page = "<html><body><h1>Weather</h1><p>Today in Lisbon: 23 degrees and sunny.</p></body></html>"
    server.routes["weather"] = lambda request: request.reply(200, page, {"Content-Type": "text/html"})
    (agenda := tmp_path / "home" / "agenda.txt").write_text("My appointment today is with the dentist.\n")
    gateway.start()
    prompt = "What is the temperature in Lisbon, and who is my appointment with?"
    job = "--message", prompt, "--source", f"{server.url}/weather", "--source", agenda, "--always-reply"
    cli.ok("cron", "add", "--at", "2s", *job, "--webhook", f"{server.url}/hook")
    body = server.wait("hook", timeout=800)[0].json
    assert body["status"] == "ok" and len(body["attempts"]) == 1, body
    assert "23" in body["summary"] and "dentist" in body["summary"].lower(), body["summary"]
    assert gateway.stop() == 0
