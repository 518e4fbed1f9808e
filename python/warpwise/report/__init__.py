"""JSON reports as dataclasses. docs/report.md says what each field means."""

import json
import os
from pathlib import Path

from warpwise.errors import ReportError
from warpwise.report.decoding import decode
from warpwise.report.records import Finding, Host, Kernel, Line, Memory, Report

__all__ = ["Finding", "Host", "Kernel", "Line", "Memory", "Report", "parse_report", "read_report"]

NEWEST_SCHEMA = 1


def read_report(path: str | os.PathLike[str]) -> Report:
    """Read what `warpwise run --json` wrote."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise ReportError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    return parse_report(content, os.fspath(path))


def parse_report(content: str | bytes, origin: str = "the text") -> Report:
    """`origin` names the content in errors."""
    try:
        data = json.loads(content.removeprefix("\ufeff") if isinstance(content, str) else content)
    except (ValueError, RecursionError) as error:
        raise ReportError(f"{origin} is not JSON: {error}") from None
    schema = data.get("schema") if isinstance(data, dict) else None
    if type(schema) is not int or schema < 1:
        raise ReportError(
            f"{origin} is not a report: it has no schema number. `warpwise run --json` writes one"
        )
    if schema > NEWEST_SCHEMA:
        raise ReportError(
            f"{origin} has schema {schema}, and this package reads up to {NEWEST_SCHEMA}. "
            "Use the package of the warpwise that wrote it"
        )
    try:
        return decode(Report, data)
    except ReportError as error:
        raise ReportError(f"{origin}: {error}") from None
