"""Random programs of file calls, signals, forks, dlopen and threads are unaffected by the shim. TEST_SEEDS=200 tries more."""
import os
from pathlib import Path

import pytest

from jobs import MPICH, OPEN_MPI, RUNTIME

MODES = [{}, {"TAUSHIM_LIVE": "snapshot", "TAU_TRACE": 1, "TAU_MAX_RECORDS": 64, "TAU_EBS_PERIOD": 1000}]


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer refuses RTLD_DEEPBIND")
@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", 8))))
def test_random_host(seed):
    mpi = [MPICH, OPEN_MPI][seed % 2]
    if not mpi.is_installed:
        pytest.skip(f"{mpi.name} is not installed")
    words = ["timeout", "-s", "KILL", 30, mpi.build("random_host.c", "-fPIC", "-w"), seed,
             mpi.library("library.c", "opened.so", "-DBARRIER=opened_barrier")]

    def result(**options):
        job = mpi.launch(words, status=None, OMPI_MCA_ess_singleton_isolated=1, OMPI_MCA_btl="self", **options)
        files = {path.name: path.read_bytes() for path in Path().glob("out-*")}
        for name in files:
            Path(name).unlink()
        return job, (job.status, job.stdout, files)

    _, bare = result(shim=())
    job, ours = result(**MODES[seed // 2 % 2])
    assert len(bare[1].split()) == 3 and len(bare[2]) > 2
    assert ours == bare and job.notices == []
    assert job.report.counts(0)["MPI_Barrier"] == int(job.stdout.split()[0])
