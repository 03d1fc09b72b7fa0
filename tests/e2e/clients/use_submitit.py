"""A function, an array, a job on two nodes, a cancel, and a checkpoint with its requeue."""

import os
import pathlib
import subprocess
import time
from collections.abc import Callable

import submitit


def executor(**parameters: object) -> submitit.AutoExecutor:
    made = submitit.AutoExecutor(folder="logs/%j", cluster="slurm")
    made.update_parameters(timeout_min=4, mem_gb=1, **parameters)
    return made


def wait_until(condition: Callable[[], bool]) -> None:
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


def place() -> tuple[int, int, int, str]:
    job = submitit.JobEnvironment()
    return job.global_rank, job.node, job.local_rank, job.hostnames[job.node]


class Checkpointed(submitit.helpers.Checkpointable):
    attempts = 0

    def __call__(self) -> tuple[int, str]:
        self.attempts += 1
        if self.attempts == 1:
            pathlib.Path("working").touch()
            time.sleep(200)
        return self.attempts, os.environ["SLURM_RESTART_COUNT"]


long_job = executor().submit(Checkpointed())
sums = executor(slurm_array_parallelism=2).map_array(sum, [[1, 2], [3, 4], [5, 6]])
ranks = executor(nodes=2, tasks_per_node=2, gpus_per_node=1).submit(place)
late = executor(slurm_additional_parameters={"begin": "now+1hour"}).submit(abs, 1)

assert [job.result() for job in sums] == [3, 7, 11]
assert ranks.results() == [(0, 0, 0, "n1"), (1, 0, 1, "n1"), (2, 1, 0, "n2"), (3, 1, 1, "n2")]
assert late.get_info(mode="force")["State"] == "PENDING"
late.cancel()
assert late.get_info(mode="force")["State"].startswith("CANCELLED")

wait_until(pathlib.Path("working").exists)
subprocess.run(["scancel", long_job.job_id, "--signal", "USR2"], check=True)
wait_until(long_job.paths.result_pickle.exists)
assert long_job.result() == (2, "1")
