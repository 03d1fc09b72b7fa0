#!/usr/bin/env python3
"""Runs a case on hpcsched and on real Slurm, and compares what each `show` in it saw.

    compare.py PATH/TO/hpcsched CASE.sh

Standard output and the exit status must be the same, and every message on Slurm's standard error
must be within a line of hpcsched's. hpcsched may add warnings, and the cause of a failure. A case's
"# cluster:" lines give the options of `hpcsched run`. Exits with 77 where Slurm cannot be started.

Some of Slurm's answers depend on its timing, so after a difference it is asked again, and any of
its answers counts. hpcsched runs only once.
"""

import difflib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import slurm_cluster

HERE = Path(__file__).resolve().parent
SKIPPED = 77
PATIENCE_SECONDS = 300
MORE_RUNS_OF_SLURM = 2
# A zone in which it is about noon, since sacct and sacctmgr list "today" unless they are told more.
ZONE = f"NOON{time.gmtime().tm_hour - 12:+d}"
# What differs between any two runs.
MASKS = (
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "TIME"),
    (r"\b([Jj]ob(?: allocation)?) \d+", r"\1 ID"),
)


@dataclass
class Observation:
    command: str
    status: str
    output: list[str]
    errors: list[str]

    def lines(self) -> list[str]:
        return [*self.output, *(f"stderr: {line}" for line in self.errors), f"exit {self.status}"]


def read_lines(path: Path, work: Path) -> list[str]:
    text = path.read_text(errors="replace").replace(str(work), "WORK")
    for pattern, replacement in MASKS:
        text = re.sub(pattern, replacement, text)
    return text.splitlines()


def shape_of(case: Path) -> list[str]:
    return shlex.split(" ".join(re.findall(r"^# cluster:(.*)", case.read_text(), re.MULTILINE)))


def observe(runner: list[str], case: Path) -> list[Observation]:
    with tempfile.TemporaryDirectory(prefix="differential-") as folder:
        records, work = Path(folder, "records"), Path(folder, "work")
        records.mkdir()
        work.mkdir()
        script = ["bash", "-c", 'source "$0" && source "$1"; exit 0', HERE / "show.sh", case]
        with subprocess.Popen(
            [*runner, *shape_of(case), "--", *script],
            cwd=work,
            env={"PATH": slurm_cluster.SYSTEM_PATH, "RECORDS": str(records), "LC_ALL": "C"}
            | {"TZ": ZONE}
            | {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        ) as cluster:
            try:
                status = cluster.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(cluster.pid, signal.SIGKILL)
                last = max(records.glob("*.command"), default=case)
                sys.exit(f"{runner[-1]} is stuck at or after: {last.read_text()}")
        if status != 0:
            sys.exit(f"{shlex.join(runner)} ended with {status}")
        return [
            Observation(
                command=record.read_text().strip(),
                status=record.with_suffix(".status").read_text().strip(),
                output=read_lines(record.with_suffix(".out"), work),
                errors=read_lines(record.with_suffix(".err"), work),
            )
            for record in sorted(records.glob("*.command"))
        ]


def agree(slurm: Observation, ours: Observation) -> bool:
    messages = [re.sub(r"^\w+: (error: |fatal: )?", "", line).strip() for line in slurm.errors]
    added = [line for line in ours.errors if not any(message in line for message in messages)]
    return (
        (slurm.status, slurm.output) == (ours.status, ours.output)
        and all(any(message in line for line in ours.errors) for message in messages)
        and (slurm.status != "0" or all(": warning: " in line for line in added))
    )


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    hpcsched, case = (Path(word).resolve() for word in sys.argv[1:])
    if reason := slurm_cluster.obstacle(accounting="--accounting" in shape_of(case)):
        print(f"skipped: {reason}")
        return SKIPPED
    reference = [sys.executable, "-B", slurm_cluster.__file__]
    with ThreadPoolExecutor() as pool:
        on_slurm = pool.submit(observe, reference, case)
        on_hpcsched = pool.submit(observe, [str(hpcsched), "run"], case)
    pairs = list(zip(on_slurm.result(), on_hpcsched.result(), strict=True))
    differing = [place for place, pair in enumerate(pairs) if not agree(*pair)]
    for _ in range(MORE_RUNS_OF_SLURM):
        if differing:
            again = list(zip(observe(reference, case), on_hpcsched.result(), strict=True))
            differing = [place for place in differing if not agree(*again[place])]
    for slurm, ours in (pairs[place] for place in differing):
        changes = list(difflib.unified_diff(slurm.lines(), ours.lines(), n=0, lineterm=""))[2:]
        print(f"$ {slurm.command}", *(f"  {line}" for line in changes if line[0] != "@"), sep="\n")
    print(f"{len(differing)} of {len(pairs)} commands differ (- Slurm, + hpcsched)")
    return 1 if differing or not pairs else 0


if __name__ == "__main__":
    sys.exit(main())
