"""Collects samples, and prints them as Markdown."""

import contextlib
import statistics
from collections import defaultdict

import psutil
from processes import BenchError


def number(value):
    """Three significant digits, or a blank for what was not measured."""
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def table(title, header, rows, note=""):
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
    print(f"## {title}\n\n{text}\n" + (f"\n{note}\n" if note else ""), flush=True)


class Samples:
    """Figures by who was measured and what. One failure voids all of that subject's figures."""

    def __init__(self):
        self._figures = defaultdict(list)
        self.failures = {}

    def add(self, who, **figures):
        for what, figure in figures.items():
            self._figures[who, what].append(figure)

    @contextlib.contextmanager
    def trying(self, who):
        try:
            yield
        except (BenchError, psutil.Error) as error:
            self.failures.setdefault(who, str(error))

    def turns(self, subjects, round_number):
        """Those still in the race, with a different one first in each round."""
        shift = round_number % len(subjects)
        return [who for who in [*subjects[shift:], *subjects[:shift]] if who not in self.failures]

    def median(self, who, what):
        figures = None if who in self.failures else self._figures[who, what]
        return statistics.median(figures) if figures else None

    def cell(self, who, what):
        return number(self.median(who, what))

    def spread(self, who, what):
        figures = self._figures[who, what]
        return f"{self.cell(who, what)} ({number(min(figures))} to {number(max(figures))})"

    def row(self, who, name, cells, width):
        """`cells(who)` is only asked for if `who` was measured."""
        if who in self.failures:
            return [name, self.failures[who], *[""] * (width - 1)]
        return [name, *cells(who)]


def ratio(top, bottom):
    return None if top is None or bottom is None else top / bottom


class Targets:
    def __init__(self):
        self.rows = []

    def at_most(self, work, figure, limit, unit="×"):
        self._add(work, figure, f"at most {limit:.3g}{unit}", unit, lambda: figure <= limit)

    def under(self, work, figure, limit, unit="×"):
        self._add(work, figure, f"under {limit:.3g}{unit}", unit, lambda: figure < limit)

    def at_least(self, work, figure, limit, unit="×"):
        self._add(work, figure, f"at least {limit:.3g}{unit}", unit, lambda: figure >= limit)

    def _add(self, work, figure, target, unit, met):
        if figure is None:
            self.rows.append([work, "", target, "not measured"])
        else:
            self.rows.append([work, number(figure) + unit, target, "met" if met() else "**missed**"])
