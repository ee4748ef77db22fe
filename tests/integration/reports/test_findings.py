"""Real jobs with a planted fault, which must be the first finding. The unit tests check the exact arithmetic."""
import csv
import os

import pytest

from jobs import COMMAND, RUNTIME, Report, line_of, output_of

SOURCE = "faults.c"
CPUS = sorted(os.sched_getaffinity(0))
# The program's clock also sees the cost of measuring, which is large in a build with sanitizers.
SHORT_CALLS = 0.6 if RUNTIME else 0.2
pytestmark = [pytest.mark.skipif(len(CPUS) < 2, reason="with one CPU, the first finding is always that ranks share it"),
              pytest.mark.needs_quiet_cpus]


def first_finding(job, kind, site, ranks, tolerance=0.1, times=1):
    """Checks the first finding against the loss that the program measured by its own clock."""
    # Other tests may cause `cpu_contention`.
    finding = next(each for each in job.report["findings"] if each["kind"] != "cpu_contention")
    assert (finding["kind"], finding["line"], finding["ranks"]) == (kind, line_of(SOURCE, site), ranks), finding
    assert finding["file"].endswith(SOURCE) and f"{SOURCE}:{finding['line']}" in finding["text"]
    assert finding["seconds"] == pytest.approx(times * float(job.stdout), rel=tolerance)
    return finding


def between(first, second):
    return f"between {SOURCE}:{line_of(SOURCE, first)} and {SOURCE}:{line_of(SOURCE, second)}"


def test_imbalance(mpi):
    job = mpi.run(2, SOURCE, "imbalance", TAU_TRACE=1)
    finding = first_finding(job, "imbalance", "allreduce", [0])
    assert finding["late_rank"] == 1 and not finding["estimated"]
    assert "times as long " + between("before work", "allreduce") in finding["text"]
    assert finding["text"] in output_of(COMMAND, "report", job.run)


def test_imbalance_without_a_trace(openmpi):
    job = openmpi.run(2, SOURCE, "imbalance")
    finding = first_finding(job, "imbalance", "allreduce", [0])
    assert finding["late_rank"] == 1 and finding["estimated"]
    assert [(row["kind"], row["estimated"]) for row in job.report["waits"]] == [("imbalance", 1)]


@pytest.mark.parametrize("kind, waiting, late", [("late_sender", "wait", "send"), ("late_receiver", "ssend", "recv")])
def test_a_late_peer(openmpi, kind, waiting, late):
    # Rank 1 afterwards waits as long for rank 0. That has the same cause, so the finding has twice the printed loss.
    finding = first_finding(openmpi.run(2, SOURCE, kind, TAU_TRACE=1), kind, waiting, [0], times=2)
    assert finding["late_rank"] == 1 and between("before work", late) in finding["text"]


def test_the_waits_table_has_each_kind_of_collective(openmpi):
    job = openmpi.run(3, SOURCE, "collectives", TAU_TRACE=1)
    entered = {int(rank): dict(zip(["reduce", "bcast", "ibarrier"], map(float, times)))
               for rank, *times in map(str.split, job.stdout.splitlines())}
    rows = list(csv.DictReader(output_of(COMMAND, "report", job.run, "--format", "csv", "--table", "waits").splitlines()))
    assert list(rows[0])[:7] == "kind rank function file line late_rank seconds".split()
    found = {(row["kind"], int(row["rank"]), int(row["line"])): float(row["seconds"]) for row in rows
             if row["late_rank"] == "2" and float(row["seconds"]) > 0.08 and row["kind"] != "late_receiver"}
    expected = [("early_reduce", 0, "reduce"), ("late_broadcast", 0, "bcast"), ("late_broadcast", 1, "bcast"),
                ("all_to_all", 0, "ibarrier"), ("all_to_all", 1, "ibarrier")]
    assert found == pytest.approx({(kind, rank, line_of(SOURCE, site)): entered[2][site] - entered[rank][site]
                                   for kind, rank, site in expected}, rel=0.05)


def test_tiny_messages(openmpi):
    finding = first_finding(openmpi.run(1, SOURCE, "tiny_messages"), "tiny_messages", "flood", [0], SHORT_CALLS)
    assert "messages of 256 B" in finding["text"] and "100,000 calls" in finding["evidence"]


def test_polling_for_a_busier_rank(openmpi):
    finding = first_finding(openmpi.run(2, SOURCE, "polling", TAU_TRACE=1), "imbalance", "poll", [0], SHORT_CALLS)
    assert finding["late_rank"] == 1


@pytest.mark.distorted_by_sanitizer
def test_slow_io(mpich):
    assert "pieces of 64.0 KiB" in first_finding(mpich.run(1, SOURCE, "slow_io"), "slow_io", "write", [0])["evidence"]


@pytest.mark.distorted_by_sanitizer
def test_ranks_that_share_a_core(openmpi):
    job = openmpi.launch(["taskset", "-c", CPUS[0], *openmpi.launcher(2), openmpi.build(SOURCE), "shared_core"])
    report = job.report
    finding = report["findings"][0]
    assert (finding["kind"], finding["ranks"]) == ("shared_cores", [0, 1]) and f"only CPU {CPUS[0]}" in finding["evidence"]
    # Each rank needs 0.3 s of the core, so the first to finish has lost nearly that and the second all of it.
    assert 0.45 < finding["seconds"] <= 2 * report["seconds"] - 0.55


@pytest.mark.parametrize("trace", [0, 1])
def test_a_balanced_program_is_told_so(openmpi, trace):
    report = openmpi.run(2, SOURCE, "balanced", TAU_TRACE=trace).report
    assert report["findings"] == [] and "healthy" in report["verdict"]


def test_a_job_that_fails_after_it_has_finalized_is_not_healthy(openmpi):
    report = openmpi.run(2, SOURCE, "fails_at_the_end", status=3).report
    assert "rank 1 exited with status 3" in report["ending"]["text"] and "healthy" not in report["verdict"]


def test_a_trace_that_cannot_be_used_gives_way_to_the_estimate(openmpi):
    run = openmpi.run(1, SOURCE, "tiny_messages", TAU_TRACE=1, TAUSHIM_TRACE_LIMIT="64K").run
    assert any("estimated from the profile, since the trace covers only" in note for note in Report(run)["notes"])
