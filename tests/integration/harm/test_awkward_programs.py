"""Valid programs that leave taushim little stack, memory or privilege, and the limits that the manual states."""
import json
import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from jobs import BUILD, COMMAND, RUNTIME, SHIM, SOURCE, Report, line_of, output_of, run_command
from tau_files import Trace

KIB, MIB = 1 << 10, 1 << 20
plain_build = pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer changes what a process needs")
EVERYTHING = {"TAU_TRACE": 1, "TAU_MAX_RECORDS": 64, "TAU_CALLSITE": 1, "TAU_CALLPATH": 1, "TAUSHIM_VIEW_PERIOD": "10ms",
              "TAUSHIM_LIVE": "snapshot", "TAU_PROFILE_FORMAT": "merged"}


def promised(words):
    """Checks that docs/promises-and-costs.md still states the figure that a test is about to check."""
    assert words in (SOURCE / "docs" / "promises-and-costs.md").read_text()


def test_hundreds_of_threads_are_traced(mpi):
    job = mpi.run(1, "awkward.c", "live_threads", 600, TAU_TRACE=1, TAU_PROFILE=0)
    assert job.stdout == "done\n" and job.report.counts(0) == {"MPI_Send": 600}
    assert len(list(job.run.glob("tautrace.*"))) == 601 and not any("trace" in note for note in job.report["notes"])


@plain_build
@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs a limit on the address space")
@pytest.mark.parametrize("threads", [2, 600])
def test_threads_that_get_little_or_no_journal(mpi, threads):
    words = ["prlimit", f"--as={64 << 30}", mpi.build("awkward.c"), "live_threads", threads]
    job = mpi.launch(words, TAU_TRACE=1, TAU_MAX_RECORDS=4_000_000, TAU_PROFILE=0)
    assert job.stdout == "done\n" and job.report.counts(0) == {"MPI_Send": threads} and job.report["dropped"] == 0
    assert ("some threads were not traced" in job.stderr) == (threads == 600)


@plain_build
def test_a_small_stack(mpi):
    job = mpi.run(1, "awkward.c", "small_stack")
    assert job.stdout == "done\n" and f"scenario.h:{line_of('scenario.h', 'barriers')}" in job.stderr


@plain_build
@pytest.mark.parametrize("settings", [{}, EVERYTHING], ids=["default", "everything"])
def test_stack(mpi, settings):
    promised("at most 16 KiB of the caller's stack")
    bare, measured = (map(int, mpi.run(1, "awkward.c", "stack_use", **options).stdout.split())
                      for options in ({"shim": ()}, settings))
    assert max(ours - theirs for ours, theirs in zip(measured, bare, strict=True)) <= 16 * KIB


def holdings(mpi, **options):
    return [json.loads(line) for line in mpi.run(1, "awkward.c", "holdings", **options).stdout.splitlines()]


@plain_build
@pytest.mark.parametrize("live", ["mapped", "snapshot"])
def test_descriptors_threads_signals_and_memory(mpi, live):
    for words in ("No descriptor stays open", "Two threads", "No signal handler", "under 5 MiB", "330 MiB of address space"):
        promised(words)
    bare, ours = holdings(mpi, shim=()), holdings(mpi, TAUSHIM_LIVE=live)
    running, ended = ({key: after[key] - before[key] for key in before} for before, after in zip(bare, ours, strict=True))
    assert (running["descriptors"], running["threads"], running["signals"]) == (0, 2, 0)
    assert (ended["descriptors"], ended["threads"], ended["signals"]) == (0, 0, 0)
    assert running["resident"] * KIB < 5 * MIB and running["mapped"] * KIB < 330 * MIB


@plain_build
def test_tau_sampling_takes_a_signal_only_where_the_kernel_refuses(kernel):
    promised("`SIGURG`")
    bare, ours = ([json.loads(line)["signals"] for line in kernel.run("awkward.c", "holdings", **options).job.stdout.splitlines()]
                  for options in ({"shim": ()}, {"TAU_SAMPLING": 1}))
    assert (ours[0] - bare[0], ours[1] - bare[1]) == (0 if kernel.samples else 1 << signal.SIGURG, 0)


@plain_build
def test_our_libraries_have_no_thread_local_storage_and_load_no_libdw():
    for library in (BUILD / "lib" / "taushim").glob("*.so"):
        headers = output_of("objdump", "-p", library)
        assert " TLS " not in headers and "libdw" not in headers, library


@plain_build
@pytest.mark.parametrize("scenario", ["exit_in_handler", "exit_inside_a_call"])
def test_exit_from_a_signal_handler(mpi, scenario):
    """The signal may come while malloc is locked. With one arena, that would block taushim's threads too if they used it."""
    promised("at most 2 s")
    for _ in range(6):
        job = mpi.launch(["timeout", "-s", "KILL", 20, mpi.build("awkward.c"), scenario], status=None, MALLOC_ARENA_MAX=1,
                         TAUSHIM_LIVE="snapshot", TAU_TRACE=1, TAU_MAX_RECORDS=64)
        assert job.status == 0, job.stderr
        assert not job.report["complete"]
        assert scenario == "exit_inside_a_call" or job.report.counts(0)["MPI_Barrier"] == 1


@pytest.mark.skipif(os.getuid() != 0, reason="only root can drop privileges")
def test_ranks_that_drop_their_privileges(mpi):
    job = mpi.run(2, "awkward.c", "drops_privileges", UCX_TLS="all")
    assert job.stdout == "done\n" and " 2000  " in job.stderr


@plain_build
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_built_with_a_sanitizer(openmpi, sanitizer):
    program = openmpi.build("processes.c", f"-fsanitize={sanitizer}")
    options = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "report_bugs=0", "status": None}
    if openmpi.run(2, program, "hello", shim=(), **options).status != 0:
        pytest.skip("the sanitizer does not work here")
    for job in openmpi.run(2, program, "hello", **options), openmpi.launch([program, "hello"], **options):
        assert job.status == 0 and job.notices == [] and job.report.counts(0) == {"MPI_Barrier": 1}, job.stderr


@pytest.mark.parametrize("difference, cause", [("NEXT_OPEN_MPI", "newer than version 5"),
                                               ("SHARED_SENDS", "newer than version 5"), ("STANDARD_ABI", "standard ABI")])
def test_a_library_that_we_cannot_identify_runs_unmeasured(openmpi, difference, cause):
    mock = openmpi.library("mock_mpi.c", "libmock.so", f"-D{difference}", "-Wl,--no-as-needed")
    job = openmpi.run(2, openmpi.build("awkward.c", "-Wl,--no-as-needed", mock), "bit_of_everything")
    [notice] = job.notices
    assert job.stdout == "sum 1560\n" and job.runs == [] and "running unmeasured" in notice and cause in notice


def test_the_standard_abi_gives_the_counts_and_bytes_of_another(standard_abi, mpich):
    jobs = [mpi.run(2, "awkward.c", "bit_of_everything") for mpi in (standard_abi, mpich)]
    assert all(job.stdout == "sum 1560\n" and job.notices == [] for job in jobs)
    ours, theirs = (job.report for job in jobs)
    assert ours.matrix == theirs.matrix != {} and ours.counts(1).keys() == theirs.counts(1).keys()


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the names are those of x86-64")
@pytest.mark.parametrize("current, available, uses_counter", [
    ("tsc", "tsc hpet", True), ("hpet", "hpet acpi_pm", False), ("kvm-clock", "kvm-clock acpi_pm", False)])
def test_the_clock_follows_the_kernels(openmpi, current, available, uses_counter):
    Path("current_clocksource").write_text(f"{current}\n")
    Path("available_clocksource").write_text(f"{available} \n")
    mock = openmpi.build("mock_clocksource.c", "-shared", "-fPIC", name="mock.so", compiler="cc")
    job = openmpi.run(1, "processes.c", "hello", shim=(mock, SHIM))
    ticks, nanoseconds = struct.unpack_from("QQ", (job.run / "data" / "ranks-0-0.dat").read_bytes(), 48)
    assert (abs(ticks - nanoseconds) > 1e6) == uses_counter and not any("counter" in note for note in job.report["notes"])


@plain_build
def test_ten_thousand_sites_are_named_within_the_budget(openmpi):
    promised("10,000 sites")
    job = openmpi.run(1, "many_sites.c", 0, TAUSHIM_VIEW_PERIOD=0, TAUSHIM_SYMBOL_TIMEOUT="2s")
    assert job.notices == [] and f"many_sites.c:{line_of('many_sites.c', 'many')}" in job.stderr


def test_names_past_the_time_limit_are_left_to_the_tools(openmpi):
    job = openmpi.run(2, "many_sites.c", 0, TAUSHIM_SYMBOL_TIMEOUT="1ms")
    [notice] = job.notices
    assert "left to `taushim report`" in notice and "TAUSHIM_SYMBOL_TIMEOUT" in notice and "many_sites+0x" in job.stderr
    assert {site["line"] for site in job.report.sites(1, "MPI_Comm_size")} == {line_of("many_sites.c", "many")}


@plain_build
def test_views_slow_themselves(openmpi):
    job = openmpi.run(1, "many_sites.c", 1, TAUSHIM_VIEW_PERIOD="10ms")
    rounds = [json.loads(line)["round"] for line in (job.run / "views.jsonl").read_text().splitlines()]
    assert "periodic views were gathered less often" in job.stderr and rounds[-1] >= 100
    assert job.report.counts(0)["MPI_Barrier"] > 100


@plain_build
def test_memory_follows_the_communicators_that_are_alive(mpi):
    job = mpi.run(1, "awkward.c", "peak_of_many_communicators", TAU_TRACE=1)
    assert int(job.stdout) * KIB < 8 * MIB and job.report["dropped"] == 0 and job.report["notes"] == []
    assert Trace(job.run, 0).calls["MPI_Comm_dup"] == 200000
    assert "200 messages matched" in output_of(COMMAND, "trace", "check", job.run)


def test_a_file_of_another_run_is_refused_by_name(mpi):
    ours, theirs = (mpi.run(2, "processes.c", "hello").run for _ in range(2))
    shutil.copy(theirs / "data" / "ranks-1-1.dat", ours / "data")
    done = run_command([COMMAND, "report", ours])
    assert done.returncode == 1 and f"{ours}/data/ranks-1-1.dat: rank 1: it belongs to another run" in done.stderr
    assert "another run" in output_of(COMMAND, "status", ours) and Report(theirs)["complete"]


@pytest.mark.parametrize("name", ["data/ranks-1-1.dat", "data/node-1.dat", "data/rank-0.thread-0.journal", "views.jsonl"])
def test_a_pipe_in_place_of_a_file_hangs_no_tool(openmpi, name):
    run = openmpi.run(2, "awkward.c", "bit_of_everything", TAU_TRACE=1, TAU_MAX_RECORDS=64).run
    (run / name).unlink(missing_ok=True)
    os.mkfifo(run / name)
    said = [run_command(["timeout", 20, COMMAND, *words, run])
            for words in (["report"], ["report", "--format", "html"], ["status"], ["trace", "check"], ["watch", "--once"])]
    assert all(done.returncode in (0, 1) for done in said)
    assert any(re.search(f"{name}: .*not a regular file", done.stdout + done.stderr) for done in said)
