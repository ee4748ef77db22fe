"""The TAUg API. The program checks each value against its own clock."""
import re

import pytest

from jobs import BUILD, RUNTIME, SHIM, preload
from tau_files import Profile


def run(mpi, ranks, scenario, **options):
    return mpi.run(ranks, mpi.instrumented("global_views.c"), scenario, **options)


def test_three_patterns_against_planted_times(mpi):
    job = run(mpi, 3, "patterns")
    row = Profile(job.run / "profile.1.0.0").timers["TAU_GET_GLOBAL_DATA()"]
    assert (row.calls, row.group, job.notices) == (9, "TAU_GLOBAL_VIEW", [])
    assert job.report.matrix == {} and job.report.counts(0) == {}


@pytest.mark.parametrize("ranks", [1, 8, 11, 32])
def test_any_number_of_ranks(openmpi, ranks):
    assert run(openmpi, ranks, "patterns").notices == []


@pytest.mark.parametrize("ranks", [1, 8, 11])
def test_any_number_of_mpich_ranks(mpich, ranks):
    assert run(mpich, ranks, "patterns").notices == []


@pytest.mark.skipif(bool(RUNTIME), reason="under a sanitizer, so many exchanges take minutes")
def test_a_hundred_views_by_a_hundred_communicators(openmpi):
    job = run(openmpi, 2, "hundred_by_hundred")
    assert Profile(job.run / "profile.0.0.0").timers["TAU_GET_GLOBAL_DATA()"].calls == 10000


def test_running_absent_and_mpi_timers(mpi):
    assert run(mpi, 2, "which_timer").notices == []


def test_each_mistake_gets_one_message(mpi):
    causes = ["view 9 is not registered", "communicator 0 is not registered", "pattern 3", "sink 2 is not a member",
              "member 7 is not", "rank 1 is twice", "members, not -1", "needs a timer's name"]
    notices = run(mpi, 2, "mistakes").notices
    assert [sum(cause in line for line in notices) for cause in causes] == [1] * len(notices)


def test_without_the_shim_on_some_or_all_ranks(openmpi):
    assert run(openmpi, 1, "unserved", shim=()).stdout == "status 1 size 0\n"
    program = [openmpi.instrumented("global_views.c"), "unserved"]
    job = openmpi.launch([*openmpi.launcher(1), "env", f"LD_PRELOAD={preload(SHIM)}", *program, ":", "-n", 1, *program],
                         shim=())
    assert sorted(job.stdout.splitlines()) == ["status 1 size 0", "status 3 size 0"]
    assert "cannot share views" in job.stderr


def test_the_latest_periodic_round(mpi):
    job = run(mpi, 3, "latest_round", TAUSHIM_VIEWS="mpi, rhs", TAUSHIM_VIEW_PERIOD="20ms", TAUSHIM_VIEW_PATTERN="All-To-All")
    assert job.notices == []


@pytest.mark.parametrize("ranks", [1, 3, 11])
def test_fortran_forms_and_the_original_entries(openmpi, ranks):
    job = openmpi.run(ranks, openmpi.instrumented("timers.F90"))
    profile = Profile(job.run / "profile.0.0.0")
    assert profile.timers["long name"].group == "SOLVER" and profile.timers["rhs" + " " * 13].calls == 1
    assert profile.events["energy"].mean == 2.5 and profile.metadata["scheme"] == "upwind"
    assert job.notices == ["taushim: TAUg: an array is too short for the result"]


def test_fortran_forms_on_mpich(mpich):
    assert mpich.run(3, mpich.instrumented("timers.F90")).report["complete"]


def test_the_example_gives_the_cheap_end_more_cells(openmpi):
    """Cost grows with the square of a cell's number, so rank 0 should have 79% of them."""
    job = openmpi.run(2, BUILD / "programs" / "openmpi" / "rebalance")
    cells = [int(count) for count in re.findall(r"ms a step, rank 0 has (\d+) cells", job.stdout)]
    assert cells[0] == 2000 and 2400 < cells[-1] < 3800
