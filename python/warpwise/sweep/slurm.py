"""Dask workers in Slurm jobs, through dask-jobqueue."""

import contextlib
import inspect
import math
import shutil
from collections.abc import Iterator
from typing import Any

from warpwise.sweep.definition import Definition, path_from
from warpwise.sweep.document import Node
from warpwise.sweep.execution import one_line
from warpwise.sweep.messages import counted, say
from warpwise.sweep.store import Store

_NOT_FOR_USERS = ("scheduler", "n_workers", "processes", "loop", "asynchronous", "job_cls")


def check_slurm(table: Node, threads: int) -> None:
    from dask_jobqueue.core import Job, JobQueueCluster
    from dask_jobqueue.slurm import SLURMJob

    known = {
        name: None
        for kind in (SLURMJob, Job, JobQueueCluster)
        for name, parameter in inspect.signature(kind).parameters.items()
        if name not in _NOT_FOR_USERS and parameter.kind != parameter.VAR_KEYWORD
    }
    table.allow(["jobs", *known])
    if jobs := table.get("jobs"):
        jobs.count()
    if table.require("cores").count() < threads:
        raise table.require("cores").error(f"a run needs {threads} cores, as threads says")


@contextlib.contextmanager
def slurm_cluster(table: Node, definition: Definition, store: Store, runs: int) -> Iterator[Any]:
    from dask_jobqueue import SLURMCluster

    if not shutil.which("sbatch"):
        raise table.error("sbatch is not on PATH. Run the sweep on a login node, or use --local")
    options = _cluster_options(table, definition, store)
    most = min(options.pop("jobs", 1), math.ceil(runs / options["cores"]))
    refusals: list[str] = []

    async def submit_jobs() -> None:
        cluster.scale(jobs=most)
        await cluster

    try:
        cluster = SLURMCluster(job_cls=_job_class(refusals), **options)
    except (ValueError, TypeError, RuntimeError, OSError, ImportError) as error:
        raise table.error(f"dask-jobqueue refuses [slurm]: {error}") from None
    with cluster:
        cluster.sync(submit_jobs)
        if len(refusals) >= most:
            raise table.error("Slurm accepted no job. Check the keys of [slurm]")
        accepted = counted(most - len(refusals), "Slurm job")
        say(f"submitted {accepted}, with logs in {options['log_directory']}")
        # This replaces jobs that die or reach their wall time, and ends those with nothing to do.
        cluster.adapt(minimum_jobs=1, maximum_jobs=most, target_duration="1ms", wait_count=30)
        yield cluster


def _cluster_options(table: Node, definition: Definition, store: Store) -> dict[str, Any]:
    logs, scheduler = table.get("log_directory"), table.get("scheduler_options")
    cores = table.require("cores").count()
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return {
        "job_name": "warpwise",
        "job_cpu": cores,
        **table.value,
        # One worker a job, whose threads each wait for a run.
        "processes": 1,
        "cores": cores // definition.threads,
        "log_directory": str(
            path_from(definition.folder, logs.expect(str)) if logs else store.folder / "slurm"
        ),
        "scheduler_options": no_dashboard | (scheduler.expect(dict) if scheduler else {}),
    }


def _job_class(refusals: list[str]) -> type:
    """Dask would submit a refused job again every second, and then fail to close."""
    from dask_jobqueue.slurm import SLURMJob
    from distributed import Status

    class Job(SLURMJob):  # type: ignore[misc]
        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:
                refusals.append(one_line(str(error).rpartition("stderr:")[2]))
                say(f"warning: sbatch refused a job: {refusals[-1]}")
                self.status = Status.running

    return Job
