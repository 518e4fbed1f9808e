"""The command line of `warpwise sweep`."""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from warpwise.sweep.cluster import Cluster, chosen_cluster
from warpwise.sweep.definition import read_definition
from warpwise.sweep.environments import how_to_install, python_with
from warpwise.sweep.execution import CANNOT_SIMULATE
from warpwise.sweep.interruptions import Interrupted, exit_on_signals, raise_on_signals
from warpwise.sweep.messages import SweepError, say
from warpwise.sweep.session import Session
from warpwise.sweep.slurm import check_slurm

SOME_RUNS_FAILED = 1


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SweepError(f"{message}. See `warpwise sweep --help`")


def main(command: Path, cores: int, words: list[str]) -> int:
    """`command` is the path of warpwise. Returns the exit status."""
    raise_on_signals()
    try:
        return _sweep(command, cores, _parse(words))
    except Interrupted as interruption:
        status = 128 + int(interruption.args[0])
        exit_on_signals(status)
        say("interrupted. Finished runs are kept, and the same command goes on from here")
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except SweepError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename or 'the sweep cannot go on'}: {error.strerror or error}")
    except RecursionError:
        say("error: the sweep's file nests lists or tables too deeply")
    return CANNOT_SIMULATE


def _sweep(command: Path, cores: int, options: argparse.Namespace) -> int:
    definition = read_definition(options.file)
    cluster = None if options.local else chosen_cluster(definition, options.dask)
    if cluster:
        _require_dask(cluster, command)
    if cluster and cluster.slurm:
        check_slurm(cluster.slurm, definition.threads)
    session = Session(definition, options, command, cores)
    if options.dry_run:
        session.list_runs()
        sys.stdout.flush()
        return 0
    return 0 if session.run(cluster) else SOME_RUNS_FAILED


def _require_dask(cluster: Cluster, command: Path) -> None:
    """Starts again in another Python, if that is the one that has it."""
    python = python_with(cluster.modules, "cluster", command)
    if python is None:
        cure = how_to_install("cluster", command)
        raise SweepError(f"a sweep on a cluster needs Dask. {cure}. Or use --local")
    if python != Path(sys.executable):
        os.execv(python, [str(python), *sys.argv])


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"takes a whole number from 1, not '{text}'")
    return int(text)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="warpwise sweep",
        usage="warpwise sweep [OPTIONS] SWEEP.toml",
        description="Does every run that the file describes, and writes one CSV and its plots. "
        "Runs that are stored are not repeated. The status is 1 if any run failed.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", type=Path, metavar="SWEEP.toml", help="see docs/sweep.md")
    add("-n", "--dry-run", action="store_true", help="check the file, and list and count its runs")
    add("-j", "--jobs", type=_count, metavar="N", help="runs at once (default: one a core)")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: sweep-results, by the file")
    add("--retry", action="store_true", help="do the runs that failed again")
    add("--max-runs", type=_count, metavar="N", help="refuse a larger sweep (default: 10000)")
    add("--quiet", action="store_true", help="show only failures and warnings")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    place.add_argument("--local", action="store_true", help="ignore [dask] and [slurm]")
    return parser.parse_args(words)
