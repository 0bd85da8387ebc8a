"""Builds one program in each way, and takes the median of its runs."""

import filecmp
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import cpu_count
from pathlib import Path

from .launch import Failure, Run, run
from .ways import Way

LIMIT_SECONDS = 60
# A run this many times slower than the network way says all that there is to say, so it is not repeated.
CLEARLY_SLOWER = 1.5


@dataclass
class Row:
    program: str
    size: str
    argument: int
    runs: dict[str, Run] = field(default_factory=dict)
    """The median run, by way."""
    timed_out: set[str] = field(default_factory=set)
    unchanged: set[str] = field(default_factory=set)
    """The ways whose binary is that of the network way."""
    compile_seconds: dict[str, float] = field(default_factory=dict)
    """By build."""

    def ratio(self, way: str, against: str) -> float | None:
        if way not in self.runs or against not in self.runs:
            return None
        return self.runs[way].seconds / self.runs[against].seconds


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
        taken: dict[str, list[Run]] = {}
        # The ways take turns, so that a drift in the machine's speed falls on all of them.
        for _ in range(self.repeats):
            for way in list(ways):
                result = self._run(row, way)
                if result:
                    runs = taken.setdefault(way.name, [])
                    runs.append(result)
                    row.runs[way.name] = sorted(runs, key=lambda it: it.seconds)[len(runs) // 2]
                elif way.name not in row.runs:
                    row.timed_out.add(way.name)
                is_baseline = way.slow or way.lacks_a_pass
                if not result or (is_baseline and (row.ratio(way.name, "network") or 0) > CLEARLY_SLOWER):
                    ways.remove(way)
        return row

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
