"""Runs one program once on two locales, and reads what it cost."""

import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# A network namespace of the job's own keeps its traffic on loopback and makes it countable.
ISOLATED = """PATH=$PATH:/usr/sbin ip link set lo up; "$@"; status=$?
awk '$1 == "lo:" { print "traffic", $2, $3 }' /proc/net/dev >&2; exit $status"""
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo"
    " --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0"
)
TIMED_OUT = 124


class Failure(Exception):
    pass


class Transport(Enum):
    MEMORY = auto()
    MPI = auto()
    SHMEM = auto()


@dataclass
class Run:
    checksum: str
    seconds: float
    """The program's own time for its kernel."""
    wall_seconds: float
    peak_megabytes: float
    """The resident memory of the largest locale."""
    packets: int
    megabytes_sent: float


def command(transport: Transport, delay: float | None) -> list[str]:
    if transport is Transport.MEMORY:
        return ["env", "PGAS_LOCALES=2"]
    ranks = ["-n", "2", "-x", "PGAS_LOCALES_PER_NODE=1"]
    if transport is Transport.SHMEM:
        ranks += ["-x", "UCX_TLS=tcp,self"]
    if delay is not None:
        return [str(REPOSITORY / "scripts/delayed-link"), str(delay), *ranks]
    return ["unshare", "-rn" if os.geteuid() else "-n", "sh", "-c", ISOLATED, "sh", *MPIRUN, *ranks]


def run(program: Path, size: int, transport: Transport, delay: float | None, limit: float) -> Run | None:
    """None if it takes more than `limit` seconds."""
    measured = ["time", "--format=peak %M", str(program), str(size)]
    start = time.monotonic()
    done = subprocess.run(
        ["timeout", "--kill-after=3", f"{limit:.1f}", *command(transport, delay), *measured],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    wall_seconds = time.monotonic() - start
    if done.returncode == TIMED_OUT or (done.returncode and wall_seconds > limit):
        return None
    answer = re.search(r"checksum (\w+)\nseconds ([\d.]+)", done.stdout)
    # Debian's OpenSHMEM crashes as it finalises, after the answer is out.
    if not answer or (done.returncode and transport is not Transport.SHMEM):
        raise Failure(f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
    peak = max(map(int, re.findall(r"peak (\d+)", done.stderr)), default=0)
    traffic = re.search(r"traffic (\d+) (\d+)", done.stderr)
    sent, packets = map(int, traffic.groups()) if traffic else (0, 0)
    return Run(answer[1], max(float(answer[2]), 1e-6), wall_seconds, peak / 1024, packets, sent / 1e6)
