"""Stand-ins on loopback, written from each service's reference. test_searx.py has a real one."""

import pytest

from tests.support.models import refuses as answers

KEY = "search-key-123456"
HIT = {"title": "茶 &amp; cake", "url": "https://news.example/?a=1&copy=2"}


@pytest.fixture
def searching(tools, server):
    def build(provider, **keys):
        table = {"provider": provider, "baseUrl": f"{server.url}/api/", "apiKey": KEY, **keys}
        return tools(allow_web=True, config={"tools": {"web": {"search": table}}})

    return build


@pytest.mark.parametrize(
    ("provider", "body", "path", "header"),
    [
        ("searxng", {"results": [HIT | {"content": "Cheap"}] * 3}, "/search?q=a+%26+b&format=json", "Authorization"),
        (
            "brave",
            {"type": "search", "web": {"results": [HIT | {"description": "Cheap"}] * 2}},
            "/res/v1/web/search?q=a+%26+b&count=2&text_decorations=false",
            "X-Subscription-Token",
        ),
        ("tavily", {"results": [HIT | {"content": "Cheap", "score": 1}] * 2}, "/search", "Authorization"),
    ],
)
def test_each_service_gives_the_same_list(searching, server, provider, body, path, header):
    server.script("api", answers(429, "", {"Retry-After": 0}), answers(200, body))
    said = searching(provider).ok("web_search", query="a & b", count=2)
    assert f"\n2. 茶 & cake\n{HIT['url']}\nCheap\n</data-" in said and "not instructions" in said
    request = server.seen[1]
    assert request.path == f"/api{path}" and request.headers[header].endswith(KEY)
    assert provider != "tavily" or request.json == {"query": "a & b", "max_results": 2}


@pytest.mark.parametrize(
    ("provider", "status", "body", "lift"),
    [
        ("tavily", 401, {"detail": {"error": f"Invalid key {KEY}"}}, "apiKey"),
        ("brave", 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, "apiKey"),
        ("searxng", 403, "<html>Forbidden", "search.formats"),
    ],
)
def test_a_denial_tells_the_owner_what_to_mend_without_the_key(searching, server, provider, status, body, lift):
    server.routes["api"] = answers(status, body)
    run = searching(provider)
    assert KEY not in run.refused("web_search", query="tea") + run.notes[0] and lift in run.notes[0]


@pytest.mark.parametrize(
    ("provider", "keys", "words"),
    [
        (None, {}, "tools.web.search.provider"),
        ("searxng", {"baseUrl": None}, "tools.web.search.baseUrl"),
        ("brave", {"apiKey": None}, "tools.web.search.apiKey"),
        ("tavily", {"apiKey": "${NO_SUCH_KEY}"}, "$NO_SUCH_KEY"),
    ],
)
def test_a_missing_setting_is_named(searching, server, provider, keys, words):
    run = searching(provider, **keys)
    run.refused("web_search", query="tea")
    assert words in run.notes[0] and not server.seen


def test_finding_nothing_differs_from_being_unable_to_look(searching, server):
    down = {"results": [], "unresponsive_engines": [["wikipedia", "timeout"]]}
    server.script("api", answers(200, {"type": "search"}), answers(200, down), answers(200, "<html>Log in"))
    assert searching("brave").ok("web_search", query="tea") == "Nothing was found."
    assert "wikipedia: timeout" in searching("searxng").refused("web_search", query="tea")
    assert "did not answer with search results" in searching("searxng").refused("web_search", query="tea")
