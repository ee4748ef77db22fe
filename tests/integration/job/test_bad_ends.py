"""Jobs that are killed or crash, and faults of our own."""
import csv
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, Report, output_of, run_command
from kills import kill_at_random
from live_jobs import LIVE_MODES, LiveJob
from tau_files import Trace

both_modes = pytest.mark.parametrize("live", LIVE_MODES)
SENDS = 3000


def converted_trace(run, rank=0):
    output_of(COMMAND, "convert", run, "--to", "tau", "-o", "converted")
    return Trace(Path("converted"), rank)


@both_modes
@pytest.mark.parametrize("at_finalize", [False, True], ids=["loop", "finalize"])
def test_a_random_kill_loses_nothing(mpi, live, at_finalize, request):
    hit, lost = kill_at_random(mpi, live, at_finalize, request.node.name, Path.cwd())
    assert (hit == "the loop") != at_finalize and (lost == 0 or live != "mapped")


def test_a_launcher_that_is_told_to_end_leaves_a_profile_and_a_trace(mpi):
    with LiveJob(mpi, 2, "hangs.c", "receive_pair", TAU_TRACE=1) as job:
        job.status(lambda status: all(rank["threads"][0]["function"] == "MPI_Recv" for rank in status["ranks"]))
        job.launcher.terminate()
        job.wait()
    report = Report(job.run)
    assert not report["complete"] and report.counts(1) == {"MPI_Barrier": 5, "MPI_Recv": 1}
    assert converted_trace(job.run, 1).calls.items() >= report.counts(1).items()


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_programs_handler_runs_once(openmpi, when):
    job = openmpi.run(1, "killed.c", "crash_with_handler", when, status=128 + signal.SIGSEGV)
    assert job.stdout.count("handled") == 1 and job.report.counts(0) == {"MPI_Barrier": 5}


def on_a_disk_of(size, words):
    """A command, and the settings for it, that keeps the run on a small file system and then copies it out."""
    private = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    Path("disk").mkdir()
    if run_command([*private, "mount", "-t", "tmpfs", "none", "disk"]).returncode != 0:
        pytest.skip("this user cannot mount a tmpfs")
    script = f'mount -t tmpfs -o size={size} none disk && "$@"; status=$?; cp -r disk/taushim-* .; exit $status'
    # A user who is mapped to root cannot use the real root's temporary folders.
    return [*private, "sh", "-c", script, "sh", *words], {"TAUSHIM_DIR": "disk", "TMPDIR": Path.cwd()}


def run_with_fault(mpi, fault, ending, live):
    """One rank that makes 5 barriers, meets the fault, and makes SENDS sends."""
    words = [*mpi.launcher(1), mpi.build("no_room.c"), "fault", fault, ending]
    settings = {"TAUSHIM_LIVE": live, "TAU_TRACE": 1, "TAU_MAX_RECORDS": 1000, "TAU_CALLSITE": 1}
    if fault == "full_disk":
        words, on_disk = on_a_disk_of("1m", words)
        settings |= on_disk
    job = mpi.launch(words, status=0 if ending == "finalize" else 128 + signal.SIGKILL, **settings)
    assert job.stdout.startswith("done\n")
    return job


@both_modes
@pytest.mark.parametrize("fault, cause", [("full_disk", "No space left on device"), ("file_size", "File too large")])
def test_a_file_that_cannot_be_written_counts_what_it_lacks(openmpi, fault, cause, live):
    job = run_with_fault(openmpi, fault, "finalize", live)
    counts = job.report.counts(0)
    assert any(cause in notice for notice in job.notices) and f" {SENDS}  MPI_Send" in job.stderr
    lacking = SENDS - counts.get("MPI_Send", 0)
    # Up to three more calls may be dropped: those of MPI_Pcontrol and MPI_Finalize.
    assert counts["MPI_Barrier"] == 5 and 0 < lacking <= job.report["dropped"] <= lacking + 3
    for form in ["text", "csv"]:
        shown = run_command([COMMAND, "report", job.run, "--format", form])
        assert f"{job.report['dropped']} calls" in shown.stdout + shown.stderr
    assert converted_trace(job.run).calls["MPI_Barrier"] == 5


@both_modes
def test_a_rank_without_descriptors_keeps_what_it_had(openmpi, live):
    job = run_with_fault(openmpi, "descriptors", "die", live)
    counts = job.report.counts(0)
    assert counts["MPI_Barrier"] == 5 and not job.report["complete"]
    assert live == "snapshot" or counts["MPI_Send"] + job.report["dropped"] >= SENDS


@both_modes
@pytest.mark.parametrize("fault", ["full_disk", "descriptors"])
def test_a_fault_that_passes_costs_the_profile_nothing(openmpi, fault, live):
    report = run_with_fault(openmpi, fault, "recover", live).report
    assert (report.counts(0)["MPI_Send"], report["dropped"]) == (SENDS, 0)
    assert any("trace" in note and "ends early" in note for note in report["notes"])


@both_modes
@pytest.mark.parametrize("ending", ["finalize", "die"])
def test_a_removed_folder_is_made_again(openmpi, ending, live):
    job = run_with_fault(openmpi, "removal", ending, live)
    assert job.report.counts(0).items() >= {"MPI_Barrier": 5, "MPI_Send": SENDS}.items()
    assert job.report["complete"] == (ending == "finalize")
    assert any("trace" in note and "ends early" in note for note in job.report["notes"])
    assert converted_trace(job.run).calls["MPI_Send"] == 0


def test_a_disk_too_small_for_the_trace_buffers_still_takes_the_results(openmpi):
    words, settings = on_a_disk_of("400k", [*openmpi.launcher(2), openmpi.build("messages.c"), "ring"])
    job = openmpi.launch(words, TAU_TRACE=1, **settings)
    assert job.report["complete"] and job.report.matrix == {(0, 1): (10, 4000), (1, 0): (10, 8000)}


def test_ranks_whose_slots_lie_past_a_limit_on_file_sizes_map_files_of_their_own(openmpi):
    job = openmpi.run(3, "no_room.c", "small_files_from_the_start", 300000, OMPI_MCA_btl="self,tcp", TAUSHIM_LIVE="mapped",
                      TAU_VERBOSE=1)
    assert job.stderr.count("(mapped)") == 3 and job.report["complete"] and not list(job.run.glob("data/node-*"))


def test_a_limit_too_small_for_a_mapping_leaves_snapshots(mpich):
    program = mpich.build("no_room.c")
    job = mpich.launch([program, "small_files_from_the_start", 60000], UCX_TLS="self", TAUSHIM_LIVE="mapped",
                       TAU_VERBOSE=1)
    assert job.stdout == "done\n" and "(snapshots)" in job.stderr
    assert job.report["complete"] and job.report.counts(0) == {"MPI_Barrier": 5}


@pytest.mark.skipif(bool(RUNTIME) or not shutil.which("prlimit"), reason="needs a limit on the address space")
def test_a_table_that_overflows_counts_what_it_drops(openmpi):
    # Under a limit on the address space the tables have 48 MiB.
    job = openmpi.launch(["prlimit", f"--as={64 << 30}", openmpi.build("no_room.c"), "many_stacks", 17], TAU_PROFILE=0,
                         TAU_CALLSITE_DEPTH=20)
    # The JSON report of so many stacks has 130 MB.
    table = run_command([COMMAND, "report", job.run, "--format", "csv"])
    [recorded] = [int(row["calls"]) for row in csv.DictReader(table.stdout.splitlines()) if row["function"] == "MPI_Barrier"]
    dropped = int(re.search(r"(\d+) calls, messages or requests could not be recorded", table.stderr)[1])
    assert job.stdout == "done\n" and 0 < recorded < 2**17 + 1 <= recorded + dropped
    assert f"{dropped} calls" in job.stderr


@both_modes
@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer keeps freed memory")
def test_memory_does_not_grow_with_the_length_of_a_job(openmpi, live):
    job = openmpi.run(1, "no_room.c", "long_life", TAUSHIM_LIVE=live)
    assert job.report.counts(0)["MPI_Comm_dup"] == 15000 and job.report["dropped"] == 0
    # A record for each communicator or thread would take more.
    assert int(job.stdout) < 512 and (job.run / "data" / "ranks-0-0.dat").stat().st_size < 512 * 1024
