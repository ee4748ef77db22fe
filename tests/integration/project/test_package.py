"""The tarball and the Debian package, made from this build and used away from it."""
import re
import shutil
from pathlib import Path

import pytest

from jobs import BUILD, COMMAND, PROGRAMS, RUNTIME, SOURCE, output_of, run_command
from tau_files import Profile

pytestmark = pytest.mark.skipif(bool(RUNTIME), reason="a sanitized build is not shipped")

PROJECT = """cmake_minimum_required(VERSION 3.16)
project(linked C)
find_package(taushim {version} REQUIRED)
add_executable(linked {source})
target_link_libraries(linked PRIVATE taushim::api taushim::ttf)
file(WRITE ${{CMAKE_BINARY_DIR}}/found "${{taushim_PRELOAD}} ${{taushim_COMMAND}}")
"""


def requires(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def pack(generator, folder):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    [package] = folder.glob("taushim[-_]*")
    return package


def version():
    return output_of(COMMAND, "--version").split()[1]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    output_of("tar", "-xf", pack("TGZ", tmp_path_factory.mktemp("packed")), "--strip-components=1", "-C", folder)
    return folder


@requires("lmp")
def test_the_tarball_measures_lammps(openmpi, tree):
    command = tree / "bin" / "taushim"
    script = Path("short.in")
    script.write_text(re.sub(r"(?m)^run\s+\d+", "run 100", (SOURCE / "bench" / "lammps-small.in").read_text()))
    job = openmpi.launch([command, "run", "--", *openmpi.launcher(2), "lmp", "-in", script, "-log", "none"], shim=(),
                         LD_DEBUG="files", LD_DEBUG_OUTPUT="loaded")
    assert job.report["complete"] and job.report.counts(1)["MPI_Send"] > 100
    assert "MPI_Allreduce" in output_of(command, "report")
    ours = {Path(path).resolve() for log in Path().glob("loaded.*")
            for path in re.findall(r"calling init: (.*libtaushim.*)", log.read_text())}
    assert len(ours) == 3 and all(path.is_relative_to(tree) for path in ours)


def check_linked_program(mpi, tree, program):
    job = mpi.launch([program], shim=(tree / "lib" / "libtaushim.so",), LD_LIBRARY_PATH=tree / "lib")
    timers = {name.strip(): timer for name, timer in Profile(job.run / "profile.0.0.0").timers.items()}
    assert timers["phase"].calls == 1 and "dynamic_trace_events" in Path("own.edf").read_text()


def test_cmake_finds_the_libraries(openmpi, tree):
    Path("CMakeLists.txt").write_text(PROJECT.format(version=version(), source=PROGRAMS / "linked.c"))
    output_of("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tree}", f"-DCMAKE_C_COMPILER={openmpi.tool('mpicc')}")
    output_of("cmake", "--build", "build")
    assert Path("build/found").read_text() == f"{tree}/lib/libtaushim.so {tree}/bin/taushim"
    check_linked_program(openmpi, tree, "build/linked")


def test_pkg_config_finds_the_libraries(openmpi, tree):
    flags = output_of("pkg-config", "--cflags", "--libs", f"taushim-api = {version()}", "taushim-ttf",
                      environment={"PKG_CONFIG_PATH": str(tree / "lib" / "pkgconfig")})
    output_of(openmpi.tool("mpicc"), PROGRAMS / "linked.c", *flags.split(), "-o", "linked")
    check_linked_program(openmpi, tree, "./linked")


@requires("modulecmd", "man")
@pytest.mark.parametrize("is_linked", [False, True])
def test_the_module_finds_its_tree(tree, is_linked):
    modules = tree / "share" / "modulefiles"
    if is_linked:
        Path("site/taushim").mkdir(parents=True)
        Path("site/taushim", version()).symlink_to(modules / "taushim" / version())
    script = 'eval "$(modulecmd sh load taushim)" && command -v taushim && man -w taushim && taushim env > /dev/null'
    done = run_command(["sh", "-c", script], environment={"MODULEPATH": str(Path("site").resolve() if is_linked else modules)})
    assert (done.stdout.split(), done.stderr) == ([f"{tree}/bin/taushim", f"{tree}/share/man/man1/taushim.1"], "")


def subcommands(*words):
    """Each subcommand under `words`, with its options."""
    options, _, inner = output_of(COMMAND, *words, "--help").partition("Subcommands:")
    yield " ".join(words), set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", options)) - {"--help"}
    for name in re.findall(r"(?m)^  (\w+)", inner):
        yield from subcommands(*words, name)


@requires("man")
def test_the_man_page_names_every_subcommand_and_option(tree):
    shown = run_command(["man", "--warnings", "-l", tree / "share" / "man" / "man1" / "taushim.1"],
                        environment={"MANWIDTH": "200", "LC_ALL": "C"})
    assert shown.stderr == "" and f"taushim {version()}" in shown.stdout
    sections = dict(re.findall(r"(?ms)^   taushim((?: [a-z]+)*)\b(.*?)(?=^ {0,3}\S)", shown.stdout))
    commands = dict(subcommands())
    assert len(commands) > 8
    for name, options in commands.items():
        if not any(other.startswith(name) and other != name for other in commands):
            assert set(re.findall(r"--[a-z][\w-]*", sections[f" {name}"])) == options, name
    assert all(option in shown.stdout for option in commands[""])


@requires("dpkg-shlibdeps", "file")
def test_the_debian_package_has_the_same_files_and_names_its_libraries(tree, tmp_path):
    package = pack("DEB", tmp_path)
    output_of("dpkg-deb", "--extract", package, "root")
    assert {path.relative_to("root/usr") for path in Path("root/usr").rglob("*")} == {
        path.relative_to(tree) for path in tree.rglob("*")}
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert "libdw1" in depends and "libunwind8" in depends and "mpi" not in depends
