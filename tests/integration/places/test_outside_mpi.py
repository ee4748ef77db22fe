"""Hot functions, files, CPU time, memory and threads, against what the programs measure themselves."""

import shutil
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, SOURCE, Report, line_of, output_of
from live_jobs import LIVE_MODES, LiveJob
from observing import REFUSAL, Kernel
from tau_files import Profile

MIB = 1 << 20
pytestmark = pytest.mark.needs_quiet_cpus


@pytest.mark.distorted_by_sanitizer
def test_hot_functions_need_no_setting(kernel):
    run = kernel.run("outside_mpi.c", "hot_functions")
    assert run.job.notices == [] and run.rank["cpu_seconds"] == pytest.approx(0.65, rel=0.05)
    refusals = [note for note in run.report["notes"] if REFUSAL in note]
    if not kernel.samples:
        assert run.report["samples"] == [] and len(refusals) == 1 and "TAU_SAMPLING=1" in refusals[0]
        return
    assert (run.sampled("heavy"), run.sampled("light")) == pytest.approx((0.45, 0.2), rel=0.15) and refusals == []
    assert f"heavy (outside_mpi.c:{line_of('outside_mpi.c', 'heavy')})" in output_of(COMMAND, "report")
    assert not any("[SAMPLE]" in name for name in Profile(run.job.run / "profile.0.0.0").timers)


@pytest.mark.distorted_by_sanitizer
def test_brief_threads_are_counted(kernel):
    run = kernel.sample("outside_mpi.c", "brief_threads")
    assert run.rank["cpu_seconds"] == pytest.approx(0.6, rel=0.1) and run.rank["compute_threads"] == 1
    # A thread that ends before it is found has no samples. On a busy machine that is more of them.
    sampled = run.sampled("brief")
    assert 0.15 < sampled < 0.6 * 1.15
    assert sampled > 0.6 * 0.85 or "The samples do not explain" in output_of(COMMAND, "report")


def test_our_own_start_has_no_samples(kernel):
    run = kernel.run("outside_mpi.c", "nothing", TAU_SAMPLING=1, TAU_EBS_PERIOD=100)
    assert sum(row["seconds"] for row in run.report["samples"] if not row["mpi_call"]) < 0.002


def files_of(run):
    return {Path(row["path"]).name: row for row in run.report["files"]
            if row["path"] not in ("(calls on names)", "(standard output)")}


@pytest.mark.distorted_by_sanitizer
def test_descriptors_and_stdio(kernel):
    run = kernel.run("outside_mpi.c", "files")
    files = files_of(run)
    assert {name: (row["bytes_read"], row["bytes_written"]) for name, row in files.items()} == {
        "plain.dat": (500, 400 * MIB + 1000), "stream.dat": (0, 400 * MIB + 4000)}
    assert (run.rank["io_bytes_read"], run.rank["io_bytes_written"]) == (500, 800 * MIB + 5000)
    for name, row in files.items():
        assert row["seconds"] == pytest.approx(run.truth[name], rel=0.15)
    # taushim samples the wait for a CPU, so it may book up to one sampling period of it to the wrong activity.
    assert run.rank["io_seconds"] == pytest.approx(run.truth["io"], rel=0.15, abs=min(0.04, run.rank["cpu_wait_seconds"]))
    assert sum(row["io_seconds"] for row in run.report["intervals"]) == pytest.approx(run.rank["io_seconds"], abs=1e-3)
    assert str(Path("plain.dat").resolve()) in output_of(COMMAND, "report")


@pytest.mark.parametrize("source", ["streams.cpp", "streams.F90"])
@pytest.mark.distorted_by_sanitizer
def test_the_streams_of_other_languages(kernel, source):
    run = kernel.run(source)
    [(name, row)] = files_of(run).items()
    assert row["bytes_written"] == 400 * MIB and row["seconds"] == pytest.approx(run.truth[name], rel=0.15)
    if source.endswith(".F90"):
        [path] = run.paths("MPI_Barrier")
        assert path.endswith(f"streams ({source}:{line_of(source, 'program')}) > "
                             f"save_field ({source}:{line_of(source, 'save_field')})")


@pytest.mark.parametrize("live", LIVE_MODES)
@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer's stand-in for write bypasses ours")
def test_status_names_the_file_that_a_rank_is_writing(openmpi, live):
    def has_lasted(status):
        return any((thread["file_call"] or {}).get("seconds", 0) > 0.5 for thread in status["ranks"][0]["threads"])

    with LiveJob(openmpi, 1, "outside_mpi.c", "stuck_in_a_write", TAUSHIM_LIVE=live) as job:
        job.status(until=has_lasted)
        line = job.lines("--wait", 0)[0]
        assert line.startswith(f"rank 0: writing {Path('step40.h5').resolve()} for ") and "after MPI_Barrier" in line
    # It has been killed in that write.
    assert "step40.h5" in output_of(COMMAND, "report", "--format", "csv", "--table", "files")


@pytest.mark.distorted_by_sanitizer
def test_waiting_for_a_cpu_sleeping_and_computing(kernel):
    run = kernel.run("outside_mpi.c", "shared_cpu")
    truth, intervals = run.truth, run.report["intervals"]
    assert run.rank["cpus"] == str(int(truth.pop("cpu"))) and truth["cpu_wait_seconds"] > 0.1
    assert {name: sum(row[name] for row in intervals) for name in truth} == pytest.approx(truth, rel=0.15)
    assert run.rank["cpu_wait_seconds"] == pytest.approx(truth["cpu_wait_seconds"], rel=0.15)
    assert intervals[0]["cpu_wait_seconds"] > 0.05 > intervals[0]["blocked_seconds"]


def test_memory(kernel):
    run = kernel.run("outside_mpi.c", "memory")
    assert {name: run.rank[name] for name in run.truth} == pytest.approx(run.truth, rel=0.05)


@pytest.mark.parametrize("policy", ["active", "passive"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_thread_efficiency(openmpi, kernel, compiler, policy):
    if compiler == "clang" and not (shutil.which("clang") and any(Path("/usr/lib").glob("llvm-*/lib/libomp.so"))):
        pytest.skip("LLVM's OpenMP runtime is not installed")
    flags = output_of(openmpi.tool("mpicc"), "--showme").split()[1:]
    run = kernel.run(openmpi.build("serial_part.c", "-fopenmp", *flags, compiler=compiler), OMP_WAIT_POLICY=policy)
    assert run.rank["compute_threads"] == 2 and policy in output_of(COMMAND, "metadata", "--rank", 0)
    if policy == "active" and not kernel.samples:
        assert any("threads that spin while they wait look busy" in note for note in run.report["notes"])
    else:
        assert run.report["efficiency"]["threads"] == pytest.approx(run.truth["efficiency"], abs=0.05)


@pytest.mark.parametrize("scenario, function", [("loader_callback", "descend"), ("coroutine", "coroutine_body")])
def test_sampling_does_no_harm(kernel, scenario, function):
    if RUNTIME and scenario == "coroutine":
        pytest.skip("a sanitizer needs more stack")
    assert kernel.run("sampled.c", scenario, TAU_SAMPLING=1, TAU_EBS_PERIOD=2000).sampled(function) > 0.05


def test_no_descriptor_is_trusted(kernel):
    run = kernel.run("sampled.c", "closed_descriptors", TAU_SAMPLING=1, TAU_CALLSITE_DEPTH=6)
    assert run.report.counts(0) == {"MPI_Barrier": 2} and run.sampled("descend") > 0.1


def test_our_threads_do_not_hold_the_output_open():
    assert Kernel(denies=False).run("sampled.c", "closed_output").report["complete"]


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer has its own malloc")
def test_a_program_with_its_own_malloc_has_whole_stacks(openmpi, kernel):
    run = kernel.run(openmpi.build("sampled.c", "-DOWN_MALLOC"), "deep_stack", TAU_SAMPLING=1)
    page = output_of(COMMAND, "report", "--format", "html")
    assert run.sampled("descend") > 0.1 and '"deep_stack"' in page and "[callers cut off]" not in page
    assert [path.count("descend") for path in run.paths("MPI_Barrier")] == [6]


def test_a_program_that_forks_unloads_and_samples_itself(kernel):
    run = kernel.sample("sampled.c", "own_tools")
    assert run.report.counts(0) == {"MPI_Barrier": 60} and run.sampled("descend") > 0.15
    assert (run.truth["own_samples"] > 200) == kernel.samples


def test_a_stored_run_with_all_of_this_opens_whole():
    """The fixture is a traced run of `checkpoints` in outside_mpi.c, on 2 ranks."""
    run = SOURCE / "tests" / "fixtures" / "format-1-observed"
    report = Report(run)
    assert report["complete"] and "0 messages matched" in output_of(COMMAND, "trace", "check", run)
    for rank, name in enumerate(["first.dat", "other.dat"]):
        def rows(table):
            return [row for row in report[table] if row["rank"] == rank]
        [path] = [row for row in rows("paths") if row["function"] == "MPI_Barrier"]
        assert [step.split()[0] for step in path["path"].split(" > ")] == ["main", "checkpoints", "barriers"]
        assert path["calls"] == 6
        assert [(row["path"], row["bytes_written"]) for row in rows("files")] == [(f"/opt/example/{name}", 3000)]
        assert sum(row["seconds"] for row in rows("samples") if row["function"] == "light") == pytest.approx(0.6, rel=0.1)
        assert len(rows("intervals")) >= 3
        assert sum(row["compute_seconds"] for row in rows("intervals")) == pytest.approx(0.6, rel=0.15)
        assert rows("ranks")[0]["compute_threads"] == 1 and rows("ranks")[0]["peak_memory_bytes"] > 10 * MIB
