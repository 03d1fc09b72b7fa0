"""A block of two nodes starts its workers through srun, and Parsl follows the job's state."""

import os
import sys

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.jobs.states import JobState
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider


@parsl.python_app
def square_in_job(number: int) -> tuple[int, str]:
    import os

    return number * number, os.environ["SLURM_STEP_NUM_NODES"]


if __name__ == "__main__":
    # Parsl starts its helper programs by name.
    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
    provider = SlurmProvider(
        partition="main", nodes_per_block=2, mem_per_node=1, max_blocks=1, launcher=SrunLauncher()
    )
    executor = HighThroughputExecutor(
        address="127.0.0.1", max_workers_per_node=1, provider=provider
    )
    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0)):
        results = [square_in_job(number) for number in range(4)]
        assert [each.result() for each in results] == [(0, "2"), (1, "2"), (4, "2"), (9, "2")]
        assert [each.state for each in provider.status(list(provider.resources))] == [
            JobState.RUNNING
        ]
