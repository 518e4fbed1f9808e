"""Fills dataclasses from JSON, checking each value against the field's annotation."""

import dataclasses
import functools
import json
import types
import typing
from typing import Any, TypeVar

from warpwise.errors import ReportError

_NOUNS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """An object of a report. A field with a default is a key that may be absent."""

    extra: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    """The keys that this version of the package does not know."""


SomeRecord = TypeVar("SomeRecord", bound=Record)


@functools.cache
def _fields_by_key(kind: Any) -> dict[str, tuple[str, Any, bool]]:
    """The name, the type, and whether it is required. The key `from` is the field `from_`."""
    hints = typing.get_type_hints(kind)
    return {
        field.name.rstrip("_"): (
            field.name,
            hints[field.name],
            field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING,
        )
        for field in dataclasses.fields(kind)
        if field.name != "extra"
    }


def decode(kind: type[SomeRecord], data: Any, where: str = "report") -> SomeRecord:
    extra = dict(_expect(dict, data, where))
    values = {}
    for key, (name, hint, required) in _fields_by_key(typing.cast(Any, kind)).items():
        if key in extra:
            values[name] = _decode_value(hint, extra.pop(key), f"{where}.{key}")
        elif required:
            raise ReportError(f"{where} has no key '{key}'")
    return kind(extra=extra, **values)


def _expect(kind: type, value: Any, where: str) -> Any:
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise ReportError(f"{where} is {json.dumps(value)[:40]}, and must be {_NOUNS[kind]}")


def _decode_value(hint: Any, value: Any, where: str) -> Any:
    if hint in _NOUNS:
        return _expect(hint, value, where)
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is None:
        return decode(hint, value, where)
    if origin is types.UnionType:
        return None if value is None else _decode_value(parts[0], value, where)
    if origin is dict:
        members = _expect(dict, value, where).items()
        return {key: _decode_value(parts[1], each, f"{where}.{key}") for key, each in members}
    items = _expect(list, value, where)
    if origin is tuple and len(items) != len(parts):
        raise ReportError(f"{where} has {len(items)} items, and must have {len(parts)}")
    return origin(_decode_value(parts[0], each, f"{where}[{at}]") for at, each in enumerate(items))
