"""The settings of a run, and the values that a table of the file gives each."""

import json
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from warpwise.sweep.document import Node
from warpwise.sweep.messages import suggestion
from warpwise.sweep.shell import refuse_shell_syntax

Scalar = str | int | float | bool
Value = Scalar | tuple[Scalar, ...]

# Each is the option of `warpwise run` with that name.
OPTIONS = (
    *("gpu", "mode", "scheduler", "firmware", "apply", "place", "placer", "devices", "kernel"),
    *("launch_skip", "launch_count", "max_waves", "max_cycles", "cache_control", "stress"),
)
# One value of these is a list of words, so only a list of lists varies.
WORD_LISTS = ("args", "nvcc_flags", "options", "inputs")
TABLES = ("set", "vars", "env")
SETTINGS = (*OPTIONS, *WORD_LISTS, "python", "stdin", "timeout", *TABLES)
MAX_RANGE = 100_000
# Those that people most often vary. They serve only for a hint.
_DESCRIPTION_TABLES = ("compute", "sm", "pipe", "shared", "l1", "l2", "dram", "policy")
_RANGE_KEYS = ("from", "to", "step", "times")
_VARIABLE = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\}")


@dataclass(frozen=True)
class Choice:
    value: Value
    node: Node


# By a setting's name, such as gpu, set.sm.count or vars.n.
Axes = dict[str, list[Choice]]


def spelt(value: Value) -> str:
    """As an option takes it."""
    return value if isinstance(value, str) else json.dumps(value)


def words_of(value: Value) -> list[str]:
    return [spelt(word) for word in value] if isinstance(value, tuple) else [spelt(value)]


def column_of(setting: str) -> str:
    table, _, rest = setting.partition(".")
    return rest if table == "vars" or (table == "set" and "." in rest) else setting


def read_axes(table: Node, others: Collection[str], misplaced: Collection[str] = ()) -> Axes:
    """The settings of a table, which may also have the keys `others`."""
    axes: Axes = {}
    for key, node in table.members():
        if key in TABLES:
            for name, leaf in node.leaves(_RANGE_KEYS):
                _check_member(key, name, leaf, (*others, *misplaced))
                if f"{key}.{name}" in axes:
                    raise leaf.error(f"{key}.{name} is given twice")
                axes[f"{key}.{name}"] = _choices(leaf)
        elif key in WORD_LISTS:
            axes[key] = _word_lists(node)
        elif key in SETTINGS:
            axes[key] = _choices(node)
        elif key not in (*others, *misplaced) and ("." in key or key in _DESCRIPTION_TABLES):
            raise node.error(f"unknown key '{key}'. A key of the description goes under [set]")
    table.allow([*SETTINGS, *others], misplaced)
    return axes


def variables_in(value: Value) -> set[str]:
    return {found[2] for word in words_of(value) for found in _VARIABLE.finditer(word) if found[2]}


def filled(choice: Choice, variables: dict[str, Value]) -> Choice:
    """With {name} replaced by the variable's value, and {{name}} by {name}."""

    def replacement(found: re.Match[str]) -> str:
        if found[2] and found[2] not in variables:
            raise choice.node.error(
                f"[vars] has no '{found[2]}' (for the text itself, write {{{found[0]}}}). "
                + suggestion(found[2], variables)
            )
        return found[1] or spelt(variables[found[2]])

    def fill(word: Scalar) -> Scalar:
        return _VARIABLE.sub(replacement, word) if isinstance(word, str) else word

    value = choice.value
    return Choice(tuple(map(fill, value)) if isinstance(value, tuple) else fill(value), choice.node)


def _check_member(table: str, name: str, leaf: Node, keys_above: Collection[str]) -> None:
    first = name.partition(".")[0]
    # A line that starts with env. says what it means, so a variable may have any name.
    is_key = first in (*SETTINGS, *keys_above)
    if table == "env" and is_key and leaf.line().lstrip(" \t\"'").startswith(first):
        raise leaf.error(
            f"'{name}' is below [env]. If it is meant as a setting, move it above that line. For a "
            f"variable of that name, write env.{first} = ... in place of the [env] table"
        )
    if table != "env" and (name in SETTINGS or name in ("zip", "version", "program")):
        raise leaf.error(
            f"'{name}' cannot be in [{table}]. If it is meant as a setting, move it above that line"
        )
    if table != "set" and not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise leaf.error(f"'{name}' cannot be a variable's name. Use letters, digits and _")


def _scalar(node: Node) -> Scalar:
    if not isinstance(node.value, str | int | float):
        raise node.error(f"{node.name} takes text, numbers, true or false, not {node.value!r:.60}")
    if "\0" in str(node.value):
        raise node.error(f"{node.name} holds a NUL character")
    return node.value


def _choices(node: Node) -> list[Choice]:
    if node.value == []:
        raise node.error(f"{node.name} has no value. To leave it at its default, remove it")
    choices = []
    for item in node.items():
        if isinstance(item.value, dict):
            choices += [Choice(number, item) for number in _range(item)]
        elif isinstance(item.value, list) and "set" in node.steps:
            choices.append(Choice(tuple(map(_scalar, item.items())), item))
        else:
            choices.append(Choice(_scalar(item), item))
    return choices


def _word_lists(node: Node) -> list[Choice]:
    varies = any(isinstance(item.value, list) for item in node.items())
    return [Choice(_words(each), each) for each in (node.items() if varies else [node])]


def _words(node: Node) -> tuple[str, ...]:
    if isinstance(node.value, dict):
        raise node.error(
            f'{node.name} takes words. For a range, put it in [vars] and write "{{n}}"'
        )
    if not isinstance(node.value, str):
        return tuple(spelt(_scalar(item)) for item in node.items())
    try:
        words = tuple(shlex.split(str(_scalar(node))))
    except ValueError as error:
        raise node.error(f"{node.name}: {str(error).lower()}") from None
    refuse_shell_syntax(node)
    return words


def _range(node: Node) -> list[int | float]:
    """Both ends count. Decimals, so that steps of 0.1 reach 0.3."""
    node.allow(_RANGE_KEYS)
    step, times = node.get("step"), node.get("times")
    if step and times:
        raise node.error(f"{node.name} has both step and times. Choose one")
    typed = (node.require("from").number(), step.number() if step else 0 if times else 1)
    ratio = times.number() if times else 1
    value, increment, factor = (Decimal(str(each)) for each in (*typed, ratio))
    last = Decimal(str(node.require("to").number()))
    if value > last or (value <= 0 or factor <= 1 if times else increment <= 0):
        raise node.error(
            f"{node.name} must rise from `from` to `to`, by a step above 0 or by times above 1"
        )
    is_whole = all(isinstance(each, int) for each in (*typed, ratio))
    values: list[int | float] = []
    while value <= last:
        if len(values) == MAX_RANGE:
            raise node.error(f"{node.name} has more values than the limit of {MAX_RANGE:,}")
        values.append(int(value) if is_whole else float(value))
        value = value * factor + increment
    return values
