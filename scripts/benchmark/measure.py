"""Builds one program in each way, and runs the ways in turns until their ratios are clear."""

import filecmp
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import cpu_count
from pathlib import Path
from statistics import median

from .launch import Failure, Run, run
from .ways import PASSES, Way

LIMIT_SECONDS = 60
# A run this many times slower than the network way says all that there is to say, so it is not repeated.
CLEARLY_SLOWER = 1.5
# The first way of each pair is meant to take at most ALLOWED times as long as the second.
PROMISES = [("machine", "plain"), *(("network", f"no-{name}") for name in PASSES)]
ALLOWED = 1.10
# A ratio that is still in doubt after this many times the usual rounds lies too near the limit to tell.
MOST_REPEATS = 6


@dataclass
class Row:
    program: str
    size: str
    argument: int
    rounds: list[dict[str, Run]] = field(default_factory=list)
    """The runs of each round, by way."""
    timed_out: set[str] = field(default_factory=set)
    unchanged: set[str] = field(default_factory=set)
    """The ways whose binary is that of the network way."""
    compile_seconds: dict[str, float] = field(default_factory=dict)
    """By build."""

    @property
    def runs(self) -> dict[str, Run]:
        """The median run, by way."""
        taken: dict[str, list[Run]] = {}
        for way, result in (item for runs in self.rounds for item in runs.items()):
            taken.setdefault(way, []).append(result)
        return {way: sorted(runs, key=lambda it: it.seconds)[len(runs) // 2] for way, runs in taken.items()}

    def ratios(self, way: str, against: str) -> list[float]:
        """One for each round with both, so that a drift in the machine's speed cancels."""
        return [
            runs[way].seconds / runs[against].seconds for runs in self.rounds if {way, against} <= {*runs}
        ]

    def ratio(self, way: str, against: str) -> float | None:
        ratios = self.ratios(way, against)
        return median(ratios) if ratios else None

    def against_best_peer(self) -> float | None:
        return max(filter(None, (self.ratio("network", peer) for peer in ("mpi", "tuned"))), default=None)

    def ways_in_doubt(self, lead: int) -> set[str]:
        """Those of each promise whose rounds on one side of the limit do not yet outnumber the rest by `lead`."""
        doubtful: set[str] = set()
        for pair in PROMISES:
            sides = [1 if ratio > ALLOWED else -1 for ratio in self.ratios(*pair)]
            if len(sides) == len(self.rounds) and abs(sum(sides)) < lead:
                doubtful.update(pair)
        return doubtful


@dataclass
class Bench:
    ways: list[Way]
    folder: Path
    repeats: int
    delay: float | None

    def measure(self, program: str, size: str, argument: int) -> Row:
        row = Row(program, size, argument)
        ways = [way for way in self.ways if way.build.has(program) and not (way.slow and size == "large")]
        self._build(row, ways)
        ways = [way for way in ways if way.name not in row.unchanged]
        while ways and len(row.rounds) < MOST_REPEATS * self.repeats:
            row.rounds.append({})
            ways = [way for way in ways if self._take_turn(row, way)]
            if len(row.rounds) >= self.repeats:
                ways = [way for way in ways if way.name in row.ways_in_doubt(self.repeats)]
        return row

    def _take_turn(self, row: Row, way: Way) -> bool:
        """Gives whether the way is worth running again."""
        result = self._run(row, way)
        if result:
            row.rounds[-1][way.name] = result
        elif way.name not in row.runs:
            row.timed_out.add(way.name)
        is_baseline = way.slow or way.lacks_a_pass
        return bool(result) and not (is_baseline and (row.ratio(way.name, "network") or 0) > CLEARLY_SLOWER)

    def _build(self, row: Row, ways: list[Way]) -> None:
        timed = {way.build for way in ways if way.build.name in ("plain", "full")}
        for build in timed:
            if seconds := build.make(self.folder, row.program):
                row.compile_seconds[build.name] = seconds
        with ThreadPoolExecutor(cpu_count()) as pool:
            list(
                pool.map(
                    lambda build: build.make(self.folder, row.program), {way.build for way in ways} - timed
                )
            )

        binaries = {way.name: way.build.binary(self.folder, row.program) for way in ways}
        for way in ways:
            comparable = way.lacks_a_pass and "network" in binaries
            if comparable and filecmp.cmp(binaries[way.name], binaries["network"], shallow=False):
                row.unchanged.add(way.name)

    def _run(self, row: Row, way: Way) -> Run | None:
        limit: float = LIMIT_SECONDS
        if way.lacks_a_pass and row.size == "large" and "network" in row.runs:
            full = row.runs["network"]
            limit = 1.2 * full.wall_seconds + full.seconds + 0.2
        try:
            result = run(
                way.build.binary(self.folder, row.program), row.argument, way.transport, self.delay, limit
            )
        except Failure as failure:
            raise Failure(f"{way.name}: {failure}") from None
        if not result and not (way.slow or way.lacks_a_pass):
            raise Failure(f"{way.name}: no answer in {limit:g} s")
        if result and result.checksum != row.runs.get("plain", result).checksum:
            raise Failure(f"{way.name}: checksum {result.checksum}, not {row.runs['plain'].checksum}")
        return result
