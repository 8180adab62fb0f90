"""What was seen travels to a real worker and back."""

import pytest

from tests.gateway.test_remote import offline, site, temporal  # noqa: F401

pytestmark = pytest.mark.temporal


def test_a_worker_reads_the_sources_and_the_gateway_remembers_them(site, gateway, cli, tmp_path):  # noqa: F811
    log = tmp_path / "app.log"
    log.write_text("".join(f"line {number}\n" for number in range(90_000)))  # more than a worker can report
    site.worker()
    gateway.start()
    job = site.add("--source", log, "--on-change", "--no-deliver")

    def run():
        return cli("cron", "run", job, "--wait").json["run"]

    assert run()["worker"]
    assert run()["reason"] == "unchanged"
    log.write_text(log.read_text() + "结束\n")
    assert run()["summary"].endswith("app.log\n+ 结束")
