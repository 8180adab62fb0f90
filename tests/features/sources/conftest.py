import pytest

from tests.support.turns import use_model


class Site:
    """A page at /site that answers conditional requests."""

    def __init__(self, server):
        self.url, self.body, self.status, self.sent = f"{server.url}/site", "", 200, 0
        server.routes["site"] = self._answer

    def _answer(self, request):
        tag = f'"{hash(self.body)}"'
        if self.status == 200 and request.headers.get("If-None-Match") == tag:
            request.reply(304, "")
            return
        self.sent += 1
        request.reply(self.status, self.body, {"ETag": tag})

    def page(self, html):
        self.body = f"<!doctype html><html><body>{html}</body></html>"

    def feed(self, *titles):
        items = "".join(f"<item><title>{each}</title><guid isPermaLink='false'>{each}</guid></item>" for each in titles)
        self.body = f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


@pytest.fixture
def site(server):
    return Site(server)


@pytest.fixture
def add(cli, paths, server):
    use_model(paths, server)
    return lambda *flags: cli.ok("cron", "add", "every 1h", "--name", "watch", *flags)


@pytest.fixture
def run(cli):
    """Run the job, and return its history entry."""

    def run(job="watch"):
        cli("cron", "run", job, "--wait")
        return cli.ok("cron", "runs", "--id", job, "--json").json["entries"][0]

    return run
