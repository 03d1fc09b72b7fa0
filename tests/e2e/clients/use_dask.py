"""Workers start as jobs, compute, and end with their cluster."""

import os

from dask_jobqueue import SLURMCluster
from distributed import Client

LOOPBACK = "127.0.0.1"

if __name__ == "__main__":
    cluster = SLURMCluster(
        cores=4,
        processes=1,
        nanny=False,
        memory="1GiB",
        account="lab",
        log_directory="logs",
        local_directory=".",
        scheduler_options={"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0"},
        worker_extra_args=[f"--host {LOOPBACK}", "--no-dashboard"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2, timeout=150)
        assert client.gather(client.map(abs, range(-3, 0))) == [3, 2, 1]
        nodes = client.run(lambda: os.environ["SLURMD_NODENAME"])
        assert sorted(nodes.values()) == ["n1", "n2"]
