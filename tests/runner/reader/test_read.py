"""The reader as a source uses it, through its process. Every server here is one that the test started on loopback."""

import os

import pytest

from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.runner.reader.documents import MAX_BYTES, NotModified
from openclaw_cli.runner.reader.errors import Unreadable
from tests.runner.agent.tools.web.test_fetch import serves
from tests.support.documents import EVENTS, IN_SHANGHAI, calendar, pdf
from tests.support.loopback import Loopback

MONDAY = "Mon, 04 Jan 2027 08:00:00 GMT"


@pytest.mark.parametrize(
    ("sent", "asked", "value"), [("ETag", "If-None-Match", '"v1"'), ("Last-Modified", "If-Modified-Since", MONDAY)]
)
def test_a_page_that_has_not_changed_is_not_sent_again(read, server, sent, asked, value):
    def page(request):
        status = 304 if request.headers.get(asked) == value else 200
        serves("" if status == 304 else "<p>Tea <b>4</b>", status=status, **{sent: value})(request)

    server.routes |= {"page": page, "old": serves("", status=302, Location="/page")}
    first = read(f"{server.url}/old")
    assert (first.kind, first.text, first.url) == ("page", "Tea 4", f"{server.url}/page")
    assert read(f"{server.url}/old", validators=first.validators) == NotModified()
    assert not any(asked in request.headers for request in server.requests("old"))
    assert read(f"{server.url}/old", validators=first.validators, select="b").text == "4"


def test_the_owner_may_name_a_private_address_but_it_cannot_redirect_to_another(read, server):
    with Loopback() as other:
        server.routes["go"] = serves("", status=302, Location=f"{other.url}/hook")
        with pytest.raises(Refused, match="private address"):
            read(f"{server.url}/go")
        with pytest.raises(Refused, match="not among"):
            read(f"{other.url}/hook", named_by_owner=False)
        assert server.seen and not other.seen


@pytest.mark.parametrize(("status", "transient"), [(404, False), (304, False), (503, True)])
def test_an_error_says_whether_it_may_pass_and_shows_no_password(read, server, status, transient):
    server.routes["page"] = serves("", status=status)
    with pytest.raises(Unreadable, match=f"answered {status}") as raised:
        read(f"{server.url}/page".replace("//", "//me:sesame@"))
    assert raised.value.transient == transient and "sesame" not in str(raised.value)


def test_a_file_is_read_by_its_kind(read, tmp_path):
    files = {"a.JSON": b'{"a": 1}', "a.csv": b"a,b\r\n", "a.html": b"<p>a", "a": b"a", "a.pdf": pdf("a")}
    for name, body in files.items():
        (tmp_path / name).write_bytes(body)
    assert [read(tmp_path / name).kind for name in files] == ["json", "csv", "page", "text", "pdf"]


def test_a_calendar_is_read_anew_each_time_since_its_next_hours_move(read, server):
    server.routes["cal"] = serves(calendar(*EVENTS), "text/plain", ETag='"v1"')
    document = read(f"{server.url}/cal", run={"tz": "Asia/Shanghai"})
    assert (document.kind, document.text, document.validators) == ("calendar", IN_SHANGHAI, None)


def test_a_long_text_is_masked_and_then_cut_and_says_so(read, tmp_path):
    (tmp_path / "log").write_text("key open-sesame \x1b[31mand more")
    document = read(tmp_path / "log", max_chars=11, run={"config": {"hooks": {"token": "open-sesame"}}})
    assert (document.text, document.cut) == ("key *** and", "Only the first 11 of 16 characters are given.")


def test_a_folder_is_its_files_and_each_keeps_its_id(read, tmp_path):
    (folder := tmp_path / "in" / "发票").mkdir(parents=True)
    (folder / "a.pdf").write_text("1")
    (first,) = read(folder.parent).items
    assert first.text.startswith("发票/a.pdf (1 byte, ")
    for name in ("a.pdf", "b.pdf", "c.pdf.part"):
        (folder / name).write_text("12")
    after = read(folder.parent)
    assert after.kind == "folder" and len(after.items) == 2 and first.id in {item.id for item in after.items}


def test_a_path_that_cannot_be_read_says_why(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "big").write_bytes(b"a" * (MAX_BYTES + 1))
    for name, words in {"gone": "No such file", "pipe": "not a regular file", "big": "limit of 10 MiB"}.items():
        with pytest.raises(UserError, match=words):
            read(tmp_path / name)


def test_a_path_leads_neither_to_our_own_files_nor_where_a_model_has_linked_it(read, paths, tmp_path):
    (work := tmp_path / "work").mkdir()
    (diary := tmp_path / "diary").write_text("dear diary")
    (work / "link").symlink_to(diary)
    (work / "notes").write_text("milk")
    run = {"workdir": work}
    assert read(diary, run=run).text == "dear diary"
    assert read("notes", run=run, named_by_owner=False).text == "milk"
    for target, named, words in (
        ("link", True, "a link"),
        (paths.config, True, "own files"),
        (diary, False, "outside"),
    ):
        with pytest.raises(UserError, match=words):
            read(target, run=run, named_by_owner=named)
