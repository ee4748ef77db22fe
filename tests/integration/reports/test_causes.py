"""A real job for each kind of cause, in several shapes. The default run, a traced one and the job's summary must agree."""
import os
import subprocess

import pytest

from jobs import PROGRAMS, line_of, run_command
from observing import Kernel

SOURCE = "causes.c"
CPUS = sorted(os.sched_getaffinity(0))
SHAPES = ["blocking", "nonblocking", "collective", "one_sided"]
# Six steps, in each of which the late rank takes 80 ms longer.
WAITING = 0.48

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="with one CPU, the first finding is always that ranks share it")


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
    assert (finding["seconds"], finding["gain_seconds"]) == pytest.approx((WAITING, WAITING / 2), rel=0.2)
    assert job.report["budget"]["waiting"] == pytest.approx(sum(row["seconds"] for row in job.report["waits"]), rel=0.1)
    assert trace or finding["text"] in job.stderr


@pytest.mark.parametrize("trace", [0, 1])
def test_a_chain_is_blamed_on_its_head(openmpi, trace):
    job = run(openmpi, 3, "chain", "collective", TAU_TRACE=trace)
    finding = finding_of(job, "late_sender")
    assert (finding["late_rank"], finding["ranks"], finding["line"]) == (0, [1, 2], line_of(SOURCE, "chain"))
    computing = [sum(row["seconds"] for row in job.report["critical_path"] if (row["rank"], row["activity"]) == (rank, "compute"))
                 for rank in range(3)]
    assert computing == pytest.approx([0.24 * trace] * 3, rel=0.25)


@pytest.mark.parametrize("trace", [0, 1])
def test_a_receiver_that_makes_no_progress(openmpi, trace):
    finding = finding_of(run(openmpi, 2, "no_progress", "collective", TAU_TRACE=trace), "late_receiver")
    assert (finding["late_rank"], finding["line"]) == (1, line_of(SOURCE, "no_progress"))


def test_a_rank_that_writes(mpi):
    finding = finding_of(run(mpi, 2, "file_io", "collective"), "file_io")
    assert (finding["late_rank"], finding["line"]) == (1, line_of(SOURCE, "file_io")) and "snapshot.bin" in finding["text"]


def test_a_busy_neighbour(openmpi):
    program = [openmpi.build(SOURCE, "-fopenmp"), "computes", "collective"]
    with subprocess.Popen(["taskset", "-c", str(CPUS[1]), "timeout", "60", "sh", "-c", "while :; do :; done"]) as neighbour:
        try:
            job = openmpi.launch([*openmpi.launcher(1), "taskset", "-c", CPUS[0], *program,
                                  ":", "-n", 1, "taskset", "-c", CPUS[1], *program])
        finally:
            neighbour.terminate()
    finding = finding_of(job, "cpu_contention")
    assert 1 in finding["ranks"] and finding["hosts"] == [os.uname().nodename]


def test_a_slow_host(openmpi):
    if run_command(["unshare", "--uts", "true"]).returncode != 0:
        pytest.skip("ranks cannot get host names of their own here")
    # Rank 1 is the late one, and its /proc/cpuinfo shows a lower clock rate.
    words = []
    for host, clock in ("fast", 3000), ("slow", 1500):
        script = (f"hostname {host} && echo 'cpu MHz : {clock}' > {host}.txt && mount --bind {host}.txt /proc/cpuinfo && "
                  f"exec {openmpi.build(SOURCE, '-fopenmp')} imbalance collective")
        words += ["-n", 1, "unshare", "--uts", "--mount", "sh", "-c", script, ":"]
    finding = finding_of(openmpi.launch([*openmpi.launcher(1)[:-2], *words[:-1]]), "slow_host")
    assert (finding["hosts"], finding["late_rank"]) == (["slow"], 1)
    assert finding["gain_seconds"] == pytest.approx(WAITING, rel=0.2)


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_a_serial_part(openmpi, policy):
    job = Kernel(denies=False).sample(openmpi.build(SOURCE, "-fopenmp"), "idle_threads", "collective", OMP_WAIT_POLICY=policy).job
    assert finding_of(job, "idle_threads")["line"] == line_of(SOURCE, "idle_threads")


def test_a_leak(openmpi):
    finding = run(openmpi, 2, "leak", "collective").report["findings"][-1]
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("memory_growth", [1], 0) and "limit" in finding["text"]


def test_behind_a_fortran_routine(mpi):
    finding = finding_of(mpi.run(2, "uneven.F90"), "imbalance")
    assert (finding["late_rank"], finding["line"]) == (1, line_of("uneven.F90", "late")) and "global_sum" in finding["path"]


def test_from_python(openmpi):
    finding = finding_of(openmpi.launch([*openmpi.launcher(2), "/usr/bin/python3", PROGRAMS / "uneven.py"]), "imbalance")
    assert (finding["late_rank"], finding["caller"], finding["line"]) == (1, "solve", line_of("uneven.py", "late"))
