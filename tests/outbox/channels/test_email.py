"""Mail, against a real SMTP server: aiosmtpd."""

import asyncio
import email
import email.policy
import socket
import ssl
import subprocess

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.outbox.channels.interface import Part, Upload
from openclaw_cli.outbox.channels.readers import has_other_readers
from openclaw_cli.outbox.channels.registry import open_channel, setup_problem
from tests.outbox.channels.sending import settings
from tests.support.gateway import eventually, write_config
from tests.support.models import says

USER, PASSWORD, TO = "claw@mail.test", "right-horse-battery", "owner@mail.test"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postbox:
    """Keeps every mail whose text arrived. `answers` has the next replies to a command, and None to hang up."""

    def __init__(self):
        self.mails, self.recipients, self.answers = [], [], {"RCPT": [], "DATA": []}

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        envelope.rcpt_tos.append(address)
        return self.answers["RCPT"].pop(0) if self.answers["RCPT"] else "250 OK"

    async def handle_DATA(self, server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        answer = self.answers["DATA"].pop(0) if self.answers["DATA"] else "250 OK"
        if answer is None:
            server.transport.abort()
        return answer or "250 OK"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("smtp") / "cert.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail.test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", file, "-keyout", file.with_name("key.pem")], check=True, capture_output=True)
    return file


@pytest.fixture
def serve(certificate, monkeypatch):
    started = []
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    def start(security="none", password=PASSWORD, **options):
        def check(_server, _session, _envelope, _mechanism, given):
            return AuthResult(success=tuple(given) == (USER.encode(), password.encode()), handled=False)

        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(certificate, certificate.with_name("key.pem"))
        options |= {"tls": {"ssl_context": context}, "starttls": {"tls_context": context}, "none": {}}[security]
        box, port = Postbox(), free_port()
        options |= {"authenticator": check, "auth_require_tls": security == "starttls", "server_hostname": "mail.test"}
        started.append(Controller(box, "127.0.0.1", port, **options))
        started[-1].start()
        box.config = {"smtpHost": "127.0.0.1", "smtpPort": port, "security": security}
        box.config |= {"user": USER, "password": password}
        return box

    yield start
    for server in started:
        server.stop()


def send(config, text="Done.", title="Report", files=(), markdown=False):
    channel = open_channel(settings(email=config), Target("email", TO))
    (part,) = channel.compose(Part("d1", 0, text, title), len(text) * markdown, files)
    return asyncio.run(channel.send(part))


def body(mail, kind="plain"):
    return mail.get_body((kind,)).get_content().replace("\r\n", "\n")


@pytest.mark.parametrize(("security", "password"), [("tls", PASSWORD), ("starttls", "密码 päss"), ("none", PASSWORD)])
def test_a_text_arrives_as_it_is(serve, security, password):
    box, text = serve(security, password), f"*not bold* 你好\n.\n.dot\n{'x' * 5_000}"
    receipt = send(box.config | {"from": "小爪 <claw@mail.test>"}, text, "周报 " * 20)
    (mail,) = box.mails
    assert (receipt.status, receipt.message_id) == ("delivered", mail["Message-ID"])
    assert (body(mail), mail.get_body(("html",))) == (f"{text}\n", None)
    assert (mail["From"], mail["Subject"]) == ("小爪 <claw@mail.test>", ("周报 " * 20).strip())


def test_markdown_is_html_beside_plain_text_with_its_files(serve, tmp_path):
    (chart := tmp_path / "chart").write_bytes(bytes(range(256)))
    box, files = serve(), [Upload("图表.png", chart, 256), Upload("huge.zip", chart, 20_000_000)]
    text = "**好** <script>\n\n|a|\n|-|\n|1|\n\n![x](https://t.test/?secret) [y](javascript:alert(1))"
    send(box.config, text, files=files, markdown=True)
    (mail,) = box.mails
    html = body(mail, "html")
    assert "<strong>好</strong> &lt;script&gt;" in html and "<td>1</td>" in html and "huge.zip" in html
    assert "<img" not in html and 'href="javascript' not in html
    assert body(mail).startswith("好 <script>") and "huge.zip" in body(mail)
    found = [(each.get_filename(), each.get_content_type(), each.get_content()) for each in mail.iter_attachments()]
    assert found == [("图表.png", "image/png", bytes(range(256)))]


@pytest.mark.parametrize("gap", ["\r\n", "\n", "\u2028", "\x85", " =?utf-8?q?=0D=0A?="])
def test_a_subject_adds_no_header(serve, gap):
    box = serve()
    send(box.config, title=f"Hi{gap}Bcc: other@mail.test")
    assert box.recipients == [[TO]] and "Bcc" not in box.mails[0]
    assert "Bcc: other@mail.test" in box.mails[0]["Subject"] and len(box.mails[0]["Subject"].splitlines()) == 1


@pytest.mark.parametrize(
    ("command", "answer", "status"),
    [
        ("RCPT", "450 Greylisted", "retry"),
        ("RCPT", "550 No such user", "failed"),
        ("DATA", "451 Try later", "retry"),
        ("DATA", "554 Spam", "failed"),
        ("DATA", None, "unknown"),
    ],
)
def test_passing_and_permanent_errors_are_told_apart(serve, command, answer, status):
    box = serve()
    box.answers[command].append(answer)
    receipt = send(box.config, "**Done.**", markdown=True)
    assert receipt.status == status and (answer or "did not confirm") in receipt.error


def test_a_wrong_setting_is_named_and_nothing_goes_in_the_clear(serve, monkeypatch):
    plain, secure = serve(), serve("tls")
    wrong = send(secure.config | {"password": "wrong-horse"})
    assert wrong.status == "failed" and "app password" in wrong.error
    for security in ("tls", "starttls"):
        receipt = send(plain.config | {"security": security})
        assert receipt.status == "failed" and "security" in receipt.error
    down = send(plain.config | {"smtpPort": free_port()})
    assert (down.status, down.unreached) == ("retry", True)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate" in send(secure.config).error and not plain.mails + secure.mails
    assert "in the clear" in setup_problem(
        settings(email=plain.config | {"smtpHost": "mail.test"}), Target("email", TO)
    )


def test_files_that_make_a_mail_too_large_give_way_to_a_line(serve, tmp_path):
    (file := tmp_path / "data").write_bytes(bytes(9_000))
    box = serve(data_size_limit=5_000)
    receipt = send(box.config, files=[Upload("data.bin", file, 9_000)])
    assert receipt.status == "delivered" and "data.bin" in receipt.error and "data.bin" in body(box.mails[0])


@pytest.mark.parametrize("to", ["a@b.test, c@d.test", "a@b.test\nBcc: c@d.test", "nobody"])
def test_a_recipient_is_one_address(cli, to):
    assert "not a recipient on email" in cli("cron", "add", "1h", "--remind", "Hi", "--to", f"email:{to}").err


def test_only_the_default_address_is_the_owners():
    known = settings(email={"smtpHost": "mail.test", "defaultTo": TO})
    shared = [has_other_readers(known, Target("email", to), INBOX) for to in ("", TO.upper(), "team@mail.test")]
    assert shared == [False, False, True]


def test_setup_knows_mail(cli, paths, serve):
    box = serve()
    flags = ["--server", f"127.0.0.1:{box.config['smtpPort']}", "--user", USER, "--token", PASSWORD]
    cli.ok("setup", "--channel", "email", "--to", TO, *flags, "--remind", "吃药")
    assert box.recipients == [[TO], [TO]] and "吃药" in body(box.mails[1])
    assert PASSWORD not in paths.config.read_text()
    assert cli.ok("channels", "status", "--json").json["channels"][0]["to"] == TO


def test_a_jobs_report_keeps_its_message_id_on_a_retry(cli, paths, serve, server, gateway):
    box = serve("starttls")
    box.answers["DATA"].append("451 Try later")
    server.routes["model"] = says("# Week\n\nMEDIA:week.csv")
    provider = {"baseUrl": f"{server.url}/model/v1", "apiKey": "sk-stand-in-key"}
    models = {"models": {"providers": {"local": provider}}, "agents": {"defaults": {"model": "local/m"}}}
    write_config(paths, {"channels": {"email": box.config}, **models})
    (paths.state / "workspace").mkdir(exist_ok=True)
    (paths.state / "workspace/week.csv").write_text("a,b\n")
    cli.ok("cron", "add", "every 7d", "Report.", "--name", "weekly", "--to", f"email:{TO}")
    gateway.start()
    cli.ok("cron", "run", "weekly")
    eventually(lambda: len(box.mails) == 2)
    first, second = box.mails
    assert first["Message-ID"] == second["Message-ID"] and second["Subject"] == "weekly"
    assert "<h1>Week</h1>" in body(second, "html")
    assert [each.get_filename() for each in second.iter_attachments()] == ["week.csv"]
