"""The results as Markdown. A column with nothing in it is left out."""

from collections.abc import Callable
from statistics import geometric_mean

from .launch import Run
from .measure import ALLOWED, PROMISES, Row
from .ways import PASSES

Columns = dict[str, Callable[[Row], str]]

LEGEND = """A column a/b is the time of way a over that of way b, so lower is better where a is ours. A cell is
blank if the program has no such peer. A run of under a millisecond shows the cost of round trips, not of loops.

"""


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def ratio(way: str, against: str) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        if way in row.unchanged:
            return "="
        return "slow" if way in row.timed_out else figure(row.ratio(way, against))

    return cell


def of_run(way: str, show: Callable[[Run], str]) -> Callable[[Row], str]:
    return lambda row: show(row.runs[way]) if way in row.runs else ""


def grid(rows: list[Row], columns: Columns) -> str:
    filled = {title: cell for title, cell in columns.items() if any(map(cell, rows))}
    if not filled:
        return ""
    lines = [["program", *filled], ["---", *["--:"] * len(filled)]]
    lines += [[row.program, *(cell(row) for cell in filled.values())] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


SPEED: Columns = {
    "size": lambda row: f"{row.argument:,}",
    "plain ms": of_run("plain", lambda run: figure(1000 * run.seconds)),
    "machine/plain": ratio("machine", "plain"),
    "network/plain": ratio("network", "plain"),
    "network/MPI": ratio("network", "mpi"),
    "network/best MPI": lambda row: figure(row.against_best_peer()) if "tuned" in row.runs else "",
    "OpenSHMEM/network": ratio("shmem", "network"),
    "no-opt/network": ratio("no-opt", "network"),
    "packets": of_run("network", lambda run: f"{run.packets:,}"),
    "MB sent": of_run("network", lambda run: figure(run.megabytes_sent)),
}
EACH_PASS: Columns = {name: ratio(f"no-{name}", "network") for name in PASSES}
MEMORY: Columns = {
    way: of_run(way, lambda run: f"{run.peak_megabytes:.0f}")
    for way in ("plain", "machine", "network", "mpi")
}
COMPILE_TIME: Columns = {
    "clang s": lambda row: figure(row.compile_seconds.get("plain")),
    "pgas-cc s": lambda row: figure(row.compile_seconds.get("full")),
}


def progress(row: Row) -> str:
    return ", ".join(f"{way} {figure(1000 * run.seconds)}" for way, run in row.runs.items()) + " ms"


def mean(title: str, ratios: list[float | None]) -> str:
    known = list(filter(None, ratios))
    return f"\n{title}, geometric mean of {len(known)}: {geometric_mean(known):.2f}\n" if known else ""


def broken_promises(rows: list[Row]) -> str:
    ratios = [(row, pair, row.ratio(*pair)) for row in rows for pair in PROMISES]
    lines = [
        f"- {row.program}, size {row.size}: {'/'.join(pair)} is {value:.2f}, over {len(row.ratios(*pair))} rounds\n"
        for row, pair, value in ratios
        if value and value > ALLOWED
    ]
    return "".join(lines) or ("None.\n" if any(value for *_, value in ratios) else "")


def markdown(rows: list[Row]) -> str:
    sections = {}
    for size in dict.fromkeys(row.size for row in rows):
        chosen = [row for row in rows if row.size == size]
        sections[f"Time, size {size}"] = (
            grid(chosen, SPEED)
            + mean("network/MPI", [row.ratio("network", "mpi") for row in chosen])
            + mean("network/best MPI", [row.against_best_peer() for row in chosen if "tuned" in row.runs])
        )
        sections[f"Time across nodes with one pass off, over that with all on, size {size}"] = grid(
            chosen, EACH_PASS
        )
        sections[f"Peak MB of the largest locale, size {size}"] = grid(chosen, MEMORY)
    sections["Compile and link time"] = grid([row for row in rows if row.compile_seconds], COMPILE_TIME)
    sections[f"Over {ALLOWED - 1:.0%} slower than plain on one machine, or than with a pass off"] = (
        broken_promises(rows)
    )
    return LEGEND + "\n".join(f"### {title}\n\n{body}" for title, body in sections.items() if body)
