"""The ways in which a program is built and run."""

import os
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .launch import REPOSITORY, Failure, Transport

PROGRAMS = REPOSITORY / "bench-programs"
PASSES = ["aggregate", "promote", "version", "cache", "bulk", "batch"]


@dataclass(frozen=True)
class Build:
    name: str
    compiler: str
    flags: tuple[str, ...]
    peers: str = ""
    """The folder of hand-written versions, if it builds those."""
    variant: str = ""
    """The Makefile's folder within that, for another way to build them."""

    def has(self, program: str) -> bool:
        return not self.peers or (PROGRAMS / self.peers / f"{program}.c").exists()

    def binary(self, folder: Path, program: str) -> Path:
        return folder / self.name / self.peers / self.variant / program

    def make(self, folder: Path, program: str) -> float | None:
        """Gives the seconds that it took, or None if the binary was up to date."""
        make = [
            "make",
            "-C",
            str(PROGRAMS),
            f"BUILD={folder / self.name}",
            f"CC={shlex.quote(self.compiler)}",
        ]
        make.append(f"CFLAGS={shlex.join(self.flags)}")
        if self.name == "plain":
            make.append("PLAIN=1")
            self._call([*make, str(folder / self.name / "pgas.o")])
        make.append(str(self.binary(folder, program)))
        if subprocess.run([*make, "--question"], capture_output=True, check=False).returncode == 0:
            return None
        start = time.monotonic()
        self._call(make)
        return time.monotonic() - start

    def _call(self, make: list[str]) -> None:
        wrapped = {"OMPI_CC": self.compiler, "OSHMEM_CC": self.compiler}
        done = subprocess.run(make, env=os.environ | wrapped, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Failure(f"the {self.name} build fails:\n{done.stderr}")


@dataclass(frozen=True)
class Way:
    name: str
    build: Build
    transport: Transport
    slow: bool = False
    """Too slow for the large size."""

    @property
    def lacks_a_pass(self) -> bool:
        return self.name.removeprefix("no-") in PASSES


def all_ways(cc: str, flags: list[str], clang: str) -> list[Way]:
    common = tuple(flag for flag in flags if "pgas" not in flag)
    full = Build("full", cc, tuple(flags))

    def without(what: str) -> Way:
        build = Build(f"no-{what}", cc, (*flags, f"-fno-pgas-{what}"))
        return Way(build.name, build, Transport.MPI, slow=what == "opt")

    return [
        Way("plain", Build("plain", clang, common), Transport.MEMORY),
        Way("machine", full, Transport.MEMORY),
        Way("network", full, Transport.MPI),
        Way("mpi", Build("peers", clang, common, "mpi"), Transport.MPI),
        Way("tuned", Build("peers", clang, common, "mpi", "tuned"), Transport.MPI),
        Way("shmem", Build("peers", clang, common, "shmem"), Transport.SHMEM, slow=True),
        *map(without, ["opt", *PASSES]),
    ]
