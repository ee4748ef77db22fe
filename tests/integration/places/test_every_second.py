"""Sleep, the kernel's work, Python's lines and stretches get the time and the line that programs measure for themselves."""
import platform
import shutil
from collections import Counter

import pytest

from jobs import COMMAND, PROGRAMS, RUNTIME, Report, line_of, output_of, run_command
from observing import Kernel, python

SOURCE = "every_second.c"
pytestmark = pytest.mark.needs_quiet_cpus


def seconds_at(rows, source, label, **wanted):
    return sum(row["seconds"] for row in rows if row.items() >= wanted.items() and row.get("part") != "cpu_wait"
               and (row["file"], row["line"]) == (str(PROGRAMS / source), line_of(source, label)))


def within_15_percent(seconds):
    return pytest.approx(seconds, rel=0.15)


@pytest.mark.distorted_by_sanitizer
@pytest.mark.parametrize("denies, optimisation", [(False, "-O2"), (True, "-O0")])
def test_sleep_has_its_line_its_callers_and_its_system_call(openmpi, denies, optimisation):
    run = Kernel(denies).run(openmpi.build(SOURCE, optimisation, "-fno-optimize-sibling-calls"), "sleeps")
    sleeps = run.report["sleeps"]
    for way, call in {"timer": "nanosleep", "lock": "futex", "child": "wait4", "socket": "poll"}.items():
        assert seconds_at(sleeps, SOURCE, way) == within_15_percent(run.truth[way]), way
        row = max((row for row in sleeps if row["line"] == line_of(SOURCE, way)), key=lambda row: row["seconds"])
        assert row["system_call"].endswith(call) and row["function"] == "sleep_in_four_ways" and row["path"].startswith("main (")
    assert sum(row["seconds"] for row in sleeps) <= run.rank["blocked_seconds"] + 1e-6
    assert f"[asleep in wait4] at {SOURCE}:{line_of(SOURCE, 'child')}" in output_of(COMMAND, "report", run.job.run)


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer's shadow memory has page faults of its own")
def test_the_kernels_work_has_its_line(kernel):
    run = kernel.run(SOURCE, "kernel_work")
    tree = run.report["tree"]
    assert seconds_at(tree, SOURCE, "names") == within_15_percent(run.truth["names"])
    assert seconds_at(tree, SOURCE, "names", part="files") > run.truth["names"] / 2
    faults = sum(row["seconds"] for row in tree if row["what"] == "page faults")
    assert faults == within_15_percent(run.truth["faults_in_kernel"])
    assert run.rank["page_faults"] > 10000 and 1.2 < run.rank["system_seconds"] < run.rank["cpu_seconds"] + 0.05
    if kernel.samples:
        assert seconds_at(tree, SOURCE, "faults") == within_15_percent(run.truth["faults"])
        assert seconds_at(tree, SOURCE, "calls") == within_15_percent(run.truth["calls"])
        assert seconds_at(run.report["kernel"], SOURCE, "calls", cause="getppid") > 0


@pytest.mark.distorted_by_sanitizer
def test_opens_files_and_standard_streams_are_counted():
    run = Kernel(denies=False).run(SOURCE, "many_opens")
    files = {row["path"].rpartition("/")[2]: row for row in run.report["files"]}
    assert (run.rank["file_opens"], run.rank["name_calls"]) == (3007, 10)
    assert run.rank["files_opened"] == pytest.approx(1001, rel=0.05) and sum(row["opens"] for row in files.values()) == 3007
    assert [files[f"(standard {name})"]["bytes_written"] for name in ("output", "error")] == [12, 5]
    assert files["(calls on names)"]["seconds"] > 0


def test_a_burst_of_small_files_keeps_all_its_time():
    run = Kernel(denies=False).run(SOURCE, "burst_of_files")
    # The file system may also make the calls sleep, which only adds to their time.
    assert run.rank["io_seconds"] > 0.75 * run.truth["on_cpu"]


def check_lines(run, has_native_frames):
    tree = run.report["tree"]
    for step, part in {"interpreted": "computing", "native": "computing", "asleep": "sleep"}.items():
        rows = [row for row in tree if f"{step} (lines.py:{line_of('lines.py', step)})" in row["path"]
                and row["part"] != "cpu_wait"]
        assert sum(row["seconds"] for row in rows) == within_15_percent(run.truth[step]), step
        costliest = max(rows, key=lambda row: row["seconds"])
        assert costliest["part"] == part and costliest["path"].startswith(f"<module> (lines.py:{line_of('lines.py', 'step')}) > ")
        assert ("burn (burn.c:" in costliest["path"]) == (has_native_frames and step == "native")
    assert not any(row["function"].startswith("_PyEval") and row["seconds"] > 0.05 for row in run.report["samples"])


@pytest.mark.distorted_by_sanitizer
def test_pythons_lines_are_mixed_with_native_frames(openmpi, kernel):
    run = kernel.run(python("3.11"), PROGRAMS / "lines.py", openmpi.library("burn.c", "libburn.so"), 1.2, TAU_EBS_PERIOD=2000)
    check_lines(run, kernel.samples)


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.12", "3.13", "3.14"])
def test_each_known_python_has_its_lines(openmpi, version):
    run = Kernel(denies=False).run(python(version), PROGRAMS / "lines.py", openmpi.library("burn.c", "libburn.so"), 0.25)
    paths = " ".join(row["path"] for row in run.report["tree"])
    for step in "interpreted", "native", "asleep":
        assert f"<module> (lines.py:{line_of('lines.py', 'step')}) > {step} (lines.py:{line_of('lines.py', step)})" in paths


def test_generated_code_keeps_its_lines_apart():
    if run_command(["/usr/bin/python3", "-c", "import mpi4py"]).returncode != 0:
        pytest.skip("mpi4py is not installed")
    run = Kernel(denies=False).run("/usr/bin/python3", PROGRAMS / "reused_code.py")
    assert {row["line"]: row["calls"] for row in run.report.sites(0, "MPI_Barrier")} == {1: 500, 6: 500}


@pytest.mark.distorted_by_sanitizer
def test_the_whole_life_of_a_process_is_measured():
    run = Kernel(denies=False).run(SOURCE, "whole_life")
    truth = run.truth
    assert run.report["wall_seconds"] == within_15_percent(truth.pop("wall"))
    assert {name: run.rank[name] for name in truth} == pytest.approx(truth, rel=0.15, abs=0.02)
    assert run.rank["before_init_io_bytes"] == pytest.approx(20 << 20, rel=0.05)
    assert run.rank["after_finalize_io_bytes"] == pytest.approx(10 << 20, rel=0.05)
    assert sum(row["seconds"] for row in run.report["tree"]) == pytest.approx(run.report["wall_seconds"], rel=0.01)
    assert run.report["seconds"] < 0.5 and " before MPI_Init" in run.stderr
    assert "After MPI_Finalize: per rank mean" in output_of(COMMAND, "report", run.job.run)


def test_sleep_inside_mpi_finalize_is_no_part_of_the_run():
    assert Kernel(denies=False).run(SOURCE, "slow_finalize").rank["blocked_seconds"] < 0.2


def test_the_wait_in_mpi_finalize_is_in_the_tree(openmpi):
    tree = openmpi.run(2, SOURCE, "late_to_finalize").report["tree"]
    assert sum(row["seconds"] for row in tree if row["what"] == "MPI_Finalize") == within_15_percent(0.8)


def test_stretches_and_instances_tell_two_phases_apart(openmpi):
    job = openmpi.run(2, SOURCE, "two_phases")
    truth = {name: float(seconds) for name, seconds in map(str.split, job.stdout.splitlines())}
    report = job.report
    for rank, phase in [(0, "first"), (0, "second"), (1, "first"), (1, "second")]:
        [row] = [row for row in report["stretches"] if row["rank"] == rank and f":{line_of(SOURCE, phase)})" in row["path"]]
        assert (row["function"], row["line"]) == ("MPI_Barrier", line_of(SOURCE, "meet"))
        assert row["seconds"] == within_15_percent(truth[f"{phase}{rank}"])
    instances = [[row for row in report["instances"] if row["rank"] == rank] for rank in range(2)]
    for rank, rows in enumerate(instances):
        assert [row["number"] for row in rows] == list(range(1, 41))
        assert sum(row["seconds"] for row in rows) == pytest.approx(report.row(rank, "MPI_Barrier")["seconds"], abs=1e-6)
        assert sum(row["stretch_seconds"] for row in rows[::2]) == within_15_percent(truth[f"first{rank}"])


def test_all_members_keep_the_same_sample_of_many_collectives(openmpi):
    rows = openmpi.run(3, SOURCE, "many_collectives").report["instances"]
    members = Counter((row["communicator"], row["number"]) for row in rows)
    assert set(members.values()) == {3} and 100 < len(members) < 255 and len({name for name, _ in members}) == 2
    assert max(number for _, number in members) > 450


def shares_of(run, function, column):
    counts = Counter()
    for row in run.report["samples"]:
        counts[row[column]] += row["samples"] * (row["function"] == function)
    return {value: count / counts.total() for value, count in counts.items() if count}


def needs_capstone():
    if not shutil.which("pkg-config") or run_command(["pkg-config", "capstone"]).returncode != 0:
        pytest.skip("the build lacks Capstone")


def test_samples_tell_the_kind_of_instruction(openmpi):
    needs_capstone()
    run = Kernel(denies=False).sample(openmpi.build("kinds_of_code.c", "-O2", "-fopenmp"), "three_loops", TAU_EBS_PERIOD=4000)
    for kind in "scalar", "vector", "memory":
        assert shares_of(run, kind, "instruction_kind")[kind] > 0.6
        assert shares_of(run, kind, "build") == {"optimised": 1} and shares_of(run, kind, "library") == {"kinds_of_code": 1}
    assert " vector; kinds_of_code, optimised" in output_of(COMMAND, "report", run.job.run)


@pytest.mark.parametrize("debugging, build", [("-g", "unoptimised"), ("-g0", "looks_unoptimised")])
def test_code_built_without_optimisation_is_noticed(openmpi, debugging, build):
    needs_capstone()
    if debugging == "-g0" and platform.machine() != "x86_64":
        pytest.skip("these loops keep their values in registers even so")
    run = Kernel(denies=False).sample(openmpi.build("kinds_of_code.c", "-O0", debugging, "-fopenmp"), "three_loops")
    assert all(shares_of(run, function, "build")[build] > 0.5 for function in ("scalar", "vector"))


def test_a_stored_run_with_these_records_opens_whole():
    """`one_of_each` on two ranks."""
    report = Report(PROGRAMS.folder.parent / "fixtures" / "format-1-places")
    assert [(row["function"], row["system_call"], round(row["seconds"], 3)) for row in report["sleeps"]] == [
        ("one_of_each", "clock_nanosleep", 0.3)] * 2
    assert [round(row["seconds"], 3) for row in report["kernel"] if row["function"] == "touch_fresh_pages"] == [0.33, 0.37]
    assert [row["count"] for row in report["stretches"]] == [3, 1] * 2 and len(report["instances"]) == 6
    assert [(round(row["after_finalize_seconds"], 2), row["name_calls"]) for row in report["ranks"]] == [(0.3, 6000)] * 2
    assert round(report["wall_seconds"], 2) == 1.36
