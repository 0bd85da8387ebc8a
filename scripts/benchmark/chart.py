"""The results of the last size as an SVG: a panel of bars for each ratio, on a logarithmic scale from 1."""

import math
from collections.abc import Callable

from .measure import Row
from .table import figure

PANELS: list[tuple[str, Callable[[Row], float | None], str]] = [
    ("One machine / plain C", lambda row: row.ratio("machine", "plain"), "#2a78d6"),
    ("Two nodes / plain C", lambda row: row.ratio("network", "plain"), "#7a5cc4"),
    ("Two nodes / best hand-written MPI", Row.against_best_peer, "#1a8a66"),
]
LOWEST, HIGHEST, TICKS = 0.25, 16, [0.5, 1, 2, 4, 8]
NAMES_WIDTH, PANEL_WIDTH, GAP, TOP, LINE = 80, 210, 50, 62, 18


def text(x: float, y: float, content: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{content}</text>'


def panel(left: float, title: str, ratios: list[float | None], colour: str) -> list[str]:
    def x_of(ratio: float) -> float:
        shown = min(max(ratio, LOWEST), HIGHEST)
        return left + PANEL_WIDTH * math.log(shown / LOWEST) / math.log(HIGHEST / LOWEST)

    parts = [text(left + PANEL_WIDTH / 2, TOP - 24, title)]
    for tick in TICKS:
        stroke = "#555" if tick == 1 else "#e4e4e4"
        parts.append(f'<path d="M{x_of(tick):.1f} {TOP}v{LINE * len(ratios)}" stroke="{stroke}"/>')
        parts.append(text(x_of(tick), TOP - 5, f"{tick:g}"))
    for line, ratio in enumerate(ratios):
        if ratio is not None:
            y, (start, end) = TOP + LINE * line, sorted([x_of(1), x_of(ratio)])
            parts.append(
                f'<rect x="{start:.1f}" y="{y + 3}" width="{end - start:.1f}" height="12" fill="{colour}"/>'
            )
            parts.append(text(end + 4, y + 13, figure(ratio), "start"))
    return parts


def svg(rows: list[Row]) -> str:
    rows = [row for row in rows if row.size == rows[-1].size]
    width, height = NAMES_WIDTH + len(PANELS) * (PANEL_WIDTH + GAP), TOP + LINE * len(rows) + 10
    parts = [text(width / 2, 16, "Ratios of run time on two locales: lower is better")]
    parts += [
        text(NAMES_WIDTH - 8, TOP + LINE * line + 13, row.program, "end") for line, row in enumerate(rows)
    ]
    for index, (title, ratio, colour) in enumerate(PANELS):
        ratios = [ratio(row) for row in rows]
        parts += panel(NAMES_WIDTH + index * (PANEL_WIDTH + GAP), title, ratios, colour)
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif"'
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([f'{head} font-size="12">', background, *parts, "</svg>\n"])
