"""Check `cron next` against a file of known firing times.

Each line is {"expr", "tz", "after", "next": [ISO time, ...]}. A refused expression counts as a failure.
"""

import argparse
import contextlib
import io
import json
import os
import sys
import tempfile
from pathlib import Path

from openclaw_cli import main as openclaw
from openclaw_cli.core.schedule.schedules import cron_schedule, slots_between
from openclaw_cli.core.times import from_iso, iso_utc


def cron_next(*argv: str) -> dict:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        openclaw(["cron", "next", *argv, "--json"])
    return json.loads(printed.getvalue())


def fault(case: dict) -> str | None:
    answer = cron_next(case["expr"], "--tz", case["tz"], "--from", case["after"], "--count", str(2 * len(case["next"])))
    if "error" in answer:
        return f"refused: {answer['error']['message']}"
    schedule = cron_schedule(case["expr"], case["tz"])
    after, expected = from_iso(case["after"]), [from_iso(text) for text in case["next"]]
    slots = [slot for slot in map(from_iso, answer["next"]) if slot <= expected[-1]]
    if missing := [slot for slot in expected if slot not in slots]:
        return f"{iso_utc(missing[0])} is not among {', '.join(map(iso_utc, slots))}"
    if slots_between(schedule, after + 1, expected[-1], "", len(slots)) != (len(slots), slots):
        return "slots_between disagrees with next_slot"
    if extra := [slot for slot in slots if slot not in expected]:
        return f"does not expect: {', '.join(map(iso_utc, extra))}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.path.read_text(encoding="utf-8").splitlines() if line.strip()]
    with tempfile.TemporaryDirectory() as state:
        os.environ["OPENCLAW_STATE_DIR"] = state
        faults = [(case, why) for case in cases if (why := fault(case))]
    for case, why in faults:
        print(f"{case['expr']!r} in {case['tz']} after {case['after']}: {why}")
    print(f"{len(cases) - len(faults)} passed, {len(faults)} failed")
    return 1 if faults or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
