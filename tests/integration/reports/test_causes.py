"""Live jobs whose ranks meet in several ways. The default run, a traced one and the job's summary must agree."""
import os

import pytest

from jobs import PROGRAMS, line_of
from observing import Kernel

SOURCE = "causes.c"
CPUS = sorted(os.sched_getaffinity(0))
SHAPES = ["blocking", "nonblocking", "collective", "one_sided"]
# Six steps, in each of which the late rank takes 80 ms longer.
WAITING = 0.48

pytestmark = [pytest.mark.skipif(len(CPUS) < 2, reason="with one CPU, the first finding is always that ranks share it"),
              pytest.mark.needs_quiet_cpus]


def finding_of(job, kind):
    """The first finding, which must be of this kind. `cpu_contention` is passed over, since other tests may cause it."""
    report = job.report
    budget = sum(report["budget"].values())
    assert budget == pytest.approx(report["world_size"] * report["seconds"], rel=1e-6)
    assert sum(finding["seconds"] for finding in report["findings"]) <= budget
    planted = [finding for finding in report["findings"] if finding["kind"] == kind or finding["kind"] != "cpu_contention"]
    assert planted and planted[0]["kind"] == kind, report["findings"]
    return planted[0]


def run(mpi, ranks, cause, shape, **settings):
    return mpi.run(ranks, mpi.build(SOURCE, "-fopenmp"), cause, shape, **settings)


@pytest.mark.parametrize("shape, trace", [*((shape, 0) for shape in SHAPES), ("nonblocking", 1), ("one_sided", 1)])
@pytest.mark.parametrize("kind, late_rank", [("imbalance", 1), ("moving_imbalance", None)])
def test_a_late_rank(openmpi, kind, late_rank, shape, trace):
    job = run(openmpi, 2, kind, shape, TAU_TRACE=trace)
    finding = finding_of(job, kind)
    assert (finding["late_rank"], finding["line"]) == (late_rank, line_of(SOURCE, shape))
    gain = finding["gain_seconds"] or finding["gain_limit_seconds"]
    assert (finding["seconds"], gain) == pytest.approx((WAITING, WAITING / 2), rel=0.2)
    assert job.report["budget"]["waiting"] == pytest.approx(sum(row["seconds"] for row in job.report["waits"]), rel=0.1)
    assert trace or finding["text"] in job.stderr


@pytest.mark.parametrize("trace", [0, 1])
def test_a_chain_is_blamed_on_its_head(openmpi, trace):
    job = run(openmpi, 2, "chain", "collective", TAU_TRACE=trace)
    finding = finding_of(job, "late_sender")
    assert (finding["late_rank"], finding["ranks"], finding["line"]) == (0, [1], line_of(SOURCE, "chain"))
    computing = [sum(row["seconds"] for row in job.report["critical_path"] if (row["rank"], row["activity"]) == (rank, "compute"))
                 for rank in range(2)]
    assert computing == pytest.approx([0.24 * trace] * 2, rel=0.25)


@pytest.mark.parametrize("trace", [0, 1])
def test_a_receiver_that_makes_no_progress(openmpi, trace):
    finding = finding_of(run(openmpi, 2, "no_progress", "collective", TAU_TRACE=trace), "late_receiver")
    assert (finding["late_rank"], finding["line"]) == (1, line_of(SOURCE, "no_progress"))


@pytest.mark.distorted_by_sanitizer
def test_a_rank_that_writes(mpi):
    finding = finding_of(run(mpi, 2, "file_io", "collective"), "file_io")
    assert (finding["late_rank"], finding["line"]) == (1, line_of(SOURCE, "file_io")) and "snapshot.bin" in finding["text"]


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_a_serial_part(openmpi, policy):
    job = Kernel(denies=False).sample(openmpi.build(SOURCE, "-fopenmp"), "idle_threads", "collective", OMP_WAIT_POLICY=policy).job
    assert finding_of(job, "idle_threads")["line"] == line_of(SOURCE, "idle_threads")


def test_behind_a_fortran_routine(mpi):
    finding = finding_of(mpi.run(2, mpi.build("uneven.F90", "-fopenmp")), "imbalance")
    assert (finding["late_rank"], finding["line"]) == (1, line_of("uneven.F90", "late")) and "global_sum" in finding["path"]


def test_from_python(openmpi):
    finding = finding_of(openmpi.launch([*openmpi.launcher(2), "/usr/bin/python3", PROGRAMS / "uneven.py"]), "imbalance")
    assert (finding["late_rank"], finding["caller"], finding["line"]) == (1, "solve", line_of("uneven.py", "late"))
