"""The shim finds any MPI wherever it is loaded, and stays out of every other program."""
import re
import shutil
import sys
from pathlib import Path

import pytest

from counter import build_counter, counted
from jobs import BUILD, FULL_START, PROGRAMS, SHIM, SOURCE, entries_of_shim, libraries_of, library_of, line_of, output_of

sys.path.append(str(SOURCE / "wrappers"))
import generate  # noqa: E402


def symbols(library, kind="--defined-only"):
    return {line.split()[-1].split("@")[0] for line in output_of("nm", "-D", kind, library).splitlines()}


@pytest.mark.parametrize("bind_now", ["", "1"])
def test_other_programs_notice_nothing(mpi, bind_now):
    commands = [["sh", "-c", "echo hi"], ["true"], [*mpi.launcher(1), "hostname"]]
    for words in commands + [["ssh", "-V"]] * bool(shutil.which("ssh")):
        bare, job = mpi.launch(words, shim=()), mpi.launch(words, LD_BIND_NOW=bind_now, TAU_TRACE="nonsense")
        assert (job.stdout, job.stderr) == (bare.stdout, bare.stderr)
    assert list(Path.cwd().iterdir()) == []


def test_what_our_libraries_export_and_need():
    exports = re.findall(r" [A-Z] (\w+)@@", output_of("nm", "-D", "--defined-only", SHIM))
    assert {name for name in exports if not name.startswith("taushim_")} == {"__gmon_start__", "__asan_default_options"}
    api = BUILD / "lib" / "libtaushim-api.so"
    assert re.findall(r"NEEDED\s+(lib\S+)", output_of("objdump", "-p", api)) == ["libc.so.6"]
    assert all("tau" in name.lower() for name in symbols(api))
    for library in (BUILD / "lib" / "taushim").glob("*.so"):
        assert all("taushim" in name for name in symbols(library)), library
        assert not re.search(r"libstdc\+\+|libunwind|libmpi", output_of("objdump", "-p", library))


def test_every_function_of_the_library_has_an_entry_or_is_passed_on_purpose(any_mpi):
    passed = {call.name for call in generate.read_table(SOURCE / "wrappers" / "calls.table") if call.form == "pass"}
    profiled = {name[1:] for name in symbols(library_of(any_mpi)) if re.fullmatch(r"PMPI_[A-Z][a-z_]\w*", name)}
    assert len(profiled) > 400 and profiled - passed - entries_of_shim() == set()


def test_the_table_agrees_with_the_header(any_mpi):
    """With a wrong role in calls.table, a wrapper would misread an argument. With a missing one, it would not forward it."""
    mpi = any_mpi
    source = "#include <mpi.h>\n#include <tuple>\n#include <type_traits>\nstruct Word;\n"
    source += """template <class... Roles, class... Real> constexpr bool agree(int (*)(Real...)) {
      return ((std::is_same_v<Roles, Word> ? sizeof(Real) <= 8 && !std::is_floating_point_v<Real>
               : std::is_convertible_v<Real, Roles> && sizeof(Real) == sizeof(std::conditional_t<
                     std::is_same_v<Roles, Word>, int, Roles>)) && ...); }\n"""
    Path("header.c").write_text("#include <mpi.h>\n")
    header = output_of(mpi.tool("mpicc"), "-E", "-P", "header.c", environment=mpi.environment)
    declared = set(re.findall(r"\bint (MPI_\w+) ?\(", header))
    calls = [call for call in generate.read_table(SOURCE / "wrappers" / "calls.table")
             if call.name in declared and call.form != "pass" and not call.variadic]
    source += "".join(f'static_assert(agree<{", ".join(call.types)}>({call.name}), "{call.name}");\n' for call in calls)
    Path("check.cpp").write_text(source)
    assert len(calls) > 350
    output_of(mpi.tool("mpicxx"), "-std=c++20", "-w", "-fsyntax-only", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX",
              "check.cpp", environment=mpi.environment)


def test_every_fortran_procedure_of_a_wrapped_call_has_an_entry(any_mpi):
    """A procedure belongs to the call with the longest name that begins it, whatever its suffix."""
    program = any_mpi.build("bindings.F90", PROGRAMS / "c_barriers.c", "-DBINDING=1", "-w", "-fallow-argument-mismatch",
                            "-Wl,--no-as-needed")
    theirs = set().union(*(symbols(path) for name, path in libraries_of(program).items() if name.startswith("libmpi")))
    calls = {call.name.lower(): call for call in generate.read_table(SOURCE / "wrappers" / "calls.table")}
    begins = re.compile(f"({'|'.join(sorted(calls, key=len, reverse=True))})_(\\w*[^_]_)?")
    matches = [begins.fullmatch(name) for name in theirs if not name.endswith("_fn_")]
    procedures = {match[0] for match in matches if match and calls[match[1]].form != "pass"}
    assert len(procedures) > 600 and procedures - entries_of_shim() == set()


def test_a_program_without_a_launcher(mpi):
    job = mpi.launch([mpi.build("processes.c"), "hello"])
    assert [path.name for path in job.run.glob("profile.*")] == ["profile.0.0.0"] and job.notices == []


def test_an_mpi_that_looks_for_devices_and_patches_libc(any_mpi):
    """Other tests turn off hwloc's plugins and UCX's memory hooks."""
    job = any_mpi.launch([*FULL_START, *any_mpi.launcher(2), any_mpi.build("awkward.c"), "bit_of_everything"], TAU_TRACE=1)
    assert job.stdout == "sum 1560\n" and job.notices == [] and job.report["complete"]
    assert [job.report.counts(rank)["MPI_Allreduce"] for rank in range(2)] == [40, 40]


def test_a_rank_started_by_a_shell(mpi):
    words = [*mpi.launcher(2), "sh", "-c", f"{mpi.build('processes.c')} hello; true"]
    assert mpi.launch(words).report["complete"]
    assert mpi.launch(words, shim=()).runs == []


def test_a_relative_preload_survives_a_chdir(mpi):
    Path("link.so").symlink_to(SHIM)
    job = mpi.launch([mpi.build("processes.c"), "hello_elsewhere"], shim=("./link.so",))
    assert job.report.counts(0) == {"MPI_Barrier": 1}


def test_an_unknown_mpi_runs_unmeasured(openmpi):
    library = openmpi.build("unknown_mpi.c", "-shared", "-fPIC", name="libother.so", compiler="cc")
    job = openmpi.launch([openmpi.build("unknown_mpi.c", "-DPROGRAM", library, compiler="cc")])
    assert job.stdout == "started with 1\n" and job.runs == []
    assert job.stderr == f"taushim: running unmeasured with {library}: it is neither Open MPI nor of the MPICH ABI\n"


@pytest.mark.parametrize("counter_first", [True, False])
def test_another_tool_still_sees_its_calls(mpi, counter_first):
    counter = build_counter(mpi, ["MPI_Init", "MPI_Isend", "MPI_Recv", "MPI_Wait", "MPI_Bcast"])
    job = mpi.run(2, "messages.c", "ring", shim=(counter, SHIM) if counter_first else (SHIM, counter))
    assert counted(1) == dict(MPI_Init=1, MPI_Isend=10, MPI_Recv=10, MPI_Wait=10, MPI_Bcast=1)
    assert job.report.counts(1) == dict(MPI_Isend=10, MPI_Recv=10, MPI_Wait=10, MPI_Allreduce=10, MPI_Bcast=1)
    assert job.report.matrix == {(0, 1): (10, 4000), (1, 0): (10, 8000)} and job.report["complete"]


def test_ranks_are_translated_once_for_each_communicator(mpich):
    """gdb counts the calls into the MPI library."""
    breakpoint_hits = "break PMPI_Group_translate_ranks\nignore 1 1000\nrun\ninfo breakpoints\n"
    Path("script").write_text(f"set breakpoint pending on\nset exec-wrapper env LD_PRELOAD={SHIM}\n{breakpoint_hits}")
    if shutil.which("gdb") is None or "asan" in output_of("ldd", BUILD / "bin" / "taushim"):
        pytest.skip("needs gdb and a build without sanitizers")
    job = mpich.launch(["gdb", "-q", "-batch", "-x", "script", "--args", mpich.build("messages.c"),
                        "reused_communicator"], shim=())
    assert job.report.counts(0)["MPI_Isend"] == 40 and "already hit 2 times" in job.stdout


def test_mpi_in_a_local_scope(mpi):
    host = mpi.build("host.c", compiler="cc")
    plugin = mpi.library("library.c", "plugin.so", "-DBARRIER=opened_barrier")
    assert mpi.run(2, host, plugin).report.counts(1) == {"MPI_Barrier": 1}
    from_handle = mpi.run(2, host, plugin, "own")
    assert from_handle.stdout == "host done\n" * 2 and from_handle.report["complete"]


def test_a_caller_that_opens_mpi_and_then_calls_its_global_names(mpi):
    """As Julia's MPI.jl does."""
    library = library_of(mpi)
    script = (f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_GLOBAL); names = ctypes.CDLL(None); "
              "names.MPI_Init(None, None); names.MPI_Query_thread(ctypes.byref(ctypes.c_int())); names.MPI_Finalize()")
    job = mpi.launch([*mpi.launcher(2), "/usr/bin/python3", "-c", script])
    assert job.report["complete"] and job.report.counts(1) == {"MPI_Query_thread": 1}


def test_mpi4py(openmpi):
    job = openmpi.launch([*openmpi.launcher(2), "/usr/bin/python3", PROGRAMS / "executor.py"])
    report = job.report
    assert job.stdout == "[1, 2, 3, 4]\n" and report["complete"]
    assert report["ranks"][0]["threads"] >= 2
    for rank in range(2):
        messages, size = report.matrix[1 - rank, rank]
        assert messages >= 4 and report.moved(rank, "MPI_Mrecv") == (messages, 0, size)


def test_verbose_says_what_became_of_the_process(mpi):
    job = mpi.run(1, "processes.c", "hello", TAU_VERBOSE=1)
    [notice] = job.notices
    data = re.escape(str(job.run / "data"))
    assert re.fullmatch(rf"taushim: rank 0 records to {data}/node-\w+\.dat \((mapped|snapshots)\)", notice)
    idle = mpi.run(1, "processes.c", "no_mpi", TAU_VERBOSE=1)
    assert idle.notices == ["taushim: no MPI calls seen in processes"] and idle.runs == []


def build_places(mpi, *flags):
    linked = mpi.library("library.c", "liblinked.so", "-DBARRIER=linked_barrier", *flags)
    opened = mpi.library("library.c", "opened.so", "-DBARRIER=opened_barrier", *flags)
    return mpi.build("places.c", linked, "-fPIE", "-pie", *flags), opened


def test_sites_in_programs_and_libraries(mpi):
    report = mpi.run(2, *build_places(mpi)).report
    in_library = line_of("library.c", "library")
    for rank in range(2):
        assert [(site["caller"], Path(site["file"]).name, site["line"]) for site in report.sites(rank, "MPI_Barrier")] == [
            ("linked_barrier", "library.c", in_library), ("main", "places.c", line_of("places.c", "main")),
            ("opened_barrier", "library.c", in_library)]


def test_stripped_sites_are_module_and_offset(openmpi):
    report = openmpi.run(2, *build_places(openmpi, "-s")).report
    first, second = ([(site["caller"], site["address"]) for site in report.sites(rank, "MPI_Barrier")] for rank in (0, 1))
    assert first == second
    assert [(caller.split("+")[0], address.split("+0x")[0]) for caller, address in first] == [
        ("linked_barrier", "liblinked.so"), ("opened_barrier", "opened.so"), ("places", "places")]


def test_deeper_stacks(mpi):
    report = mpi.run(1, *build_places(mpi), TAU_CALLSITE_DEPTH=2).report
    assert report.sites(0, "MPI_Barrier")[0]["stack"] == f"main (places.c:{line_of('places.c', 'outer')})"


def test_sites_outlive_the_program(openmpi):
    program = Path(shutil.copy(openmpi.build("processes.c"), "program")).resolve()
    job = openmpi.run(2, program, "hello")
    program.unlink()
    assert job.report.sites(1, "MPI_Barrier")[0]["line"] == line_of("scenario.h", "barriers")
