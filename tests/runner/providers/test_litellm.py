"""A real LiteLLM proxy between our adapters and a scripted model, in each format that it serves."""

import json
import os
import shutil
import socket
import subprocess
import time

import httpx2
import pytest

from tests.support.gateway import write_config
from tests.support.loopback import Loopback
from tests.support.models import delta, refuses, streams

pytestmark = [pytest.mark.litellm, pytest.mark.timeout(600)]

KEY = "sk-key-of-the-proxy-for-tests"
START_SECONDS = 300
each_format = pytest.mark.parametrize("api", ["openai-completions", "openai-responses", "anthropic-messages"])


@pytest.fixture(scope="module")
def upstream():
    with Loopback() as server:
        yield server


@pytest.fixture(scope="module")
def proxy_url(upstream, tmp_path_factory):
    program = shutil.which("litellm") or pytest.fail("Put litellm on the PATH: pip install 'litellm[proxy]'")
    folder = tmp_path_factory.mktemp("litellm")
    model = {"model": "openai/scripted", "api_base": f"{upstream.url}/model/v1", "api_key": "none", "max_retries": 0}
    config = {
        "model_list": [{"model_name": "claude-like", "litellm_params": model | {"use_chat_completions_api": True}}],
        "litellm_settings": {"drop_params": True, "use_chat_completions_url_for_anthropic_messages": True},
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "general_settings": {"master_key": KEY},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [program, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + START_SECONDS
        while not is_up(url):
            assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.2)
        yield url
    finally:
        process.kill()
        process.wait()


def is_up(url):
    try:
        return httpx2.get(f"{url}/health/liveliness", trust_env=False).is_success
    except httpx2.HTTPError:
        return False


@pytest.fixture
def use(paths, upstream, proxy_url):
    """Makes the proxy the only provider, in a format, with these answers from the model behind it."""

    def use_proxy(api, *answers):
        upstream.seen.clear()
        upstream.script("model", *answers)
        provider = {"baseUrl": f"{proxy_url}/v1", "api": api, "apiKey": KEY}
        defaults = {"model": {"primary": "proxy/claude-like"}}
        write_config(paths, {"agents": {"defaults": defaults}, "models": {"providers": {"proxy": provider}}})

    return use_proxy


def replies(*deltas):
    usage = {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}}
    fixed = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return streams(*(fixed | each for each in (delta(role="assistant", content=""), *deltas, usage)), "[DONE]")


def reads(index, name):
    start = {"index": index, "id": f"call_{index}", "type": "function", "function": {"name": "read", "arguments": ""}}
    pieces = ({"index": index, "function": {"arguments": piece}} for piece in ('{"path": ', f'"{name}"}}'))
    return [delta(tool_calls=[each]) for each in (start, *pieces)]


ANSWERS = replies(delta(content="Tromsø, "), delta(content="零下三度"), delta("stop"))


def run_job(cli):
    cli.ok("cron", "add", "--name", "weather", "--every", "1d", "--message", "Read both files.")
    cli("cron", "run", "weather", "--wait")
    [entry] = cli.ok("cron", "runs", "--id", "weather", "--json").json["entries"]
    return entry


def outcomes(entry):
    return [each["outcome"] for each in entry["attempts"]]


@each_format
def test_a_job_calls_two_tools_and_answers(cli, paths, use, upstream, api):
    use(api, replies(*reads(0, "city.txt"), *reads(1, "cold.txt"), delta("tool_calls")), ANSWERS)
    (paths.state / "workspace").mkdir(exist_ok=True)
    (paths.state / "workspace" / "city.txt").write_text("Tromsø", encoding="utf-8")
    (paths.state / "workspace" / "cold.txt").write_text("-3")
    entry = run_job(cli)
    assert (entry["status"], entry["summary"], outcomes(entry)) == ("ok", "Tromsø, 零下三度", ["ok", "ok"])
    assert (entry["usage"]["input_tokens"], entry["usage"]["output_tokens"]) == (200, 14)
    first, second = (request.json for request in upstream.seen)
    assert "read" in [tool["function"]["name"] for tool in first["tools"]]
    results = [(each["tool_call_id"], each["content"]) for each in second["messages"] if each["role"] == "tool"]
    assert results == [("call_0", "Tromsø"), ("call_1", "-3")]


@each_format
def test_a_rate_limit_is_waited_out(cli, use, api):
    use(api, refuses(429, {"error": {"message": "Slow down", "type": "requests"}}, {"Retry-After": 1}), ANSWERS)
    entry = run_job(cli)
    assert (entry["status"], outcomes(entry)) == ("ok", ["rate_limit", "ok"])


@each_format
def test_a_tool_call_that_the_provider_refused_is_asked_for_again(cli, use, api):
    error = {"message": "Failed to call a function.", "type": "invalid_request_error", "code": "tool_use_failed"}
    use(api, refuses(400, {"error": error | {"failed_generation": "read("}}), ANSWERS)
    entry = run_job(cli)
    assert (entry["status"], outcomes(entry)) == ("ok", ["malformed", "ok"])


@each_format
@pytest.mark.parametrize(
    ("status", "error", "outcome"),
    [
        (401, {"message": "Incorrect API key provided", "code": "invalid_api_key"}, "auth"),
        (400, {"message": "This model's maximum context length is 8192 tokens."}, "context_overflow"),
    ],
)
def test_an_error_keeps_its_meaning(cli, use, api, status, error, outcome):
    use(api, refuses(status, {"error": error}))
    assert cli("models", "test", "--json").json["outcome"] == outcome
