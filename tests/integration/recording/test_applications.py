"""Debian's own builds of real applications."""
import re
import shutil
from pathlib import Path

import pytest

from counter import build_counter, counted
from jobs import SOURCE, entries_of_shim, output_of
from tau_files import Trace


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not installed")


def mpi_names(library, kind):
    return set(re.findall(r"\bMPI_[A-Z][a-z]\w+", output_of("nm", "-D", kind, library)))


@needs("lmp")
def test_lammps_has_the_same_physics_and_the_counts_of_another_tool(openmpi):
    # A quarter of the benchmark's steps still fills the trace buffer several times.
    script = (SOURCE / "bench" / "lammps-small.in").read_text()
    Path("short.in").write_text(script.replace("thermo 20000", "thermo 5000").replace("run 40000", "run 10000"))

    def run(**options):
        job = openmpi.launch([*openmpi.launcher(2), "lmp", "-in", "short.in", "-log", "none"], **options)
        return job, re.search(r"\n *Step .*?\n(.*?)Loop time", job.stdout, re.S)[1]

    library = re.search(r"liblammps\S+ => (\S+)", output_of("ldd", shutil.which("lmp")))[1]
    used = mpi_names(library, "--undefined-only") | mpi_names(shutil.which("lmp"), "--undefined-only")
    counter = build_counter(openmpi, sorted(used & entries_of_shim() - {"MPI_Finalize"}))
    _, physics = run(shim=())
    assert len(physics.splitlines()) == 3
    run(shim=(counter,))
    for tracing in (0, 1):
        job, measured = run(TAU_TRACE=tracing)
        assert measured == physics and job.notices == []
        report = job.report
        for rank in range(2):
            assert report.counts(rank) | {"MPI_Init": 1} == counted(rank) and counted(rank)["MPI_Send"] > 25000
        assert sum(size for _, size in report.matrix.values()) == sum(
            row["bytes_received"] for row in report["calls"] if row["function"] in ("MPI_Irecv", "MPI_Sendrecv", "MPI_Recv"))
    sends = Trace(job.run, 0).sends
    assert (len(sends), sum(send.size for send in sends)) == report.matrix[0, 1]


@needs("hpcc")
def test_hpcc(openmpi):
    lines = ["", "", "out", "8", "1", "500", "1", "50", "0", "1", "1", "2", "16.0", "1", "2", "1", "4", "1", "2", "1", "1",
             "1", "1", "1", "1", "2", "64", "0", "0", "1", "8", "", "0", "1200", "0", "40"]
    Path("hpccinf.txt").write_text("\n".join(lines) + "\n")
    report = openmpi.launch([*openmpi.launcher(2), "hpcc"]).report
    assert "Success=1" in Path("hpccoutf.txt").read_text()
    assert report["complete"] and len(report.counts(0)) > 20
