"""The call paths that lead to a program's MPI calls."""

import pytest

from jobs import COMMAND, PROGRAMS, RUNTIME, line_of, output_of, run_command
from observing import Kernel, python

pytestmark = pytest.mark.needs_quiet_cpus


def step(function, source, label):
    return f"{function} ({source}:{line_of(source, label)})"


def through_the_layer(openmpi, *flags):
    return openmpi.build("callers.c", *flags, openmpi.library("layer.c", "liblayer.so"))


def path_under(run, caller):
    inner = [step(caller, "callers.c", caller), step("dot", "callers.c", "dot"), step("layer_reduce", "layer.c", "layer"),
             step("pass_on", "layer.c", "pass_on")]
    [row] = [row for path, row in run.paths("MPI_Reduce_local").items() if path.endswith(" > ".join(inner))]
    assert row["path"].startswith("main (callers.c:") and row["path"].count(" > ") == 5
    return row


def check_sums(run):
    [site], paths = run.report.sites(0, "MPI_Reduce_local"), run.paths("MPI_Reduce_local").values()
    assert len(paths) == 2 and sum(row["calls"] for row in paths) == site["calls"]
    assert sum(row["seconds"] for row in paths) == pytest.approx(site["seconds"], abs=1e-8)


def test_slow_calls_are_attributed_exactly(openmpi, kernel):
    run = kernel.run(through_the_layer(openmpi), "two_callers", 25, 0.0005, 0.004)
    check_sums(run)
    for caller, calls in ("solve", 75), ("check", 25):
        row = path_under(run, caller)
        assert (row["calls"], row["estimated"]) == (calls, 0)
        assert run.truth[f"{caller}_least"] * 0.999 <= row["seconds"] <= run.truth[f"{caller}_most"] * 1.001
    assert f"MPI_Reduce_local in {step('check', 'callers.c', 'check')} > dot" in output_of(COMMAND, "report")


def test_short_calls_are_shared_out_by_a_sample(openmpi, kernel):
    # These calls give some 7,000 samples, so the standard error of the smaller count is 2%.
    run = kernel.run(through_the_layer(openmpi), "two_callers", 100000, 2e-6, 10e-6)
    check_sums(run)
    for caller, calls in ("solve", 300000), ("check", 100000):
        row = path_under(run, caller)
        assert row["estimated"] and row["calls"] == pytest.approx(calls, rel=0.1)
        assert run.truth[f"{caller}_least"] * 0.95 <= row["seconds"] <= run.truth[f"{caller}_most"] * 1.05


@pytest.mark.parametrize("flag", ["-flto", "-gsplit-dwarf"])
def test_names_are_those_of_the_source(openmpi, flag):
    program = through_the_layer(openmpi, "-O2", "-fno-optimize-sibling-calls", flag)
    run = Kernel(denies=False).run(program, "two_callers", 2, 0.001, 0.001)
    assert [path_under(run, caller)["calls"] for caller in ("solve", "check")] == [6, 2]


def test_they_can_be_turned_off(openmpi):
    run = Kernel(denies=False).run(through_the_layer(openmpi), "two_callers", 2, 0.001, 0.001, TAUSHIM_CALLERS="off",
                                   TAUSHIM_SAMPLING="off")
    assert {path: row["calls"] for path, row in run.paths("MPI_Reduce_local").items()} == {
        step("pass_on", "layer.c", "pass_on"): 8}
    assert run.report["samples"] == [] and not any("perf_event_open" in note for note in run.report["notes"])


def test_a_library_that_takes_the_address_of_an_unloaded_one(openmpi, kernel):
    plugins = [openmpi.library("layer.c", f"lib{name}.so", f"-DNAME={name}") for name in ("one", "two")]
    run = kernel.sample(through_the_layer(openmpi), "plugins", *plugins)
    assert run.truth["same_address"] or RUNTIME
    assert {site["caller"]: site["calls"] for site in run.report.sites(0, "MPI_Barrier")} == {"one": 100, "two": 200}
    assert {path.split(" > ")[-1].split()[0]: row["calls"] for path, row in run.paths("MPI_Barrier").items()} == {
        "one": 100, "two": 200}
    # A sanitizer hides the time of the last unload, so the samples since the last look lose their names.
    assert RUNTIME or (run.sampled("one"), run.sampled("two")) == pytest.approx((0.2, 0.2), rel=0.15)


def script_paths():
    def at(function, label):
        return step(function, "callers.py", label)
    return {" > ".join([at("<module>", "first"), at("solve", "solve"), at("größe", "generator"), at("exchange", "exchange")]): 7,
            " > ".join([at("<module>", "second"), at("exchange", "exchange")]): 3}


def test_mpi4py_calls_are_at_lines_of_the_script(kernel):
    if run_command(["/usr/bin/python3", "-c", "import mpi4py"]).returncode != 0:
        pytest.skip("mpi4py is not installed")
    run = kernel.run("/usr/bin/python3", "-X", "utf8", PROGRAMS / "callers.py")
    [site] = run.report.sites(0, "MPI_Barrier")
    assert (site["caller"], site["file"], site["line"]) == ("exchange", str(PROGRAMS / "callers.py"),
                                                            line_of("callers.py", "exchange"))
    assert {path: row["calls"] for path, row in run.paths("MPI_Barrier").items()} == script_paths()
    assert "taushim: callers.py ran " in run.stderr


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_each_known_python(version):
    run = Kernel(denies=False).run(python(version), PROGRAMS / "callers.py", "libmpi.so.40")
    # The frames of ctypes follow those of the script.
    assert {" > ".join(each for each in path.split(" > ") if "callers.py" in each): row["calls"]
            for path, row in run.paths("MPI_Barrier").items()} == script_paths()


def test_an_unknown_python_has_native_frames():
    run = Kernel(denies=False).run(python("3.8"), PROGRAMS / "callers.py", "libmpi.so.40")
    assert any("Python 3.8" in note and "native frames" in note for note in run.report["notes"])
    assert run.report.counts(0) == {"MPI_Barrier": 10} and all("PyEval" in path for path in run.paths("MPI_Barrier"))
