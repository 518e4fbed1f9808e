"""Real Dask schedulers and workers on loopback. Slurm is two scripts that start jobs here."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PYTHON = Path(__file__).resolve().parents[2] / ".deps" / "cluster" / "bin" / "python"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# The job's number is its process group.
SBATCH = """#!/bin/sh
job="$SIDE/job-$$.sh"
cp "$1" "$job"
setsid bash "$job" > "$job.log" 2>&1 < /dev/null &
echo $! >> "$SIDE/submitted"
echo "Submitted batch job $!"
"""
SCANCEL = '#!/bin/bash\nkill -KILL -- "-$1"\n'
SLURM = f"""[slurm]
jobs = 2
cores = 1
memory = "1GB"
queue = "long"
walltime = "01:00:00"
nanny = false
scheduler_options = {{ host = "127.0.0.1" }}
worker_extra_args = {json.dumps(LOOPBACK)}
"""


class Dask:
    def __init__(self, sweep):
        self.sweep = sweep
        self.file = sweep.side / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")
        sweep.until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def add_worker(self):
        return self._start("worker", "--nthreads", "1", "--no-nanny")

    def _start(self, kind, *options):
        module = f"distributed.cli.dask_{kind}"
        return self.sweep.spawn(
            PYTHON, "-m", module, "--scheduler-file", self.file, *LOOPBACK, *options
        )


def test_a_killed_worker_loses_nothing(sweep, compile_cuda):
    dask = Dask(sweep)
    workers = {worker.pid: worker for worker in (dask.add_worker(), dask.add_worker())}
    sweep.steps(4, f"dask.scheduler_file = '{dask.file}'")
    sweep.shut(2)
    process = sweep.start()
    first = sweep.waiting(2)
    workers[sweep.status_of(first[1])[1]].kill()
    sweep.until_ended(*first)
    sweep.open(2)
    sweep.finish(process)
    assert sweep.rows("status", "result") == [("ok", n) for n in "1234"]
    assert sweep.starts().count("2") == 2

    program = compile_cuda(Path(__file__).with_name("scale.cu"))
    sweep.write(f"program = '{program}'\nargs = [['8'], ['1', 'fault']]\nset.sm.count = [1, 2]")
    sweep("--dask", dask.address, status=1)
    sweep("--output", sweep.side / "local", status=1)
    assert (sweep.results / "s.csv").read_bytes() == (sweep.side / "local/s.csv").read_bytes()


def test_ctrl_c_stops_the_workers_runs_and_a_lost_scheduler_is_an_error(sweep):
    dask = Dask(sweep)
    worker = dask.add_worker()
    sweep.steps(2, f"jobs = 1\n[dask]\naddress = '{dask.address}'\nconnect_timeout = 10")
    sweep.shut(2)
    process = sweep.start()
    running = sweep.waiting(2)
    process.send_signal(signal.SIGINT)
    sweep.finish(process, 130)
    sweep.until_ended(*running)
    assert sweep.rows("status") == [("ok",), ("pending",)]
    assert worker.poll() is None

    process = sweep.start()
    sweep.waiting(2, attempt=2)
    dask.scheduler.kill()
    sweep.finish(process, 125)
    assert "the Dask scheduler has gone" in process.log.read_text()
    sweep.open(2)
    sweep("--local")
    assert sweep.starts() == ["1", "2", "2", "2"]


def test_a_scheduler_that_does_not_answer_is_an_error(sweep):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        sweep.steps(1, f"dask = {{ address = '{address}', connect_timeout = 1 }}")
        assert "cannot reach the Dask scheduler" in sweep(status=125).stderr


@pytest.fixture
def slurm(sweep):
    """Return a function that lists the jobs that were submitted."""
    sweep.put("bin/sbatch", SBATCH)
    sweep.put("bin/scancel", SCANCEL)
    sweep.env["PATH"] = f"{sweep.folder / 'bin'}:{os.environ['PATH']}"
    sweep.env["DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT"] = "1s"
    log = sweep.side / "submitted"

    def submitted():
        return [int(line) for line in log.read_text().split()] if log.exists() else []

    yield submitted
    for job in submitted():
        if sweep.status_of(job)[0] != "Z":
            os.killpg(job, signal.SIGKILL)


def test_slurm_jobs_are_submitted_replaced_and_cancelled(sweep, slurm):
    sweep.steps(3, SLURM)
    for gate in "123":
        sweep.shut(gate)
    process = sweep.start()
    sweep.until(lambda: len(list(sweep.side.glob("waiting-*"))) == 2)
    assert len(slurm()) == 2
    for job in slurm():
        os.killpg(job, signal.SIGKILL)
    for gate in "123":
        sweep.open(gate)
    sweep.finish(process)
    assert sweep.rows("status", "result") == [("ok", n) for n in "123"]
    jobs = slurm()
    assert len(jobs) > 2
    sweep.until_ended(*jobs)
    script = next(sweep.side.glob("job-*.sh")).read_text()
    assert {"#SBATCH -p long", "#SBATCH -t 01:00:00"} <= set(script.splitlines())

    sweep()
    assert slurm() == jobs


def test_mistakes_about_slurm_are_errors(sweep, slurm):
    sweep.steps(1, SLURM + 'acount = "x"')
    assert "Did you mean 'account'?" in sweep(status=125).stderr
    sweep.steps(1, SLURM)
    sweep.put("bin/sbatch", "#!/bin/sh\necho 'invalid partition specified' >&2\nexit 1")
    assert "sbatch refused a job: invalid partition specified" in sweep(status=125).stderr
