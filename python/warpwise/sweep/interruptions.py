"""Turns the signals that end a sweep into an exception, so that it can write its table."""

import contextlib
import math
import os
import signal
import time
from collections.abc import Iterator

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Signals this close are one request: `timeout` sends two, and so does a key that bounces.
_ECHO_SECONDS = 1

_last_raised = -math.inf
_held: list[int] | None = None


class Interrupted(KeyboardInterrupt):
    """Its argument is the signal. A later one cuts short whatever wait the first has led to."""


def raise_on_signals() -> None:
    for number in _ENDING_SIGNALS:
        # nohup ignores SIGHUP. A shell ignores SIGINT in background jobs, which should still stop.
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def exit_on_signals(status: int) -> None:
    """For when the table is written, and only threads are left to wait for."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is _interrupt:
            signal.signal(number, lambda *_: None if _is_echo() else os._exit(status))


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal takes effect at the end."""
    global _held
    held: list[int] = []
    _held = held
    try:
        yield
    finally:
        _held = None
    if held:
        _interrupt(held[0], None)


def _is_echo() -> bool:
    return time.monotonic() - _last_raised < _ECHO_SECONDS


def _interrupt(number: int, _frame: object) -> None:
    global _last_raised
    if _is_echo():
        return
    if _held is not None:
        _held.append(number)
        return
    _last_raised = time.monotonic()
    raise Interrupted(number)
