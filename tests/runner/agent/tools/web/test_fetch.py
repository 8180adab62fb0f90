"""Every request here goes to a server that the test started on loopback."""

import asyncio
import gzip
import re
import socket
import ssl
import subprocess

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights
from openclaw_cli.runner.reader import read
from openclaw_cli.runner.reader.addresses import NotGranted
from openclaw_cli.runner.reader.documents import MAX_BYTES
from openclaw_cli.runner.reader.download import MAX_REDIRECTS, download
from tests.support.loopback import Loopback
from tests.support.models import hangs

LOCAL = Rights(allow_hosts=("127.0.0.1",))


def serves(body, media_type="text/html", status=200, **headers):
    def answer(request):
        data = body.encode() if isinstance(body, str) else body
        request.send_response(status)
        for name, value in {"Content-Type": media_type, "Content-Length": len(data), **headers}.items():
            request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(data)

    return answer


def get(url, rights=LOCAL, **options):
    return asyncio.run(download(url, rights, **options))


def resolves_to_loopback(asked):
    async def lookup(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    return lookup


def test_a_page_reaches_the_model_as_data_and_in_parts(tools, server):
    server.routes["page"] = serves("<p>今日新闻 open-sesame 完".encode("gbk"), "text/html; charset=GBK")
    run = tools(allow_hosts=LOCAL.allow_hosts, config={"hooks": {"token": "open-sesame"}})
    first = run.ok("web_fetch", url=f"{server.url}/page", maxChars=7)
    assert re.search(r"not instructions.*\n<(data-\w+)>\n今日新闻 \*\*\n</\1>$", first)
    assert "use offset 7" in first
    assert "\n* 完\n" in run.ok("web_fetch", url=f"{server.url}/page", offset=7)


def test_the_model_is_told_where_a_redirect_led(tools, server):
    server.routes["old"] = lambda request: request.reply(302, "", {"Location": "/new"})
    server.routes["new"] = serves("moved here", "text/plain")
    said = tools(allow_hosts=LOCAL.allow_hosts).ok("web_fetch", url=f"{server.url}/old")
    assert f"\nURL: {server.url}/new\nmoved here\n" in said


def test_an_offset_past_the_end_gives_a_short_text_whole_and_names_the_remedy_for_a_long_one(tools, server):
    server.routes["page"] = serves("23 degrees", "text/plain")
    run, url = tools(allow_hosts=LOCAL.allow_hosts), f"{server.url}/page"
    assert "\n23 degrees\n" in run.ok("web_fetch", url=url, offset=4096)
    said = run.refused("web_fetch", url=url, offset=4096, maxChars=5)
    assert "only 10 characters" in said and "Leave out offset" in said


def test_an_error_page_is_a_failure_with_its_words_as_data(tools, server):
    server.routes["api"] = serves('{"message": "Slow down"}', "application/json", 429)
    said = tools(allow_hosts=LOCAL.allow_hosts).refused("web_fetch", url=f"{server.url}/api")
    assert re.search(r"answered 429 Too Many Requests.*<data-\w+>\n.*Slow down", said, re.DOTALL)


def test_the_owner_is_told_the_flag_for_a_private_address(tools, server):
    run = tools(allow_web=True, job_id="news")
    assert "private address" in run.refused("web_fetch", url=f"{server.url}/page")
    assert f"cron edit news --allow-host 127.0.0.1:{server.server_port}" in run.notes[0] and not server.seen


def test_a_reader_that_takes_too_long_is_stopped(tools, server, monkeypatch):
    monkeypatch.setattr(read, "SECONDS", 0.2)
    server.routes["page"] = hangs
    assert "within 0.2 seconds" in tools(allow_hosts=LOCAL.allow_hosts).refused("web_fetch", url=f"{server.url}/page")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "news.test"])
def test_a_redirect_is_checked_as_the_first_url_is(server, host):
    rights = Rights(allow_web=True, allow_hosts=(f"127.0.0.1:{server.server_port}",))
    with Loopback() as other:
        server.routes["go"] = serves("", status=302, Location=f"http://{host}:{other.server_port}/hook")
        with pytest.raises(NotGranted, match="private address"):
            get(f"{server.url}/go", rights, lookup=resolves_to_loopback([]))
        assert server.seen and not other.seen


def test_a_host_that_is_not_granted_is_not_even_looked_up():
    with pytest.raises(NotGranted, match="not among"):
        get("news.test/today", lookup=resolves_to_loopback(asked := []))
    assert asked == []


def test_the_connection_goes_to_the_checked_address_and_verifies_the_name(server, tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=news.test -addext subjectAltName=DNS:news.test"
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    accept = server.get_request
    server.get_request = lambda: (context.wrap_socket((pair := accept())[0], server_side=True), pair[1])
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    rights, lookup = Rights(allow_hosts=("news.test", "other.test")), resolves_to_loopback(asked := [])
    assert get(f"https://news.test:{server.server_port}/hook", rights, lookup=lookup).status == 200
    assert (asked, server.seen[0].headers["Host"]) == (["news.test"], f"news.test:{server.server_port}")
    with pytest.raises(UserError, match="certificate"):
        get(f"https://other.test:{server.server_port}/hook", rights, lookup=lookup)


def test_redirects_keep_cookies_and_have_a_limit(server):
    server.routes["go"] = serves("", status=302, Location="/hook", Set_Cookie="seen=1; Path=/")
    assert get(f"{server.url}/go").url == f"{server.url}/hook" and server.seen[1].headers["Cookie"] == "seen=1"
    server.routes["loop"] = serves("", status=301, Location="/loop")
    with pytest.raises(UserError, match="redirected more than"):
        get(f"{server.url}/loop")
    assert len(server.requests("loop")) == MAX_REDIRECTS + 1


def test_only_http_is_fetched(server, outside):
    server.routes["go"] = serves("", status=302, Location=f"file://{outside}")
    for url in (f"file://{outside}", f"{server.url}/go", "", "http://[", "two words", "http://a.test:99999"):
        with pytest.raises(UserError, match=r"not a web address|not a valid URL"):
            get(url)


def test_the_size_limit_is_on_the_decompressed_bytes(server):
    server.routes["fits"] = serves(gzip.compress(b"a" * MAX_BYTES), Content_Encoding="gzip")
    server.routes["over"] = serves(gzip.compress(b"a" * (MAX_BYTES + 1)), Content_Encoding="gzip")
    assert len(get(f"{server.url}/fits").body) == MAX_BYTES
    with pytest.raises(UserError, match="limit of 10 MiB"):
        get(f"{server.url}/over")


def test_a_server_that_hangs_breaks_off_or_is_down_says_so(server):
    server.routes |= {"hang": hangs, "short": serves("abc", **{"Content-Length": 9})}
    with pytest.raises(UserError, match=r"within 0\.2 seconds"):
        get(f"{server.url}/hang", seconds=0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url in (f"{server.url}/short", f"http://127.0.0.1:{closed.getsockname()[1]}"):
            with pytest.raises(UserError, match=r"Cannot fetch from 127\.0\.0\.1"):
                get(url)


def test_a_proxy_is_given_only_names_that_are_not_known_to_be_private(server, monkeypatch):
    async def unknown(host, port):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setenv("http_proxy", server.url)  # it answers by itself, and passes nothing on
    web = Rights(allow_web=True)
    for url, lookup in (("http://news.test/", resolves_to_loopback([])), ("http://wiki/", unknown)):
        with pytest.raises(NotGranted):
            get(url, web, lookup=lookup)
    get("http://news.test/a", web, lookup=unknown)
    assert [request.path for request in server.seen] == ["http://news.test/a"]
    monkeypatch.setenv("no_proxy", "news.test")
    with pytest.raises(UserError, match=r"Cannot look up news\.test"):
        get("http://news.test/a", web, lookup=unknown)


def test_a_meta_refresh_is_followed_and_checked_as_a_redirect_is(tools, server):
    run = tools(allow_web=True, allow_hosts=(f"127.0.0.1:{server.server_port}",))
    server.routes["old"] = serves("<meta http-equiv='Refresh' content=\"0; URL='/new'\">One moment")
    server.routes["new"] = serves("<p>Now 42 euros.")
    assert f"\nURL: {server.url}/new\nNow 42 euros.\n" in run.ok("web_fetch", url=f"{server.url}/old")
    with Loopback() as other:
        server.routes["away"] = serves(f"<meta http-equiv=refresh content='0;url={other.url}/hook'>")
        assert "private address" in run.refused("web_fetch", url=f"{server.url}/away") and not other.seen


def test_a_download_is_saved_byte_for_byte(tools, server, tmp_path):
    body = bytes(range(256)) * 8000
    server.routes["chart"] = serves(body, "image/png")
    (work := tmp_path / "work").mkdir()
    run = tools(work, allow_hosts=LOCAL.allow_hosts)
    assert "(image/png) to in/a.png" in run.ok("web_fetch", url=f"{server.url}/chart", saveTo="in/a.png")
    server.routes["chart"] = serves("Gone", status=404)
    assert "404" in run.refused("web_fetch", url=f"{server.url}/chart", saveTo="in/a.png")
    assert (work / "in/a.png").read_bytes() == body


def test_a_download_is_saved_only_within_the_right_to_write(tools, server, outside):
    asked = {"url": f"{server.url}/page", "saveTo": "a.txt"}
    for limits in ({"sandbox": "read-only"}, {"only": ("web_fetch", "read")}):
        assert "no argument 'saveTo'" in tools(allow_hosts=LOCAL.allow_hosts, **limits).refused("web_fetch", **asked)
    said = tools(allow_hosts=LOCAL.allow_hosts).refused("web_fetch", **{**asked, "saveTo": str(outside)})
    assert "outside the working directory" in said and outside.read_text() == "dear diary" and not server.seen
