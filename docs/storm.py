#!/usr/bin/env python3
"""Draws the README's picture from a real run: python3 docs/storm.py [BINARY] > docs/storm.svg"""

import collections
import json
import random
import subprocess
import sys
from collections.abc import Iterable, Iterator

FLAGS = ["--rate", "1000/1m", "--group-by", "service", "--time-field", "timestamp"]
MINUTES, STORM = 30, range(10, 20)
USUAL = {"api": 700, "search": 400, "cart": 300}  # lines a minute
TOP, BASE, WIDTH, MOST = 62, 232, 330, 12_000  # a chart's edges and width, and the top of its scale
ORANGE, BLUE = "#d9822b", "#6c93b8"

Counts = collections.Counter[tuple[int, bool]]


def generate() -> Iterator[str]:
    """Yields half an hour of logs, in which `cart` retries for ten minutes."""
    chance = random.Random(1)
    for minute in range(MINUTES):
        rates = dict(USUAL, cart=9500) if minute in STORM else USUAL
        services = [name for name, rate in rates.items() for _ in range(int(rate * chance.uniform(0.9, 1.1)))]
        chance.shuffle(services)
        for n, service in enumerate(services):
            time = f"2026-03-02T09:{minute:02}:{60 * n / len(services):06.3f}Z"
            yield json.dumps({"timestamp": time, "service": service}) + "\n"


def count(lines: Iterable[str]) -> Counts:
    """Counts lines by minute, and by whether they are from `cart`."""
    events = map(json.loads, lines)
    return collections.Counter((int(event["timestamp"][14:16]), event["service"] == "cart") for event in events)


def text(x: int, y: int, words: str, more: str = "") -> str:
    return f'<text x="{x}" y="{y}" {more}>{words}</text>'


def bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.1f}" width="{width:.0f}" height="{height:.1f}" fill="{colour}"/>'


def chart(left: int, title: str, counts: Counts) -> Iterator[str]:
    scale, step = (BASE - TOP) / MOST, WIDTH / MINUTES
    yield text(left, 28, f"{title}: {sum(counts.values()):,} lines", 'font-size="15" font-weight="bold"')
    for level in range(0, MOST + 1, 4000):
        yield bar(left, BASE - level * scale, WIDTH, 1, "#e3e6ea")
        yield text(left - 6, round(BASE - level * scale + 4), f"{level:,}", 'text-anchor="end"')
    yield text(left, 50, "lines a minute")
    for minute in range(MINUTES):
        others, cart = counts[minute, False] * scale, counts[minute, True] * scale
        yield bar(left + minute * step, BASE - others, step - 2, others, BLUE)
        yield bar(left + minute * step, BASE - others - cart, step - 2, cart, ORANGE)
    for minute in range(0, MINUTES + 1, 10):
        yield text(round(left + minute * step), BASE + 18, f"09:{minute:02}", 'text-anchor="middle"')


logs = list(generate())
binary = sys.argv[1] if len(sys.argv) > 1 else "logweir"
run = subprocess.run([binary, *FLAGS], input="".join(logs), stdout=subprocess.PIPE, text=True, check=True)
before, after = count(logs), count(run.stdout.splitlines())
assert all(before[minute, False] == after[minute, False] for minute in range(MINUTES)), "the README says so"

print(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 290" width="820" height="290"'
    ' font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="12" fill="#39424c">',
    bar(0, 0, 820, 290, "#fff"),
    *chart(60, "Before", before),
    *chart(462, "After", after),
    bar(60, 267, 11, 11, ORANGE),
    text(77, 277, "cart"),
    bar(122, 267, 11, 11, BLUE),
    text(139, 277, "other services"),
    text(808, 277, "logweir " + " ".join(FLAGS), 'text-anchor="end"'),
    "</svg>",
    sep="\n",
)
