"""Runs on Dask: on a scheduler that exists, or on Slurm jobs that dask-jobqueue submits."""

import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from warpwise.sweep import execution, inputs
from warpwise.sweep.definition import Definition, path_from
from warpwise.sweep.document import Node
from warpwise.sweep.messages import SweepError, say
from warpwise.sweep.pools import Pool, WorkerLost
from warpwise.sweep.slurm import slurm_cluster
from warpwise.sweep.store import Store

_CONNECT_SECONDS = 30


@dataclass(frozen=True)
class Cluster:
    client_options: dict[str, Any]
    slurm: Node | None = None

    @property
    def modules(self) -> list[str]:
        return ["distributed", "dask_jobqueue"] if self.slurm else ["distributed"]


def chosen_cluster(definition: Definition, address: str | None) -> Cluster | None:
    """`address` is the command line's, which overrides the file."""
    options: dict[str, Any] = {"timeout": _CONNECT_SECONDS}
    table, slurm = definition.root.get("dask"), definition.root.get("slurm")
    if table:
        table.allow(("address", "scheduler_file", "connect_timeout"))
        if timeout := table.get("connect_timeout"):
            options["timeout"] = timeout.count()
    if address:
        return Cluster(options | {"address": address})
    if slurm:
        for key in ("cores", "memory"):
            slurm.require(key)
        return Cluster(options, slurm)
    if not table:
        return None
    if (file := table.get("scheduler_file")) and not table.get("address"):
        path = path_from(definition.folder, file.expect(str))
        if not path.is_file():
            raise file.error(f"there is no file {path}. Start `dask scheduler --scheduler-file`")
        return Cluster(options | {"scheduler_file": str(path)})
    if not table.require("address").expect(str):
        raise table.error("dask.address is empty. Give the scheduler's, as tcp://HOST:PORT")
    return Cluster(options | {"address": table.require("address").value})


@contextlib.contextmanager
def cluster_pool(
    cluster: Cluster, definition: Definition, store: Store, runs: int, jobs: int | None
) -> Iterator[Pool]:
    import cloudpickle
    import distributed

    # By value, so that neither the scheduler nor a worker needs this package, or keeps an old one.
    cloudpickle.register_pickle_by_value(execution)
    cloudpickle.register_pickle_by_value(inputs)

    def submit(job: execution.Job) -> Any:
        # Dask turns to cloudpickle only for what pickle refuses, such as a lambda.
        key = f"warpwise-{job.folder.name}-{store.scratch.name}-{next(numbers)}"
        with _scheduler_needed():
            return client.submit(lambda: execution.execute(job), key=key)

    def collect(future: Any) -> None:
        try:
            future.result()
        except distributed.KilledWorker:
            raise WorkerLost from None
        except CancelledError:
            raise _scheduler_lost() from None

    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        options = cluster.client_options
        if cluster.slurm:
            slurm = slurm_cluster(cluster.slurm, definition, store, min(runs, jobs or runs))
            options = options | {"address": stack.enter_context(slurm)}
        try:
            client = stack.enter_context(distributed.Client(**options, set_as_default=False))
        except (OSError, ValueError) as error:
            raise SweepError(
                f"cannot reach the Dask scheduler: {error}. Start it, or use --local"
            ) from None
        stack.callback(store.stop_runs)
        if not client.nthreads():
            say(f"waiting for workers to join {client.scheduler.address}")
        yield Pool(submit, collect, jobs or runs)


def _scheduler_lost() -> SweepError:
    return SweepError("the Dask scheduler has gone. Run the sweep again to go on")


@contextlib.contextmanager
def _scheduler_needed() -> Iterator[None]:
    from distributed.client import ClosedClientError

    try:
        yield
    except (ClosedClientError, OSError):
        raise _scheduler_lost() from None
