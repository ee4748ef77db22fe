"""`report --from --until --rank`."""

import json

import pytest
from jobs import BUILD, COMMAND, SOURCE, Report, line_of, output_of, run_command

pytestmark = pytest.mark.needs_quiet_cpus


def part_of(run, *flags):
    return json.loads(output_of(COMMAND, "report", run, "--format", "json", *flags))


def seconds_in(report, function):
    return sum(row["seconds"] for row in report["calls"] if row["function"] == function)


def test_each_phase_of_a_real_job_has_its_own_findings(openmpi):
    run = openmpi.run(2, openmpi.instrumented("phases.c")).run
    setup, solver = part_of(run, "--until", "0.7s"), part_of(run, "--from", "1.3s")
    assert "imbalance" not in [finding["kind"] for finding in setup["findings"]] and seconds_in(setup, "MPI_Allreduce") == 0
    finding = solver["findings"][0]
    assert (finding["kind"], finding["late_rank"], finding["line"]) == ("imbalance", 1, line_of("phases.c", "solver"))
    assert seconds_in(solver, "MPI_Allreduce") == pytest.approx(0.8 * solver["seconds"], rel=0.2)
    assert any("rounded to the run's intervals" in note for note in solver["notes"])


def test_parts_add_up_to_the_whole():
    output_of(BUILD / "bench" / "scale" / "synthesize", "run", "--ranks=48", "--sites=12", "--everything")
    whole, early, late = Report("run"), part_of("run", "--until", "30s"), part_of("run", "--from", "0.5m")
    assert (early["seconds"], late["seconds"]) == pytest.approx((30, 90))
    assert not any("rounded" in note for note in early["notes"])
    for function in {row["function"] for row in whole["calls"]}:
        assert seconds_in(early, function) + seconds_in(late, function) == pytest.approx(seconds_in(whole, function), rel=1e-3)
    # The slow host is as quick as the others in the first quarter.
    assert "slow_host" not in [finding["kind"] for finding in early["findings"]]
    assert late["findings"][0]["kind"] == "slow_host"

    some = part_of("run", "--rank", "0-3,40")
    assert [row["rank"] for row in some["ranks"]] == [0, 1, 2, 3, 40] and some["complete"]
    assert some["calls"] == [row for row in whole["calls"] if row["rank"] in (0, 1, 2, 3, 40)]


@pytest.mark.parametrize("flags, status, reason", [
    (("--from", "3m"), 1, "past the end of the run"),
    (("--from", "9s", "--until", "2s"), 2, "must lie after --from"),
    (("--rank", "99"), 1, "names no rank"),
    (("--from", "soon"), 2, "soon"),
])
def test_an_empty_part_is_refused(flags, status, reason):
    output_of(BUILD / "bench" / "scale" / "synthesize", "run", "--ranks=4", "--sites=5", "--everything")
    done = run_command([COMMAND, "report", "run", *flags])
    assert done.returncode == status and reason in done.stderr


def test_a_run_without_intervals_cannot_be_cut():
    done = run_command([COMMAND, "report", SOURCE / "tests" / "fixtures" / "format-1", "--from", "1ms"])
    assert done.returncode == 1 and "has no intervals" in done.stderr
