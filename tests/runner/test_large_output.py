import contextlib
import itertools
import json
import os
import random

import pytest

from openclaw_cli.core.jobs import Command
from openclaw_cli.core.text import printable
from openclaw_cli.host.process import output
from openclaw_cli.host.process.child import ProcessResult
from openclaw_cli.runner.command import conclude
from openclaw_cli.runner.large_output import summary_pieces
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Store
from tests.support.gateway import write_config
from tests.support.receivers import Telegram

SECRET = "sk-秘密-0123456789"
NUMBERS = "\n".join(map(str, range(1, 300_001)))
HOOK = '---\nname: keep\nmetadata: {"openclaw": {"events": ["cron:finished", "message:sent"]}}\n---\n'


def longest(paths, *columns):
    with contextlib.closing(Store(paths)) as store, store.read() as tx:
        queries = (f"SELECT max(length({each})) FROM {each.partition('.')[0]}" for each in columns)
        return max(tx.execute(query).fetchone()[0] or 0 for query in queries)


def heard(data, limit, chance):
    pipe = output.Output(limit, [SECRET])
    os.close(pipe.descriptor)
    os.close(pipe.child_end)
    while data:
        size = chance.randint(1, 40)
        pipe.keep(data[:size])
        data = data[size:]
    pipe.keep(b"")
    return pipe


@pytest.mark.parametrize("seed", range(30))
def test_pieces_add_up_to_what_a_small_output_gets_and_no_cut_splits_a_secret(seed, monkeypatch):
    monkeypatch.setattr(output, "_PIECE_BYTES", 64)
    chance = random.Random(seed)
    words = ["\n", " ", "\r\n", "箱", "crate", "\x1b[31m", SECRET]
    pipes = [
        heard("".join(chance.choices(words, k=chance.choice([0, 1, 6000]))).encode(), chance.randint(1, 20_000), chance)
        for _ in range(2)
    ]
    whole = conclude(ProcessResult(0, *(each.text() for each in pipes)), Command(("true",)), printable).summary
    assert "sk-" not in whole and "789" not in whole.replace("789 bytes", "")
    assert "".join(summary_pieces(*pipes, printable)) == whole


def test_a_large_result_is_stored_once_read_whole_and_pruned_with_its_last_reader(cli, paths):
    expected = "\n".join(map(str, range(1, 300_001)))
    cli.ok("cron", "add", "--name", "big", "--every", "1d", "--command", "seq 300000", "--output-max-bytes", 1 << 22)
    cli.ok("cron", "run", "big", "--wait")
    assert cli.ok("cron", "runs", "big", "--query", "299999").json["entries"][0]["summary"] == expected
    assert cli.ok("inbox", "list", "--json").json["items"][0]["text"] == expected
    store = Store(paths)
    with store.write() as tx:
        sizes = [
            tx.execute(f"SELECT max(length({column})) FROM {table}").fetchone()[0]
            for table, column in (("history", "entry"), ("inbox", "text"), ("outputs", "text"))
        ]
        assert max(sizes) < len(expected) / 5
        for table in ("tasks", "history", "inbox"):
            assert outputs.prune(tx) == 0
            tx.execute(f"DELETE FROM {table}")
        assert outputs.prune(tx) > 0
    store.close()


def test_a_large_output_reaches_the_next_step_whole(cli, paths, tmp_path):
    steps = '[[steps]]\nid="a"\ncommand="seq 300000"\n{}\n[[steps]]\nid="b"\nneeds=["a"]\ncommand="wc -l"\n'
    (flow := tmp_path / "f.toml").write_text(steps.format(""))
    cut = cli("tasks", "flow", "run", flow, "--wait")
    assert (cut.code, cut.out) == (1, "") and "outputMaxBytes" in cut.err
    flow.write_text(steps.format("outputMaxBytes=4000000"))
    assert cli.ok("tasks", "flow", "run", flow, "--wait").out.strip() == "300000"
    newest = cli.ok("tasks", "flow", "list", "--json").json["flows"][0]["flowId"]
    first = cli.ok("tasks", "flow", "show", newest, "--json").json["steps"][0]
    assert first["output"] == NUMBERS
    assert longest(paths, "flow_steps.output", "tasks.spec") < 20_000


def test_a_large_result_reaches_a_chat_a_webhook_and_a_hook_whole_from_one_copy(cli, paths, server, tmp_path):
    telegram = Telegram(server)
    write_config(paths, {"channels": {"telegram": telegram.config}})
    (folder := paths.hooks / "keep").mkdir(parents=True)
    (folder / "HOOK.md").write_text(HOOK)
    (folder / "handler").write_text(f"#!/bin/sh\ncat >> {tmp_path}/heard; echo >> {tmp_path}/heard\n")
    (folder / "handler").chmod(0o700)
    cli.ok("hooks", "enable", "keep")
    flags = ("--every", "1d", "--command", "seq 300000", "--output-max-bytes", 1 << 22)
    cli.ok("cron", "add", "--name", "big", *flags, "--webhook", f"{server.url}/hook")
    cli.ok("cron", "run", "big", "--wait")
    assert server.requests("hook")[0].json["summary"] == NUMBERS
    heard = [json.loads(line)["context"] for line in (tmp_path / "heard").read_text().splitlines() if line]
    assert [each.get("summary") or each["content"] for each in heard] == [NUMBERS] * 2
    # Blank parts are not sent, so this takes two messages and not hundreds.
    flags = ("--every", "1d", "--command", "echo first; yes '' | head -n 1200000; echo last", *flags[4:])
    cli.ok("cron", "add", "--name", "chat", *flags, "--to", telegram.target)
    cli.ok("cron", "run", "chat", "--wait")
    assert [each.json["text"].strip() for each in server.requests(telegram.route)] == ["first", "last"]
    assert longest(paths, "deliveries.text", "deliveries.body", "delivery_tails.text", "history.entry") < 20_000


def test_a_sweep_looks_at_a_few_results_however_many_are_kept_and_reaches_them_all(paths):
    steps = []
    with contextlib.closing(Store(paths)) as store, store.write() as tx:
        for count in (100, 1_000):
            for name in (f"{count}-{n}" for n in range(count)):
                outputs.append(tx, name, name, "text")
                tx.execute("INSERT INTO history VALUES (?1, 1, 'ok', NULL, ?1, '{}', 0, 0)", (name,))
            counter = itertools.count()
            store.connection().set_progress_handler(lambda counter=counter: next(counter) < 0, 1)
            assert outputs.prune(tx) == 0
            steps.append(next(counter))
        tx.execute("DELETE FROM history WHERE job_id = '1000-999'")
        assert sum(outputs.prune(tx) for _ in range(25)) == 1
    assert steps[1] < steps[0] * 1.1
