"""What a job was given and what it runs on, and things around a job that once made its figures wrong."""
import json
import shutil
import signal
import time
from pathlib import Path

import pytest

from jobs import BUILD, COMMAND, RUNTIME, Report, line_of, output_of
from live_jobs import LiveJob, eventually
from observing import Kernel

SOURCE = "every_second.c"
pytestmark = pytest.mark.needs_quiet_cpus


@pytest.mark.parametrize("variables, allocation", [
    ({"SLURM_JOB_NUM_NODES": 3, "SLURM_JOB_CPUS_PER_NODE": "72(x2),36", "SLURM_MEM_PER_CPU": 2048, "SLURM_GPUS": "a100:2,v100:1",
      "SLURM_JOB_START_TIME": 1700000000, "SLURM_JOB_END_TIME": 1700003600, "SLURM_JOB_ACCOUNT": "physics"},
     {"cpus": 180, "memory_bytes": 360 << 30, "gpus": 3, "seconds": 3600, "account": "physics"}),
    ({"PBS_NP": 48, "PBS_WALLTIME": 600, "PBS_ACCOUNT": "a1"}, {"cpus": 48, "gpus": None, "seconds": 600, "account": "a1"}),
    ({"LSB_DJOB_NUMPROC": 8, "SLURM_GPUS": "many"}, {"cpus": 8, "gpus": None, "seconds": None, "account": None})])
def test_the_allocation_is_what_the_batch_system_says(variables, allocation):
    run = Kernel(denies=False).run(SOURCE, "many_collectives", **variables)
    assert run.report["allocation"].items() >= allocation.items()
    assert "NUMA node" in run.report["metadata"]["shared"]["CPU Topology"]


def test_diff_shows_the_transport_and_the_variable_behind_it(openmpi):
    jobs = [openmpi.run(2, SOURCE, "exchange", OMPI_MCA_btl=btl, UCX_API_TOKEN="hunter2") for btl in ("self,vader", "self,tcp")]
    assert [job.report["metadata"]["shared"]["MPI Transport"] for job in jobs] == ["shared memory", "TCP"]
    assert jobs[1].report["ranks"][0]["tcp_bytes_sent"] == pytest.approx(50 << 16, rel=0.05)
    assert "hunter2" not in json.dumps(jobs[0].report.json)
    difference = output_of(COMMAND, "diff", jobs[0].run, jobs[1].run)
    assert "MPI Transport: shared memory -> TCP" in difference and "OMPI_MCA_btl: self,vader -> self,tcp" in difference
    assert "wall time" in difference and "orte" not in difference


def test_a_numerical_library_is_named_by_the_file_that_its_link_leads_to(openmpi):
    real = Path(shutil.copy(openmpi.library("burn.c", "libburn.so"), "libopenblasp-r0.3.so")).resolve()
    Path("libblas.so.3").symlink_to(real)
    program = openmpi.build(SOURCE, "-Wl,--no-as-needed", Path.cwd() / "libblas.so.3")
    assert Kernel(denies=False).run(program, "many_collectives").report["metadata"]["shared"]["Library libopenblasp"] == str(real)


def test_a_thread_that_listens_is_no_loss(kernel):
    report = kernel.run(SOURCE, "listener").report
    assert report.row(0, "MPI_Recv")["seconds"] > 0.5 and report["ranks"][0]["mpi_seconds"] < 0.05
    assert report["efficiency"]["parallel"] > 0.9 and report["ranks"][0]["compute_threads"] == 1
    assert {finding["kind"] for finding in report["findings"]} <= {"cpu_contention", "shared_cores"}


def test_a_helper_that_starts_slowly_is_no_sleep_of_the_program():
    """Under a seccomp filter, the thread that watches a rank first waits for the helper."""
    libraries = Path(shutil.copytree(BUILD / "lib", "lib", symlinks=True)).resolve()
    helper = libraries / "taushim" / "taushim-helper"
    helper.rename(helper.with_name("real"))
    helper.write_text(f'#!/bin/sh\n/bin/sleep 0.3\nexec "{helper.with_name("real")}" "$@"\n')
    helper.chmod(0o755)
    report = Kernel(denies=True).run(SOURCE, "listener", shim=(libraries / "libtaushim.so",)).report
    assert report["budget"]["blocked"] < 0.1 and report["budget"]["compute"] > 0.5


def test_asking_openmp_a_question_is_work(openmpi):
    program = openmpi.build("kinds_of_code.c", "-O2", "-fopenmp")
    run = Kernel(denies=False).sample(program, "asks_who_it_is", OMP_WAIT_POLICY="passive")
    assert run.sampled("omp_get_thread_num") > 0.05 and "spin idle" not in output_of(COMMAND, "report", run.job.run)


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer makes each round of the loop slow")
@pytest.mark.parametrize("settings", [{}, {"TAU_TRACE": 1}, {"TAUSHIM_TIMING": "exact"}], ids=["default", "trace", "exact"])
def test_a_loop_of_tests_is_a_wait_unless_it_works_in_between(settings):
    waits, works = (Kernel(denies=False).run(SOURCE, scenario, OMPI_MCA_mpi_yield_when_idle=0, **settings).rank
                    for scenario in ("loop_of_tests", "tests_between_work"))
    assert waits["mpi_seconds"] > 0.8 * (waits["seconds"] - waits["cpu_wait_seconds"])
    assert works["mpi_seconds"] < 0.15 * works["seconds"]


def test_a_job_that_was_stopped_and_continued_leaves_that_time_out(openmpi):
    with LiveJob(openmpi, 2, SOURCE, "plain") as job:
        eventually(lambda: Path("ready0").exists() and Path("ready1").exists())
        began = time.monotonic()
        job.signal(signal.SIGSTOP)
        time.sleep(2)
        job.signal(signal.SIGCONT)
        assert job.wait() == 0
        lasted = time.monotonic() - began
    report = Report(job.run)
    assert any("suspended" in note for note in report["notes"]) and 0.9 < report["seconds"] < lasted - 1.6
    assert all(rank["blocked_seconds"] < 0.3 for rank in report["ranks"])
    [site] = report.sites(0, "MPI_Barrier")
    assert site["line"] == line_of(SOURCE, "plain") and site["seconds"] == pytest.approx(report["seconds"], rel=0.15)


@pytest.mark.skipif(not shutil.which("faketime") or bool(RUNTIME), reason="needs faketime, and no sanitizer")
def test_a_faked_date_changes_nothing(openmpi):
    kernel = Kernel(denies=False)
    run = kernel.run(Path(shutil.which("faketime")), "2020-02-02", openmpi.build(SOURCE), "plain")
    assert len(run.report["intervals"]) > 3 and 1 <= run.report["seconds"] < run.report["wall_seconds"] < 30
    assert not kernel.samples or run.sampled("plain") == pytest.approx(1, rel=0.15)


def test_names_survive_a_program_that_is_rebuilt_while_it_runs(openmpi):
    shutil.copy(openmpi.build(SOURCE), "program"), shutil.copy(openmpi.build(SOURCE, "-O0"), "rebuilt")
    report = Kernel(denies=False).run(Path.cwd() / "program", "replaced", "rebuilt", "program").report
    assert [(row["caller"], row["line"]) for row in report.sites(0, "MPI_Barrier")] == [("meet", line_of(SOURCE, "meet"))]


def test_a_note_says_why_a_rebuilt_library_has_no_names(openmpi):
    for name, flags in ("libjob.so", "-O1"), ("rebuilt", "-O0"):
        shutil.copy(openmpi.library(SOURCE, "libjob.so", flags), name)
    output_of("cc", "-o", "program", Path.cwd() / "libjob.so")
    report = Kernel(denies=False).run(Path.cwd() / "program", "replaced", "rebuilt", "libjob.so").report
    assert any("libjob.so has no names" in note and "rebuilt" in note for note in report["notes"])


def test_names_survive_the_end_of_the_first_thread():
    report = Kernel(denies=False).run(SOURCE, "first_thread_ends").report
    assert [row["caller"] for row in report.sites(0, "MPI_Barrier")] == ["meet"] and report["program"] == "every_second"
