import pytest

from jobs import COMMAND, output_of
from tau_files import Profile, Trace, merged_profile


def run(mpi, ranks, scenario, **options):
    return mpi.run(ranks, mpi.instrumented("timers.c"), scenario, **options)


@pytest.mark.needs_quiet_cpus
def test_timers_nest_with_mpi_calls(mpi):
    job = run(mpi, 2, "nested", TAU_CALLPATH=1, TAU_CALLPATH_DEPTH=3, TAU_TRACE=1)
    profile = Profile(job.run / "profile.0.0.0")
    timers, step = profile.timers, "step void (void)"
    assert (timers[step][:2], timers[step].group, timers["recursive"].calls) == ((3, 6), "TAU_IO", 4)
    assert timers[f"main => {step} => MPI_Barrier()  "].calls == 6 and "unseen" not in timers
    assert timers["recursive"].inclusive == pytest.approx(timers["recursive"].exclusive)
    flat = [row.exclusive for name, row in timers.items() if "=>" not in name]
    assert sum(flat) == pytest.approx(timers[".TAU application"].inclusive, abs=1)
    assert profile.events["queue"] == (3, 4.5, 1.5, 3, 31.5)
    assert profile.events["residual"] == profile.events[f"residual : main => {step}"] == (3, -0.5, -0.5, -0.5, 0.75)
    assert profile.metadata["solver"] == '<last> & "best"' and job.notices == []

    trace = Trace(job.run, 1)
    assert (trace.calls[step], trace.calls["recursive"], trace.calls["before init"]) == (3, 4, 1)
    report = job.report
    assert report.counts(0) == dict(MPI_Barrier=6)
    assert report["ranks"][0]["mpi_seconds"] == pytest.approx(report.row(0, "MPI_Barrier")["seconds"], abs=1e-6)
    assert step in output_of(COMMAND, "report") and "queue" in output_of(COMMAND, "report", "--table", "events")


def test_dumps_and_snapshots(openmpi):
    job = run(openmpi, 2, "nested")
    for name in ("dump.1.0.0", "all.1.0.0"):
        timers = Profile(job.run / name).timers
        assert timers["main"].calls == 1 and "MPI_Finalize()  " not in timers
    snapshots = merged_profile(job.run / "snapshot.1.0.0")
    assert [each.findtext("name") for each in snapshots.iter("profile")] == ["one", "two"]
    assert [event.findtext("name") for event in list(snapshots.iter("definitions"))[1]] == ["later"]


def test_without_the_shim_nothing_happens(openmpi):
    job = run(openmpi, 1, "mismatched", shim=())
    assert (job.runs, job.stderr) == ([], "")


def test_a_mismatched_stop_warns_once(mpi):
    job = run(mpi, 2, "mismatched", TAU_TRACE=1)
    assert job.notices == ['taushim: mismatched timers: "outer" is stopped while "inner" runs inside it, so both end']
    calls = Trace(job.run, 0).calls
    assert (calls["outer"], calls["inner"], calls["after"], calls["never"]) == (2, 2, 1, 0)


def test_threads_count_and_a_forked_child_does_not(openmpi):
    job = run(openmpi, 1, "threads_and_a_child")
    assert [Profile(path).timers["work"].calls for path in job.run.glob("profile.*")] == [1000] * 4


def test_an_early_merge_runs_once_and_loses_nothing(mpi):
    job = run(mpi, 2, "early_merge")
    kept = Profile(job.run / "profile.1.0.0").metadata
    assert "same" not in kept and kept["late"] == "everywhere"
    assert "TAU MetaData Merge Time" in Profile(job.run / "profile.0.0.0").metadata
    for rank in (0, 1):
        pairs = set(output_of(COMMAND, "metadata", "--rank", rank).splitlines())
        assert {"same: everywhere", f"changed on {rank}: new", f"changed on {1 - rank}: old"} <= pairs


def test_perfstubs(mpi):
    profile = Profile(run(mpi, 1, "perfstubs").run / "profile.0.0.0")
    assert profile.timers["solve [{a.c} {7}]"][:2] == (1, 3) and profile.timers["write"].group == "TAU_PERFSTUBS"
    assert profile.timers["sweep[0]"][:2] == profile.timers["sweep[1]"][:2] == (1, 1)


def test_scoped_timers_and_the_class(openmpi):
    job = openmpi.run(1, openmpi.instrumented("scoped_timers.cpp"), TAU_CALLPATH=1)
    timers = Profile(job.run / "profile.0.0.0").timers
    assert timers["fail"].group == "MPI" and timers["main int () => MPI_Barrier()  "].calls == 1
    assert job.report.counts(0) == dict(MPI_Barrier=1)
