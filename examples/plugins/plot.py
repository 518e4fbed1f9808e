"""Plots figures of warpwise's JSON reports side by side. Each bar is named after its file."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any


def figure_of(kernel: dict[str, Any], key: str) -> float:
    """A key is a path, such as memory.l1_hit_rate. A counter's own name has a dot too."""
    head, _, rest = key.partition(".")
    if head == "counters" and rest not in kernel.get(head, {}):
        return 0  # Another plug-in's.
    value = kernel[key] if key in kernel else figure_of(kernel[head], rest)
    if not isinstance(value, int | float):
        raise KeyError(key)
    return value


def read_figures(path: Path, keys: list[str]) -> list[float]:
    """Counts are summed over the timed launches, and rates weighted by their cycles."""
    try:
        kernels = [each for each in json.loads(path.read_bytes())["kernels"] if "cycles" in each]
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except (ValueError, LookupError, TypeError, RecursionError):
        sys.exit(f"{path} is not a report. Write one with warpwise run --json")
    cycles = sum(kernel["cycles"] for kernel in kernels)
    if cycles == 0:
        sys.exit(f"{path} has no timed launch. Run the program in timing mode")
    figures = []
    for key in keys:
        try:
            values = [(figure_of(kernel, key), kernel["cycles"]) for kernel in kernels]
        except (LookupError, TypeError):
            sys.exit(f"the kernels of {path} have no number '{key}'. See docs/report.md")
        if all(isinstance(value, int) for value, _ in values):
            figures.append(sum(value for value, _ in values))
        else:
            figures.append(sum(value * weight for value, weight in values) / cycles)
    return figures


def spelt(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def draw(names: list[str], keys: list[str], rows: list[list[float]], output: Path) -> None:
    try:
        from matplotlib import rcParams
        from matplotlib.figure import Figure
    except ImportError:
        sys.exit("this needs matplotlib. Run scripts/setup.py --plots; use .deps/plots/bin/python")
    rcParams["text.parse_math"] = False
    figure = Figure(figsize=(1 + 3.2 * len(keys), 1 + 0.4 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for panel, key, values in zip(panels, keys, zip(*rows, strict=True), strict=True):
        bars = panel.barh(range(len(names)), values, tick_label=names)
        panel.bar_label(bars, [spelt(value) for value in values], padding=3)
        panel.set_title(f"{key} (simulated)")
        panel.margins(x=0.3)
        panel.locator_params(axis="x", nbins=4)
    panels[0].invert_yaxis()
    partial = output.with_name(f".{output.name}.partial")
    try:
        figure.savefig(partial, format=output.suffix[1:])
        partial.replace(output)
    except OSError as error:
        sys.exit(f"cannot write {output}: {error.strerror}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT.json")
    parser.add_argument("-k", "--keys", default="cycles,wps", help="default: %(default)s")
    parser.add_argument("-o", "--output", type=Path, help="the plot: .svg, .png or .pdf")
    options = parser.parse_args()
    if options.output and options.output.suffix.lower() not in (".svg", ".png", ".pdf"):
        parser.error(f"the plot's name must end in .svg, .png or .pdf, unlike {options.output}")

    keys = [key.strip() for key in options.keys.split(",")]
    names = [path.stem for path in options.reports]
    rows = [read_figures(path, keys) for path in options.reports]
    print(f"{'':<16}", *(f"{key:>20}" for key in keys))
    for name, row in zip(names, rows, strict=True):
        print(f"{name:<16}", *(f"{spelt(value):>20}" for value in row))
    if options.output:
        draw(names, keys, rows, options.output)


if __name__ == "__main__":
    main()
