"""Against the real ntfy server, when it is on PATH."""

import asyncio
import json
import shutil
import socket
import subprocess
from urllib.request import urlopen

import pytest

from openclaw_cli.outbox.channels.interface import Part, Upload
from openclaw_cli.outbox.channels.registry import open_channel
from openclaw_cli.outbox.channels.targets import parse_target
from tests.outbox.channels.sending import send, send_one, settings
from tests.support.gateway import write_config

pytestmark = pytest.mark.skipif(not shutil.which("ntfy"), reason="needs the ntfy program")


@pytest.fixture
def serve(tmp_path):
    started = []

    def start(*flags):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{free.getsockname()[1]}"
        (tmp_path / "server.yml").touch()
        command = ["ntfy", "serve", "--config", tmp_path / "server.yml", "--listen-http", address, *flags]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        started.append(process)
        assert any("Listening on" in line for line in process.stderr)
        # It says so just before it binds.
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", int(address.partition(":")[2]))) == 0:
                    break
        url = f"http://{address}"
        return url, open_channel(settings(ntfy={"baseUrl": url, "topic": "alerts"}), parse_target("ntfy"))

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_long_text_arrives_as_messages_and_not_as_attachments(serve):
    url, channel = serve()
    text = "汉😀" * 2000 + '"\\' * 4000 + "x" * 9000
    receipts = send(channel, text, title="夜间" * 300)
    with urlopen(f"{url}/alerts/json?poll=1") as feed:
        messages = [json.loads(line) for line in feed]
    assert [receipt.message_id for receipt in receipts] == [message["id"] for message in messages]
    assert "".join(message["message"] for message in messages) == text
    assert messages[0]["title"].startswith("夜间")


def test_its_rate_limit_is_retried(serve):
    _, channel = serve("--visitor-request-limit-burst", "1", "--visitor-request-limit-replenish", "1h")
    first, second = send_one(channel), send_one(channel)
    assert (first.status, second.status) == ("delivered", "retry")
    assert "42901" in second.error


def test_a_forbidden_topic_fails(serve, tmp_path):
    _, channel = serve("--auth-file", tmp_path / "users.db", "--auth-default-access", "deny-all")
    receipt = send_one(channel)
    assert (receipt.status, receipt.error) == ("failed", "HTTP 403: forbidden (code 40301)")


def test_a_result_arrives_through_a_gateway(serve, paths, cli, gateway):
    url, _ = serve()
    write_config(paths, {"channels": {"ntfy": {"baseUrl": url, "topic": "alerts"}, "defaultTarget": "ntfy"}})
    gateway.start()
    cli.ok("cron", "add", "--at", "1s", "--name", "磁盘", "--command", "echo 已用 97%", "--announce")
    gateway.wait_for("Delivered")
    with urlopen(f"{url}/alerts/json?poll=1") as feed:
        (message,) = map(json.loads, feed)
    (delivery,) = cli.ok("deliveries", "list", "--json").json["deliveries"]
    assert (message["title"], message["message"], message["id"]) == ("磁盘", "已用 97%", delivery["messageId"])


@pytest.mark.parametrize("takes_files", [True, False])
def test_markdown_and_a_file(serve, paths, cli, tmp_path, takes_files):
    url, _ = serve(*["--base-url", "http://127.0.0.1", "--attachment-cache-dir", tmp_path / "cache"] * takes_files)
    write_config(paths, {"channels": {"ntfy": {"baseUrl": url, "topic": "alerts"}}})
    (file := tmp_path / "库存 1.csv").write_text("螺母,3\n", encoding="utf-8")
    result = cli("message", "send", "--message", "# 库存\n[list](https://example.com)", "--media", str(file))
    with urlopen(f"{url}/alerts/json?poll=1") as feed:
        text, attached = map(json.loads, feed)
    assert (text["content_type"], text["message"]) == ("text/markdown", "**库存**\n\n[list](https://example.com)")
    if takes_files:
        with urlopen(f"{url}/file/{attached['attachment']['url'].rpartition('/')[2]}") as download:
            assert (result.code, attached["attachment"]["name"], download.read()) == (0, file.name, file.read_bytes())
    else:
        assert result.code == 1 and "attachments not allowed" in attached["message"]


def test_a_file_over_the_servers_own_limit_is_told_of(serve, tmp_path):
    flags = ("--base-url", "http://127.0.0.1", "--attachment-cache-dir", tmp_path / "cache")
    _, channel = serve(*flags, "--attachment-file-size-limit", "1M")
    (file := tmp_path / "large").write_bytes(b"\xff" * 12_000_000)
    receipt = asyncio.run(channel.send(Part("d1", 0, "", file=Upload("a.bin", file, 12_000_000))))
    assert receipt.status == "delivered" and receipt.error.startswith("Not attached: a.bin (")
