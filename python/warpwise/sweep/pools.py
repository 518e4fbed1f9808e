"""Hands jobs to this machine's processes or to a cluster, and repeats those that are killed."""

import collections
import contextlib
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from warpwise.sweep.execution import Job, Record, execute, one_line, read_record
from warpwise.sweep.store import Store

ATTEMPTS = 3

Item = TypeVar("Item")
Result = TypeVar("Result")


class WorkerLost(Exception):
    pass


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Job], Any]
    """Returns a future."""
    collect: Callable[[Any], object]
    """Raises what the future's job did, or WorkerLost."""
    width: int
    """The most jobs to hand over at once."""


@contextlib.contextmanager
def local_pool(jobs: int, store: Store) -> Iterator[Pool]:
    """Each thread only waits for its `warpwise run`."""
    with ThreadPoolExecutor(jobs) as threads:
        try:
            yield Pool(lambda job: threads.submit(execute, job), lambda done: done.result(), jobs)
        finally:
            store.stop_runs()


def run_jobs(pool: Pool, jobs: list[Job], store: Store) -> Iterator[tuple[Job, Record]]:
    """Yields each job once, as it ends."""
    waiting = collections.deque((job, 1) for job in jobs)
    running: dict[Any, tuple[Job, int]] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    while waiting or running:
        while waiting and len(running) < pool.width:
            future = pool.submit(waiting[0][0])
            running[future] = waiting.popleft()
            future.add_done_callback(ended.put)
        future = ended.get()
        job, attempt = running.pop(future)
        try:
            pool.collect(future)
            store.refresh()
            record = read_record(job.folder) or Record(f"{job.folder} is missing", settled=False)
        except WorkerLost:
            record = Record("its Dask worker died each time", killed=True, settled=False)
        except OSError as error:
            record = Record(one_line(f"could not run: {error}"), settled=False)
        if record.killed and attempt < ATTEMPTS:
            waiting.appendleft((job, attempt + 1))
        else:
            yield job, record


def in_parallel(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int,
    stop: Callable[[], None] = lambda: None,
) -> list[Result]:
    """If one fails or Ctrl-C comes, the rest do not start, and `stop` ends those that have."""
    threads = ThreadPoolExecutor(jobs)
    try:
        return list(threads.map(function, items))
    except BaseException:
        stop()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
