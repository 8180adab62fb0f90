"""python -m tests.simulation --seeds 10000, or --seed N to see all that happens in one, or --month NAME to read one."""

import argparse
import gc
import multiprocessing
import signal
import sys
import time
from collections import Counter

from tests.simulation.run import replay_hint, simulator

_BATCH = 100
_MOST_SECONDS = 30  # of processor time. A seed takes a tenth of one


class Stalled(BaseException):
    """A seed has taken too long. It is no `Exception`, which the product would catch."""


def _give_up(*_):
    raise Stalled(f"It took over {_MOST_SECONDS} s of processor time.")


def run_batch(seeds):
    """Print each failure at once. Returns their counts, with the failures and the processor time among them."""
    gc.set_threshold(50_000)
    signal.signal(signal.SIGPROF, _give_up)
    totals, began = Counter(seeds=len(seeds)), time.process_time()
    with simulator() as simulate:
        for seed in seeds:
            signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
            try:
                totals += simulate(seed).counts
            except (Exception, Stalled) as error:
                totals["failed"] += 1
                print(f"{error!r} {replay_hint(seed)}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return totals + Counter(seconds=time.process_time() - began)


def run_many(seeds, jobs):
    totals, batches = Counter(), [seeds[first : first + _BATCH] for first in range(0, len(seeds), _BATCH)]
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        for counts in pool.imap_unordered(run_batch, batches):
            totals += counts
            print("{seeds} seeds, {failed} failed, {seconds:.0f} s of processor time".format_map(totals), flush=True)
    print({name: round(count) for name, count in sorted(totals.items())})
    return int(totals["failed"] > 0)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seed", type=int, help="replay this seed, and print its story")
    parser.add_argument("--seeds", type=int, default=1000, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the seed to begin with")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--month", choices=("laptop", "server"), help="print a month of messages")
    asked = parser.parse_args()
    if asked.seed is None and not asked.month:
        return run_many(range(asked.first, asked.first + asked.seeds), asked.jobs)
    with simulator() as simulate:
        if asked.month:
            from tests.simulation import months

            print(months.as_read(months.live(simulate, asked.month, asked.seed or 0)))
        else:
            print(dict(simulate(asked.seed, print).counts))
    return 0


sys.exit(main())
