"""Instruction results: reading them, and judging one set against another."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from capture.files import Run

# instructions/encode.h explains the tokens.
RECENT_LETTERS = "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ"
TOKEN = re.compile(r"(:[0-9a-f]{1,16}|[-.+g-zG-Z])(?:\*(\d{1,4}))?")
RULE = re.compile(r"exact|free|(ulps|abs)=\d{1,12}")
MOST_CASES = 1 << 16


def decode(text: str, base: list[int]) -> list[int]:
    values: list[int] = []
    recent: list[int] = []
    at = 0
    while at < len(text):
        match = TOKEN.match(text, at)
        if match is None or len(values) > MOST_CASES:
            raise ValueError(f"cannot decode {text[at : at + 20]!r}")
        token, at = match[1], match.end()
        for _ in range(int(match[2] or 1)):
            if token in "-.+":
                values.append((base[len(values)] + "-.+".index(token) - 1) % 2**64)
                continue
            value = (
                int(token[1:], 16) if token[0] == ":" else recent.pop(RECENT_LETTERS.index(token))
            )
            recent = [value, *recent[: len(RECENT_LETTERS) - 1]]
            values.append(value)
    return values


@dataclass(frozen=True)
class Form:
    rule: str
    result_type: str
    inputs: list[tuple[int, ...]]
    results: list[int]


def read_forms(run: Run) -> dict[str, Form]:
    inputs: dict[int, list[tuple[int, ...]]] = {}
    columns: dict[int, list[int]] = {0: []}
    forms: dict[str, Form] = {}
    with run.reading():
        for kind, *fields in (line.split("\t") for line in run.lines):
            if kind == "inputs":
                sources = (decode(column, []) for column in fields[1:])
                inputs[len(inputs) + 1] = list(zip(*sources, strict=True))
                continue
            name, rule, result_type, inputs_number, base, text = fields
            results = decode(text, columns[int(base)])
            columns[len(columns)] = results
            forms[name] = Form(rule, result_type, inputs[int(inputs_number)], results)
            if len(results) != len(forms[name].inputs) or not RULE.fullmatch(rule):
                raise ValueError(f"{name} needs a known rule, and one result for each case")
    return forms


@dataclass(frozen=True)
class FloatFormat:
    exponent_bits: int
    fraction_bits: int

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    def rank(self, pattern: int) -> int:
        """Return the pattern's place among the format's numbers, counted from zero."""
        magnitude = pattern % 2 ** (self.bits - 1)
        return int(magnitude if pattern == magnitude else -magnitude)

    def value(self, pattern: int) -> float:
        rank = self.rank(pattern)
        exponent, fraction = divmod(abs(rank), 1 << self.fraction_bits)
        if exponent == (1 << self.exponent_bits) - 1:
            return math.nan if fraction else math.copysign(math.inf, rank)
        significand = fraction + (1 << self.fraction_bits if exponent else 0)
        bias = (1 << self.exponent_bits - 1) - 1
        return math.copysign(
            math.ldexp(significand, max(exponent, 1) - bias - self.fraction_bits), rank
        )


FLOAT_FORMATS = {
    "f16": FloatFormat(5, 10),
    "bf16": FloatFormat(8, 7),
    "f32": FloatFormat(8, 23),
    "f64": FloatFormat(11, 52),
}


@dataclass(frozen=True)
class Difference:
    """A case with two results. `ulps` is None if they are not both numbers of a float format."""

    inputs: tuple[int, ...]
    captured: int
    simulated: int
    ulps: int | None
    allowed: bool


def _judge(form: Form, captured: int, simulated: int) -> tuple[int | None, bool]:
    """Return how many ulps apart two different results are, and whether the rule allows it."""
    rule, _, bound = form.rule.partition("=")
    layout = FLOAT_FORMATS.get(form.result_type.removesuffix("x2"))
    if layout is None:
        return None, rule == "free"
    ulps, absolute = 0, 0.0
    for shift in (0, layout.bits) if form.result_type.endswith("x2") else (0,):
        ours, theirs = ((result >> shift) % 2**layout.bits for result in (simulated, captured))
        if ours == theirs:
            continue
        x, y = layout.value(ours), layout.value(theirs)
        if math.isnan(x) or math.isnan(y):
            return None, rule == "free"
        ulps = max(ulps, abs(layout.rank(ours) - layout.rank(theirs)))
        absolute = max(absolute, abs(x - y) / max(1, abs(x)) if math.isfinite(x) else math.inf)
    if rule == "ulps":
        return ulps, ulps <= int(bound)
    return ulps, absolute <= 2.0 ** -int(bound) if rule == "abs" else rule == "free"


def differences(captured: Form, simulated: Form) -> list[Difference]:
    """Return the cases that differ, worst first. The rule is today's, not the capture's."""
    found = [
        Difference(inputs, theirs, ours, *_judge(simulated, theirs, ours))
        for inputs, theirs, ours in zip(
            captured.inputs, captured.results, simulated.results, strict=True
        )
        if theirs != ours
    ]
    return sorted(found, key=lambda case: (case.allowed, -(case.ulps or 0)))
