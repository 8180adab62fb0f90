"""curl against a real gateway."""

import hmac
import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.gateway.inbound import host_for
from openclaw_cli.gateway.inbound_http import MAX_BYTES, STRANGERS_PER_MINUTE, Allowance
from tests.support.gateway import eventually, write_config
from tests.support.outbox import Post
from tests.support.receivers import Telegram

TOKEN, GITHUB_SECRET = "inbound-test-token", "github-test-secret"
BEARER = f"Authorization: Bearer {TOKEN}"
LATER = {"text": "Deployed.", "mode": "next-heartbeat"}

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Site(Post):
    def __init__(self, paths, server, **hooks):
        self.port = free_port()
        super().__init__(
            paths,
            hooks={"enabled": True, "token": TOKEN, **hooks},
            gateway={"port": self.port},
            models={"providers": {"p": server.provider()}},
            agents={"defaults": {"model": "p/m"}},
        )

    def change(self, table, **keys):
        self.settings.written[table] |= keys
        write_config(self.settings.paths, self.settings.written)

    def curl(self, path, body=None, *headers):
        """With no body, a GET. The status is 0 if nothing listens."""
        argv = ["curl", "-qs", "-D", "/dev/stderr", "-w", "\n%{http_code}", f"http://127.0.0.1:{self.port}{path}"]
        argv += [f"-H{header}" for header in headers] + ([] if body is None else ["--data-binary", "@-"])
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        done = subprocess.run(argv, input=data, capture_output=True)
        text, _, status = done.stdout.decode().rpartition("\n")
        wait = done.stderr.decode().partition("Retry-After: ")[2].partition("\r")[0]
        return SimpleNamespace(status=int(status), wait=wait, body=json.loads(text) if text[:1] == "{" else text)

    def events(self):
        return [event.text for event in self.read(patrols.events, "main")]


def signed(body, secret=GITHUB_SECRET):
    return f"X-Hub-Signature-256: sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"


def test_the_replies_are_openclaws(paths, server, gateway):
    site = Site(paths, server)
    gateway.start()
    assert site.curl("/healthz").body == {"ok": True, "status": "live"}
    for path, body, headers, status in [
        (f"/hooks/wake?token={TOKEN}", LATER, [BEARER], 400),
        ("/hooks/wake", LATER, [], 401),
        ("/hooks/other", LATER, [BEARER], 404),
        ("/hooksmith/wake", LATER, [BEARER], 404),
        ("/", None, [], 404),
        ("/hooks/wake", None, [BEARER], 405),
    ]:
        reply = site.curl(path, body, *headers)
        assert (reply.status, type(reply.body)) == (status, str), path
    for route, body, status in [
        ("wake", {}, 400),
        ("wake", b"{", 400),
        ("wake", b"\xff", 400),
        ("agent", {"name": "x"}, 400),
        ("agent", {"message": "Hi.", "sessionKey": "main"}, 400),
        ("wake", b"x" * (MAX_BYTES + 1), 413),
    ]:
        reply = site.curl(f"/hooks/{route}", body, BEARER)
        assert (reply.status, reply.body["ok"], bool(reply.body["error"])) == (status, False, True)
    assert site.curl("/hooks/wake", b" " * (MAX_BYTES + 1), BEARER, "Transfer-Encoding: chunked").status == 413
    assert (site.events(), site.tasks()) == ([], [])

    largest = b"\xef\xbb\xbf" + json.dumps(LATER).encode().ljust(MAX_BYTES - 3)
    queued = site.curl("/hooks/wake", largest, f"x-openclaw-token: {TOKEN}")
    assert (queued.body, site.events()) == (
        {"ok": True, "mode": "next-heartbeat", "eventOutcome": "queued"},
        ["Deployed."],
    )
    assert site.curl("/hooks/wake", {"text": "部署完成"}, BEARER).body["mode"] == "now"
    assert "部署完成" in str(server.wait("model")[0].json)

    run_id = site.curl("/hooks/agent", {"message": "Summarize.", "name": "邮件", "wakeMode": "now"}, BEARER).body[
        "runId"
    ]
    eventually(lambda: [item for item in site.inbox() if (item.title, item.text) == ("邮件", "Done.")])
    assert [(task.run_id, task.runtime, task.status) for task in site.tasks()] == [(run_id, "cli", "succeeded")]
    assert TOKEN not in gateway.log


def test_a_turn_delivers_from_the_account_that_it_names(paths, server, gateway):
    site, usual, other = Site(paths, server), Telegram(server), Telegram(server, "other")
    site.change("channels", telegram=usual.config | {"accounts": {"ops": other.config}})
    gateway.start()
    site.curl("/hooks/agent", {"message": "Hi.", "channel": "telegram", "to": 123, "accountId": "ops"}, BEARER)
    assert (eventually(lambda: other.texts), usual.texts) == (["Done."], [])


def test_strangers_start_nothing_and_use_up_nothing(paths, server, gateway):
    site = Site(paths, server, requestsPerMinute=2, githubSecret="${NOT_SET}")
    site.job()
    gateway.start()
    body = json.dumps(LATER | {"message": "Hi."}).encode()
    wrong = ["Authorization: Bearer", f"{BEARER}x", BEARER[:-1], f"Authorization: {TOKEN}", "X-OpenClaw-Token: 令牌"]
    wrong += ["Accept: */*", signed(body, "${NOT_SET}"), signed(body, "")]
    replies = [site.curl(f"/hooks/{route}", body, each) for each in wrong for route in ("wake", "agent", "job/job")]
    assert [reply.status for reply in replies] == [401] * STRANGERS_PER_MINUTE + [429] * 4
    assert (site.events(), site.tasks(), server.seen) == ([], [], [])
    replies = [site.curl("/hooks/wake", LATER, BEARER) for _ in range(3)]
    assert [reply.status for reply in replies] == [200, 200, 429] and 0 < int(replies[2].wait) <= 60
    assert len(site.events()) == 2


def test_a_signed_github_delivery_runs_a_job_once_even_across_kill_9(paths, server, gateway):
    site = Site(paths, server, githubSecret=GITHUB_SECRET)
    job = site.job(name="部署 v2", payload=Command(("cat",)))
    gateway.start()
    route, body = "/hooks/job/%E9%83%A8%E7%BD%B2%20v2", '{"text": "$(date) 推送"}'.encode()
    assert site.curl("/hooks/wake", body, signed(body)).status == 401
    assert site.curl(route, body + b" ", signed(body)).status == 401
    assert site.curl(route, body, signed(body, "other"), BEARER).status == 401
    assert site.curl(route, body, signed(body), "X-GitHub-Event: ping").body["ran"] is False
    assert site.curl("/hooks/job/mistyped", body, signed(body), "X-GitHub-Event: ping").status == 404
    assert site.tasks() == []

    def push(delivery="one"):
        return site.curl(route, body, signed(body), f"X-GitHub-Delivery: {delivery}").body["runId"]

    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(push, ["one"] * 4))
    assert eventually(lambda: site.history(job))[0].items() >= {"runId": first, "summary": body.decode()}.items()
    gateway.start()
    assert push() == first != push("two")
    gateway.kill()
    assert len(site.tasks()) == 2


def test_a_store_that_refuses_and_a_stopping_gateway_answer_503(paths, server, gateway):
    site = Site(paths, server)
    site.job(payload=Command(("sleep", "600")))
    gateway.start()
    locked_out = site.write(lambda _: site.curl("/hooks/job/job", b"", BEARER, "Idempotency-Key: k"))
    assert locked_out.status == 503
    assert site.tasks() == []
    assert site.curl("/hooks/job/job", b"", BEARER, "Idempotency-Key: k").status == 200
    gateway.wait_for("started: job")
    gateway.process.send_signal(signal.SIGTERM)
    gateway.wait_for("Stopping")
    assert [site.curl("/hooks/wake", LATER, BEARER).status, site.curl("/healthz").status] == [503, 503]
    assert (gateway.stop(), site.events()) == (0, [])


def test_the_port_follows_the_config(paths, server, gateway):
    site = Site(paths, server, enabled=False)
    gateway.start()
    assert site.curl("/healthz").status == 0
    site.change("hooks", enabled=True)
    gateway.wait_for("Inbound hooks listen")
    site.change("hooks", token="another-token", path="/in")
    gateway.wait_for("Config reloaded", 2)
    assert site.curl("/in/wake", LATER, BEARER).status == 401
    assert site.curl("/in/wake", LATER, "Authorization: bearer another-token").status == 200

    site.change("gateway", port=server.server_port)
    assert "in use" in eventually(site.inbox)[0].text and site.curl("/healthz").status == 0
    site.port = free_port()
    site.change("gateway", port=site.port)
    gateway.wait_for(f"127.0.0.1:{site.port}")
    assert site.curl("/healthz").status == 200
    down = "Inbound hooks or metrics are down"
    gateway.wait_for(f"Cleared: {down}")
    site.change("hooks", enabled=False)
    gateway.wait_for("stopped listening", 2)
    assert site.curl("/healthz").status == 0
    assert [each.title for each in site.inbox()] == [f"Cleared: {down}", down]


def test_the_flags_replace_the_config(paths, server, gateway):
    site = Site(paths, server)
    site.change("gateway", bind="nowhere")
    site.port = free_port()
    gateway.start("--port", site.port, "--bind", "127.0.0.1")
    assert site.curl("/healthz").status == 200


@pytest.mark.parametrize(
    ("token", "flags", "said"),
    [
        (TOKEN, (), "is in use"),
        (TOKEN, ("--bind", "tailnet"), "loopback, lan or an IP address"),
        (TOKEN, ("--once",), "--once opens no port"),
        ("${NOT_SET}", (), "NOT_SET"),
        (" ", (), "blank"),
    ],
)
def test_a_gateway_that_cannot_listen_does_not_start(cli, paths, server, token, flags, said):
    site = Site(paths, server, token=token)
    site.ask(site.job())
    result = cli("gateway", "run", "--port", server.server_port, *flags)
    assert (result.code, said in result.err, site.tasks()[0].status) == (1, True, "queued"), result.err


def test_with_hooks_off_the_server_is_not_even_loaded():
    check = "import sys, openclaw_cli.gateway.server; sys.exit('uvicorn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_places_to_listen_on():
    assert [host_for(bind) for bind in ("Loopback", "lan", "::1")] == ["127.0.0.1", "0.0.0.0", "::1"]
    with pytest.raises(UserError):
        host_for("")


def test_an_allowance_comes_back_as_requests_age():
    allowance = Allowance()
    assert [allowance.wait(2, now) for now in (0, 10, 20, 60, 61, 70)] == [0, 0, 40, 0, 9, 0]


def test_metrics_follow_the_config_with_or_without_hooks(paths, server, gateway):
    site = Site(paths, server)
    gateway.start()
    assert site.curl("/metrics", None, BEARER).status == 404
    site.change("hooks", enabled=False)
    gateway.wait_for("stopped listening")
    site.change("gateway", metrics=True)
    gateway.wait_for("Metrics listen")
    assert "\nopenclaw_gateway_up 1\n" in site.curl("/metrics").body
    assert [site.curl("/hooks/wake", LATER, BEARER).status, site.curl("/metrics", b"").status] == [404, 405]
    for from_outside in ("X-Forwarded-For: 192.0.2.1", "Host: tunnel.example:443"):
        assert [site.curl("/metrics", None, from_outside, *token).status for token in ((), (BEARER,))] == [401, 200]

    site.change("gateway", bind="lan")
    gateway.wait_for("http://0.0.0.0")
    tokens = ((), ("Authorization: Bearer wrong",), (BEARER,))
    assert [site.curl("/metrics", None, *token).status for token in tokens] == [401, 401, 200]
    site.change("hooks", token="")
    assert "/metrics needs it" in eventually(site.inbox)[0].text and site.curl("/metrics").status == 0


def test_a_caller_may_wait_for_the_turns_end(paths, server, gateway):
    site = Site(paths, server)
    gateway.start()
    assert site.curl("/health").body == {"ok": True, "status": "live"}
    assert site.curl("/readyz").body.items() >= {"ready": True, "failing": []}.items()
    asked = {"message": "Hi.", "deliver": False, "waitForCompletion": True, "timeoutSeconds": 0}
    ended = {"status": "ok", "replyDisposition": "visible", "delivered": False, "deliveryAttempted": False}
    assert site.curl("/hooks/agent", asked, BEARER).body["completion"] == ended
    server.routes["model"] = lambda request: request.reply(401, "no")
    assert site.curl("/hooks/agent", asked, BEARER).body["completion"]["status"] == "error"


def test_a_token_beyond_ascii_is_compared_as_it_was_sent(paths, server, gateway):
    site = Site(paths, server, token="令牌-inbound-test-à")
    gateway.start()
    tokens = ("令牌-inbound-test-à", "令牌-inbound-test-a")
    assert [site.curl("/hooks/wake", LATER, f"X-OpenClaw-Token: {each}").status for each in tokens] == [200, 401]
