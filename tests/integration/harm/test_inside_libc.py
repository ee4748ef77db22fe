"""The program's calls to libc behave as without taushim, even in handlers and under locks, and all their bytes are counted."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from jobs import BASE_ENVIRONMENT, OPEN_MPI, RUNTIME, SHIM, line_of, preload
from observing import Kernel

MIB = 1 << 20
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}
pytestmark = pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer has its own stand-ins for libc")


@pytest.fixture
def run(openmpi):
    def one_rank(*arguments, program="hosts.c", flags=(), **options):
        return openmpi.launch(["timeout", "-s", "KILL", 30, openmpi.build(program, *flags), *arguments], **ALONE | options)
    return one_rank


def files_of(job):
    here = f"{Path.cwd()}/"
    return {row["path"].removeprefix(here): (row["bytes_read"], row["bytes_written"]) for row in job.report["files"]
            if row["path"] != "(calls on names)"}


def totals_of(job):
    rank = job.report["ranks"][0]
    assert tuple(map(sum, zip((0, 0), *files_of(job).values()))) == (rank["io_bytes_read"], rank["io_bytes_written"])
    return rank["io_bytes_read"], rank["io_bytes_written"]


@pytest.mark.parametrize("scenario", ["fork_handlers", "sigchld_log", "loader_log", "cancelled_read", "loader_error"])
def test_a_file_call_waits_for_nothing_of_ours(run, scenario):
    job = run(scenario)
    assert job.notices == [] and job.report["complete"]


def test_a_file_call_makes_no_system_call_of_ours(run):
    assert totals_of(run("sandboxed_file_calls")) == (30_000, 30_000)


@pytest.mark.parametrize("count", [200, 3000])
def test_many_open_files(run, count):
    job = run("many_open", count)
    assert totals_of(job) == (0, 10_000 * count) and len(files_of(job)) <= 128
    assert all(written <= 10_000 for name, (_, written) in files_of(job).items() if name != "(other files)")


def test_many_fortran_units(run):
    job = run(program="units.F90")
    assert totals_of(job)[1] == 200_000 and list(files_of(job).values()).count((0, 1000)) == 127


def test_a_child_without_fork_handlers_leaves_the_run_whole(run):
    assert run("raw_fork").report.counts(0) == {"MPI_Barrier": 100, "MPI_Allreduce": 100, "MPI_Bcast": 100}


@pytest.mark.parametrize("hang_after", ["off", "60s"])
def test_our_threads_hold_no_standard_error(run, hang_after):
    assert run("tee_stderr", TAUSHIM_HANG_AFTER=hang_after).stdout == "logger ended 0\n"


def test_a_file_that_has_become_descriptor_2_gets_nothing_of_ours(run):
    job = run("closed_stderr")
    assert Path("result.dat").read_text() == "42\n" and (job.run / "summary.txt").exists()


def test_a_standard_error_that_nobody_reads_holds_nothing_up(openmpi):
    environment = BASE_ENVIRONMENT | openmpi.environment | ALONE | {"LD_PRELOAD": preload(SHIM)}
    reader, writer = os.pipe()
    try:
        done = subprocess.run([openmpi.build("hosts.c"), "full_stderr"], env=environment, stderr=writer, timeout=30)
    finally:
        os.close(reader)
        os.close(writer)
    assert done.returncode == 0


def test_our_threads_keep_no_copy_of_large_thread_local_data(run):
    bare, ours = (int(run("big_tls", flags=["-DBIG_TLS"], **options).stdout) << 10 for options in ({"shim": ()}, {}))
    assert bare > 200 * MIB and ours - bare < 5 * MIB


def test_no_thread_of_ours_outlives_a_program_that_never_starts_mpi(run):
    assert run("main_thread_leaves", flags=["-DBIG_TLS"]).runs == []


def test_a_subreaper_gets_no_child_of_ours(run):
    job = run("subreaper")
    assert job.stdout == "SIGCHLD 0\n" and (job.run / "summary.txt").exists()


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_valgrind_finds_no_error_of_ours(mpich):
    words = [*mpich.launcher(1), "valgrind", "-q", "--error-exitcode=7", mpich.build("hosts.c"), "nothing"]
    if mpich.launch(words, shim=(), status=None).status != 0:
        pytest.skip("valgrind finds errors in this MPI")
    job = mpich.launch(words)
    assert job.report["complete"] and "signal" not in job.stderr


@pytest.mark.parametrize("when", [0, 1], ids=["before_init", "after_init"])
@pytest.mark.parametrize("sampling", [{}, {"TAU_SAMPLING": 1}], ids=["default", "asked_for"])
def test_a_filter_that_kills_on_perf_event_open(run, when, sampling):
    job = run("deadly_filter", when, **sampling)
    assert job.stdout == "done\n" and job.report["complete"] and not list(Path.cwd().glob("core*"))
    if when == 0:
        assert bool(job.report["samples"]) == bool(sampling) != any("perf_event_open" in note for note in job.report["notes"])


def test_a_filter_of_another_call_costs_no_samples(run):
    assert bool(run("deadly_filter", 2).report["samples"]) == Kernel(denies=False).samples


@pytest.mark.parametrize("then", [0, 1], ids=["computes", "sleeps"])
@pytest.mark.needs_quiet_cpus
def test_a_call_that_is_jumped_out_of_ends_there(run, then):
    assert run("jump_out", then).report["ranks"][0]["io_seconds"] < 0.1


def test_bytes_never_go_to_the_wrong_file(run):
    files = files_of(run("reopen"))
    [temporary] = [name for name in files if name.startswith(("tmp", "(other"))]
    assert files == dict.fromkeys([*(f"step{step}.dat" for step in range(5)), "below/step0.dat", temporary], (0, MIB))


def test_threads_that_share_a_stream(run):
    assert files_of(run("shared_stream")) == {"shared.log": (0, Path("shared.log").stat().st_size)}


def test_every_way_to_a_file_counts(run):
    job = run("every_way")
    assert totals_of(job) == (4_000_000, 11_000_000)
    streams = ["fprintf", "putc", "fseeko64", "rewind", "fflush_null", "fwprintf", "write"]
    assert [files_of(job)[name][1] for name in streams] == [1_000_000] * len(streams)


def test_sockets_pipes_and_devices_are_no_files(run):
    assert totals_of(run("sockets_and_pipes")) == (0, 0)


@pytest.mark.needs_quiet_cpus
def test_waiting_on_a_brief_pipe_is_no_file_io(run):
    assert run("brief_pipes").report["ranks"][0]["io_seconds"] < 0.05


def test_a_descriptors_name_is_checked(run):
    job = run("mistaken_names")
    # The two names that were opened may have rows, but never the bytes.
    written = [name for name, moved in files_of(job).items() if moved != (0, 0)]
    assert totals_of(job) == (0, 10 * MIB) and all(name.startswith(("tmp", "(other")) for name in written)


def test_nonblocking_mpi_io_is_mpis(run):
    job = run("nonblocking_mpi_io")
    assert job.report.moved(0, "MPI_File_iwrite_at")[1] == 20 * MIB and totals_of(job)[1] < MIB


def test_what_mpi_sends_through_sockets_is_no_file(openmpi):
    job = openmpi.run(2, "awkward.c", "bit_of_everything", OMPI_MCA_btl="self,tcp")
    assert all(rank["io_bytes_read"] + rank["io_bytes_written"] < 200 for rank in job.report["ranks"])


def test_a_copy_in_python(openmpi):
    Path("original").write_bytes(bytes(50 * MIB))
    script = "import shutil; from mpi4py import MPI; shutil.copyfile('original', 'copy')"
    rank = openmpi.launch(["/usr/bin/python3", "-c", script], **ALONE).report["ranks"][0]
    assert (rank["io_bytes_read"] // MIB, rank["io_bytes_written"] // MIB) == (50, 50)


@pytest.mark.needs_quiet_cpus
def test_file_calls_in_python_have_their_line(openmpi):
    Path("job.py").write_text("import os\nfrom mpi4py import MPI\nfile = os.open('data', os.O_WRONLY | os.O_CREAT)\n"
                              "block, end = bytes(16 << 20), MPI.Wtime() + 1\n"
                              "while MPI.Wtime() < end:\n    os.pwrite(file, block, 0)\n")
    findings = openmpi.launch(["/usr/bin/python3", "job.py"], **ALONE).report["findings"]
    finding = next(each for each in findings if each["kind"] != "cpu_contention")  # Other tests may cause that.
    assert (finding["kind"], Path(finding["file"]).name, finding["line"]) == ("file_io", "job.py", 6)


@pytest.mark.parametrize("past_libc", [0, 1], ids=["stream", "system_call"])
@pytest.mark.needs_quiet_cpus
def test_a_rank_that_reads_is_not_said_to_compute(past_libc):
    report = OPEN_MPI.run(2, "hosts.c", "one_rank_reads", past_libc).report
    [finding] = [finding for finding in report["findings"] if finding["kind"] == "file_io"]
    assert report["ranks"][0]["io_seconds"] > 2 * sum(row["compute_seconds"] for row in report["intervals"] if row["rank"] == 0)
    assert past_libc or (finding["file"].endswith("hosts.c") and abs(finding["line"] - line_of("hosts.c", "seek")) <= 1)
