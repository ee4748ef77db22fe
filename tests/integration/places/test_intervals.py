"""The intervals into which a run without a trace is divided. The unit tests check the merging and the exact arithmetic."""
import csv

import pytest

from jobs import COMMAND, SOURCE, Report, output_of

pytestmark = pytest.mark.needs_quiet_cpus


def intervals_of(run, rank):
    rows = csv.DictReader(output_of(COMMAND, "report", run, "--format", "csv", "--table", "intervals").splitlines())
    return [{name: float(value) for name, value in row.items() if value} for row in rows if row["rank"] == str(rank)]


@pytest.mark.parametrize("live", ["mapped", "snapshot"])
def test_waiting_shows_in_the_part_of_the_run_that_has_it(openmpi, live):
    job = openmpi.run(2, "faults.c", "late_in_second_half", TAUSHIM_LIVE=live)
    rows, whole = intervals_of(job.run, 0), job.report["ranks"][0]
    assert [row["start"] for row in rows] == [0, *(row["end"] for row in rows[:-1])] and len(rows) >= 3
    # The last moments of MPI_Init lie on the time axis but are no part of the run.
    assert -1e-6 < rows[-1]["end"] - whole["seconds"] < 0.05
    assert sum(row["mpi_seconds"] for row in rows) == pytest.approx(whole["mpi_seconds"], abs=1e-6)
    began = float(job.stdout)
    for row in rows:
        waited = max(0, row["end"] - max(row["start"], began))
        outside = sum(row[f"{part}_seconds"] for part in ("compute", "io", "cpu_wait", "blocked"))
        assert (row["mpi_seconds"], outside) == pytest.approx((waited, row["end"] - row["start"] - waited), abs=0.05)


def test_a_run_that_has_none_is_one_interval():
    run = SOURCE / "tests" / "fixtures" / "format-1"
    [row], whole = intervals_of(run, 1), Report(run)["ranks"][1]
    assert (row["start"], row["end"], row["mpi_seconds"]) == (0, whole["seconds"], whole["mpi_seconds"])
