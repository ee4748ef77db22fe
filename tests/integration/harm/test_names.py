"""The shim does not change which definition dlsym, a weak reference or a call resolves to."""
import re
import shutil
from pathlib import Path

import pytest

from jobs import (MPICH, MPICH_5, OPEN_MPI, OPEN_MPI_5, PROGRAMS, RUNTIME, SHIM, SOURCE, entries_of_shim, library_of,
                  line_of, output_of, run_command)

PYTHON = "/usr/bin/python3"
plain_build = pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer's runtime is preloaded too")
SETTINGS = pytest.mark.parametrize("disable", [0, 1], ids=["on", "disabled"])


def part(mpi, macro, *flags, compiler=None):
    return mpi.build("scopes.c", "-shared", "-fPIC", f"-D{macro}", *flags, name=f"lib{macro.lower()}.so", compiler=compiler)


def python(mpi, ranks, script, *arguments, **options):
    return mpi.launch([*mpi.launcher(ranks), PYTHON, "-c", f"import ctypes, os, sys\n{script}", *arguments], **options)


@pytest.mark.parametrize("mpi", [OPEN_MPI_5, MPICH_5], ids=lambda mpi: mpi.name)
def test_mpi4py_4_from_conda_forge(mpi):
    interpreter = Path(mpi.tool("python"))
    if not mpi.is_installed or not list(interpreter.parents[1].glob("lib/python*/site-packages/mpi4py-4*")):
        pytest.skip("scripts/setup installs it where there is micromamba")
    job = mpi.launch([*mpi.launcher(2), interpreter, PROGRAMS / "collectives.py"])
    # It takes the forms with large counts where the library has them.
    large = "_c" if mpi is MPICH_5 else ""
    assert job.stdout == "2.0\n" and job.notices == [] and job.report["complete"]
    for rank in range(2):
        assert job.report.moved(rank, f"MPI_Allreduce{large}") == (7, 5600, 5600)
        assert job.report.moved(rank, f"MPI_Sendrecv{large}") == (3, 2400, 2400)


LOOKUPS = """
names = open("names").read().split()
def show(library): print(*(name for name in names if hasattr(library, name)))
show(ctypes.CDLL(None))
show(ctypes.CDLL(sys.argv[1]))
show(ctypes.CDLL(None))
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
show(ctypes.CDLL(None))
"""


def test_dlsym_finds_the_same_names(any_mpi):
    Path("names").write_text(" ".join([*sorted(entries_of_shim()), "ompi_mpi_comm_self"]))
    words = [PYTHON, "-c", f"import ctypes, sys\n{LOOKUPS}", library_of(any_mpi)]
    bare, ours = (any_mpi.launch(words, shim=shim).stdout.splitlines() for shim in ((), (SHIM,)))
    assert ours == bare and bare[0] == bare[2] == "" and "MPI_Get_version" in bare[1].split()


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer defines these names ahead of all others")
def test_dladdr_names_the_library_of_a_function(openmpi):
    script = """import ctypes, sys
place, libc = (ctypes.c_char_p * 4)(), ctypes.CDLL(None)
for function in ctypes.CDLL(sys.argv[1]).MPI_Init, libc.fopen:
    print(libc.dladdr(function, place), place[0])"""
    bare, ours = (openmpi.launch([PYTHON, "-c", script, library_of(openmpi)], shim=shim).stdout for shim in ((), (SHIM,)))
    assert ours == bare and "libmpi" in bare


def test_pages_that_the_program_has_made_writable_stay_so(openmpi):
    """Tools that patch the loader's tables make such pages writable."""
    script = """import ctypes, sys
libc = ctypes.CDLL(None)
def protections():
    return [line.split()[:2] for line in open("/proc/self/maps") if "/libc.so" in line]
for addresses, protection in protections():
    start, end = (int(address, 16) for address in addresses.split("-"))
    if protection == "r--p":
        libc.mprotect(ctypes.c_void_p(start), ctypes.c_size_t(end - start), 3)
ctypes.CDLL(sys.argv[1])
print(*(protection for _, protection in protections()))"""
    assert "r--p" not in openmpi.launch([PYTHON, "-c", script, library_of(openmpi)]).stdout.split()


@SETTINGS
def test_a_process_without_mpi_finds_nothing_by_weak_references(openmpi, disable):
    job = openmpi.launch([openmpi.build("without_mpi.c", compiler="cc")], TAUSHIM_DISABLE=disable)
    assert (job.stdout, job.stderr) == ("step 0, found 0\n", "")


def test_perfstubs_finds_us_in_a_rank_unless_it_has_another_tool(openmpi):
    other = part(openmpi, "TOOL", compiler="cc")
    for flags, greeting in ((), ""), ((other,), "the other tool\n"):
        program = openmpi.build("without_mpi.c", "-Wl,--no-as-needed", *flags)
        assert openmpi.launch([program]).stdout == f"{greeting}step 0, found 4\n"
    assert openmpi.launch([openmpi.build("without_mpi.c", "-Wl,--no-as-needed")], TAUSHIM_DISABLE=1).stdout == "step 0, found 3\n"


def test_a_weak_reference_in_a_late_plugin(any_mpi):
    script = ("job = ctypes.CDLL(sys.argv[1]); job.start(); print(ctypes.CDLL(sys.argv[2]).send_if_there()); job.end()")
    job = python(any_mpi, 1, script, part(any_mpi, "PARALLEL"), part(any_mpi, "LARGE", "-Wl,--no-as-needed"))
    is_there = any_mpi.abi != "openmpi"
    assert job.stdout == ("0\n" if is_there else "-1\n") and job.report.counts(0) == ({"MPI_Send_c": 1} if is_there else {})


@SETTINGS
@pytest.mark.parametrize("order", [1, -1], ids=["serial_first", "parallel_first"])
@pytest.mark.parametrize("mpi, fortran", [(OPEN_MPI, "-lmpi_mpifh"), (MPICH, "-lmpichfort")], ids=["openmpi", "mpich"])
def test_a_serial_stand_in_beside_a_real_mpi(mpi, fortran, order, disable):
    solver = part(mpi, "SOLVER", part(mpi, "SERIAL", compiler="cc"), compiler="cc")
    script = f"""solver, job = [ctypes.CDLL(path) for path in sys.argv[1:][::{order}]][::{order}]
job.start(); os.write(1, b"%d %d\\n" % (job.rank(), solver.solver_size())); job.end()"""
    job = python(mpi, 2, script, solver, part(mpi, "PARALLEL", "-Wl,--no-as-needed", fortran), TAUSHIM_DISABLE=disable)
    assert sorted(job.stdout.splitlines()) == ["0 1", "1 1"] and job.notices == []
    assert job.runs == [] if disable else job.report.counts(1) == {"MPI_Comm_rank": 1} and job.report["notes"] == []


def test_the_second_of_two_mpis_runs_as_it_does_and_is_said_to_be_unseen(openmpi, mpich):
    script = "ctypes.CDLL(sys.argv[1]); job = ctypes.CDLL(sys.argv[2]); job.start(); os.write(1, b'%d' % job.rank()); job.end()"
    job = python(mpich, 2, script, part(openmpi, "PARALLEL"), part(mpich, "PARALLEL"))
    [notice] = job.notices
    assert sorted(job.stdout) == ["0", "1"] and "no MPI calls were seen" in notice and "libmpich" in notice


def test_an_mpi_that_is_unloaded_before_its_first_call(mpich):
    script = """import _ctypes
_ctypes.dlclose(ctypes.CDLL(sys.argv[1])._handle)
ctypes.CDLL("libz.so.1"); job = ctypes.CDLL(sys.argv[1]); job.start(); job.rank(); job.end()"""
    assert python(mpich, 1, script, part(mpich, "PARALLEL")).report.counts(0) == {"MPI_Comm_rank": 1}


def test_a_session_in_a_plugin(sessions):
    job = sessions.run(2, sessions.build("host.c", compiler="cc"), part(sessions, "SESSION"))
    assert job.report["complete"] and job.report.counts(1).items() >= {"MPI_Session_init": 1, "MPI_Barrier": 1}.items()


def test_a_fortran_plugin_that_comes_after_mpi_init(mpi):
    script = "job = ctypes.CDLL(sys.argv[1]); job.start(); ctypes.CDLL(sys.argv[2]).synchronize(); job.end()"
    report = python(mpi, 1, script, part(mpi, "PARALLEL"), mpi.library("plugin.F90", "plugin.so")).report
    assert [(site["line"], site["calls"]) for site in report.sites(0, "MPI_Barrier")] == [(line_of("plugin.F90", "plugin"), 1)]


@plain_build
@pytest.mark.parametrize("host_flags, plugin_flags", [
    (["-DMODE=RTLD_DEEPBIND"], []), (["-pg"], []), ([], ["-fno-plt", "-Wl,-z,now,-z,relro"]), ([], ["-Wl,--hash-style=sysv"]),
    ([], ["-nostartfiles"])], ids=["deepbind", "gprof", "no_plt", "old_hash", "no_start_files"])
def test_a_plugin_is_measured_however_it_is_built_and_opened(openmpi, host_flags, plugin_flags):
    plugin = openmpi.library("library.c", "opened.so", "-DBARRIER=opened_barrier", *plugin_flags)
    job = openmpi.run(2, openmpi.build("host.c", *host_flags, compiler="cc"), plugin)
    assert job.stdout == "host done\n" * 2 and job.report.counts(1) == {"MPI_Barrier": 1} and job.report["notes"] == []
    assert Path("gmon.out").exists() == ("-pg" in host_flags)


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer defines these names ahead of all others")
@pytest.mark.parametrize("has_mpi", [False, True])
def test_a_librarys_own_functions_under_libcs_names_are_called(openmpi, has_mpi):
    library = part(openmpi, "OWN_LIBC", "-U_FORTIFY_SOURCE", compiler="cc")
    flags = "-fno-builtin", "-U_FORTIFY_SOURCE", "-Wl,--no-as-needed", library
    program = openmpi.build("without_mpi.c", *flags, compiler=None if has_mpi else "cc")
    assert openmpi.launch([program, "reads"]).stdout.startswith("[log] step 7,")


@plain_build
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("has_mpi", [False, True], ids=["without_mpi", "disabled"])
def test_outside_a_rank_the_shim_makes_no_system_call(openmpi, has_mpi):
    """The loader's own calls do not count, so the shim is compared with a library that does nothing."""
    def calls(library):
        program = openmpi.build("without_mpi.c", "-Wl,--no-as-needed", compiler=None if has_mpi else "cc")
        output_of("strace", "-o", "calls", "-E", f"LD_PRELOAD={library}", "-E", f"TAUSHIM_DISABLE={int(has_mpi)}", program)
        return [name for name in re.findall(r"^(\w+)\(", Path("calls").read_text(), re.M) if name != "mmap"]
    assert calls(SHIM) == calls(part(openmpi, "SERIAL", "-Wl,-z,relro,-z,now", compiler="cc"))


def test_a_disabled_shim_leaves_the_launcher_alone(mpi):
    def names(**options):
        job = mpi.launch([*mpi.launcher(1), "env"], TAUSHIM_DISABLE=1, **options)
        return {line.split("=")[0] for line in job.stdout.splitlines()}
    assert names() - {"LD_PRELOAD"} == names(shim=())


def test_the_shim_asks_for_no_version_of_libc():
    headers = output_of("objdump", "-p", SHIM)
    assert re.findall(r"NEEDED\s+(\S+)", headers) == ["libc.so.6"] and "Version References" not in headers


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="needs musl-gcc")
def test_under_musl_the_shim_is_inert():
    output_of("musl-gcc", PROGRAMS / "without_mpi.c", "-o", "mpirun")
    done = run_command(["./mpirun"], environment={"LD_PRELOAD": str(SHIM), "TAU_VERBOSE": "1"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "step 0, found 0\n", "")


@plain_build
def test_under_an_older_glibc_programs_run():
    """conda-forge's programs are built for it. taushim's core is built for this machine's, and so may not load."""
    loaders = list((SOURCE / "build" / "old-glibc").glob("*/sysroot/lib64/ld-2.*.so"))
    if not loaders or not MPICH_5.is_installed:
        pytest.skip("scripts/setup installs one where there is micromamba")
    old_python = [loaders[0], "--library-path", loaders[0].parent, Path(MPICH_5.tool("python")).resolve()]
    plain = MPICH_5.launch([*old_python, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"])
    assert (plain.stdout, plain.stderr) == ("glibc 2.28\n", "")
    job = MPICH_5.launch([*MPICH_5.launcher(2), *old_python, PROGRAMS / "collectives.py"])
    assert job.stdout == "2.0\n" and ["running unmeasured" in notice for notice in job.notices] == [True] * (not job.runs)
