"""Works through many runs, several at a time."""

import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed

from accuracy.points import Outcome, Run, RunError
from accuracy.simulator import Simulator


def _attempt(simulator: Simulator, run: Run) -> Outcome | RunError:
    try:
        return simulator.simulate(run)
    except RunError as error:
        return error


def run_all(simulator: Simulator, runs: Iterable[Run], jobs: int) -> dict[Run, Outcome | RunError]:
    kept = {run: simulator.kept(run) for run in dict.fromkeys(runs)}
    outcomes: dict[Run, Outcome | RunError] = {run: o for run, o in kept.items() if o is not None}
    missing = [run for run in kept if run not in outcomes]
    cpu_seconds = 0.0
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = {pool.submit(_attempt, simulator, run): run for run in missing}
            for count, future in enumerate(as_completed(futures), 1):
                outcome = outcomes[futures[future]] = future.result()
                cpu_seconds += outcome.cpu_seconds if isinstance(outcome, Outcome) else 0
                if sys.stderr.isatty():
                    print(f"accuracy: {count} of {len(missing)} runs", end="\r", file=sys.stderr)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            simulator.stop()
    print(
        f"accuracy: {len(missing)} runs simulated in {cpu_seconds:.1f} CPU seconds, "
        f"{len(kept) - len(missing)} kept from before",
        file=sys.stderr,
    )
    return outcomes
