"""What a sweep says on standard error."""

import contextlib
import difflib
import sys
from collections.abc import Iterable

from warpwise.errors import WarpwiseError


class SweepError(WarpwiseError):
    """The sweep cannot be done. A run that fails is not this, but a row."""


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def say(message: str) -> None:
    # A closed terminal or pipe must not cost the table.
    with contextlib.suppress(OSError):
        lines = "\n".join(printable(line) for line in message.split("\n"))
        print(f"warpwise: {lines}", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(typed: str, known: Iterable[str]) -> str:
    names = list(known)
    if nearest := difflib.get_close_matches(typed.lower()[:100], names, 1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from {', '.join(names)}" if names else "There are none"
