"""Builds the programs of ../programs with an MPI's own compilers, and runs them with and without the shim."""
import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]


class Programs:
    """`PROGRAMS / "hangs.c"` is the path of that file, in whichever folder under tests/programs it lies."""
    folder = SOURCE / "tests" / "programs"

    def __truediv__(self, name):
        if Path(name).is_absolute():
            return Path(name)
        paths = list(self.folder.rglob(str(name)))
        assert len(paths) == 1, f"{len(paths)} test programs are called {name}"
        return paths[0]


PROGRAMS = Programs()
BUILD = Path(os.environ.get("TEST_BUILD_DIR", SOURCE / "build"))
SHIM = BUILD / "lib" / "libtaushim.so"
COMMAND = BUILD / "bin" / "taushim"
# A sanitizer's runtime, which must be preloaded first.
RUNTIME = os.environ.get("TEST_SANITIZER_RUNTIME", "")
TIME_OUT = 120

BASE_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": os.environ.get("HOME", "/"),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "ASAN_OPTIONS": "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:verify_asan_link_order=0:"
                    f"suppressions={SOURCE}/tests/integration/sanitizer.supp",
    "UCX_TLS": "self,sm",
    "UCX_LOG_LEVEL": "error",
    # MPI asks hwloc for the machine's devices. That doubles the time of a short job, and loads any OpenCL driver into each
    # rank. PoCL's brings threads, signal handlers and exit handlers, which hang the tests that kill a rank or call exit.
    "HWLOC_COMPONENTS": "-linux:pci,-linux:io,-pci,-opencl,-gl",
    "HWLOC_PLUGINS_PATH": "",
}
# conda-forge's UCX spins for 0.4 s in each rank while it patches mmap and its relatives. Debian's does not, and keeps its hooks.
NO_MEMORY_HOOKS = {"UCX_MEM_EVENTS": "no"}
# The start of a command that undoes both of these shortcuts.
FULL_START = ["env", "-u", "HWLOC_COMPONENTS", "-u", "HWLOC_PLUGINS_PATH", "-u", "UCX_MEM_EVENTS"]


class CommandFailed(Exception):
    """A job or a command ended with another status than was expected."""


def run_command(words, folder=None, environment=None):
    """Runs to the end or the time-out, and leaves no process behind."""
    with subprocess.Popen([str(word) for word in words], cwd=folder, env=BASE_ENVIRONMENT | (environment or {}),
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          errors="replace", start_new_session=True) as process:
        try:
            stdout, stderr = process.communicate(timeout=TIME_OUT)
        except subprocess.TimeoutExpired:
            process.terminate()  # A launcher then ends its ranks, which have groups of their own.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def output_of(*words, **options):
    done = run_command(words, **options)
    if done.returncode != 0:
        raise CommandFailed(f"exit status {done.returncode}\n{done.stderr}")
    return done.stdout


def preload(*libraries, ahead=()):
    """The value of LD_PRELOAD. Libraries in `ahead` come before a sanitizer's runtime, whose interceptors would hide their
    callers."""
    return ":".join(str(library) for library in (*ahead, RUNTIME, *libraries) if library)


def line_of(source, label):
    """The line of a test program that is marked `site: <label>`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"site: {label}" in line)


def entries_of_shim():
    """The MPI functions that the shim intercepts."""
    return set(re.findall(r"_ENTRY\((\w+),", (BUILD / "generated" / "entries.inc").read_text()))


def libraries_of(program):
    return dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", program)))


def library_of(mpi):
    [library] = [path for name, path in libraries_of(mpi.build("processes.c")).items() if re.match(r"libmpi(ch|_abi)?\.", name)]
    return library


class Report:
    def __init__(self, run):
        self.folder = Path(run)
        self.json = json.loads(output_of(COMMAND, "report", run, "--format", "json"))

    def __getitem__(self, key):
        return self.json[key]

    def row(self, rank, function):
        return next(row for row in self["calls"] if (row["rank"], row["function"]) == (rank, function))

    def moved(self, rank, function):
        """Calls, bytes sent and bytes received."""
        row = self.row(rank, function)
        return row["calls"], row["bytes_sent"], row["bytes_received"]

    def counts(self, rank):
        """Calls by function, without those that start and end MPI."""
        bounds = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")
        return {row["function"]: row["calls"] for row in self["calls"]
                if row["rank"] == rank and row["function"] not in bounds}

    def sites(self, rank, function):
        return [row for row in self["sites"] if (row["rank"], row["function"]) == (rank, function)]

    @property
    def matrix(self):
        return {(row["sender"], row["receiver"]): (row["messages"], row["bytes"]) for row in self["matrix"]}


class Job:
    def __init__(self, done, new_runs):
        self.stdout, self.stderr, self.status = done.stdout, done.stderr, done.returncode
        self.runs = new_runs

    @property
    def run(self):
        assert len(self.runs) == 1, self.stderr
        return self.runs[0]

    @property
    def report(self):
        return Report(self.run)

    @property
    def notices(self):
        """Our lines on standard error, other than the summary."""
        return [line for line in self.stderr.splitlines() if line.startswith("taushim: ") and " ran " not in line]


@dataclass
class Mpi:
    name: str
    tools: str  # A pattern for the path of mpirun, mpicc and so on.
    options: tuple = ()
    environment: dict = field(default_factory=dict)
    abi: str = "mpich"
    link_flags: tuple = ()

    def tool(self, name):
        return self.tools.format(name + "_abi" if self.abi == "standard" and name != "mpirun" else name)

    @property
    def is_installed(self):
        back_end = BUILD / "lib" / "taushim" / f"libtaushim-{self.abi}.so"
        return back_end.exists() and shutil.which(self.tool("mpirun")) is not None

    def build(self, source, *flags, name=None, compiler=None):
        """Compiles a test program and returns its path. Programs are cached by their source and flags."""
        source = PROGRAMS / source
        if source.suffix == ".F90" and self.abi == "standard":
            pytest.skip("no library has Fortran bindings for the standard ABI")
        compiler = compiler or self.tool({".c": "mpicc", ".cpp": "mpicxx", ".F90": "mpif90"}[source.suffix])
        words = [compiler, "-g", "-O1", "-D_GNU_SOURCE", "-DOMPI_SKIP_MPICXX", f"-I{SOURCE}", f"-I{PROGRAMS.folder}", source,
                 *flags, *self.link_flags, "-pthread", "-lm"]
        headers = sorted([*PROGRAMS.folder.rglob("*.h"), *(BUILD / "include").glob("*.*")])
        contents = [path.read_bytes() for path in (source, *headers)] + [words]
        folder = BUILD / "programs" / self.name / hashlib.sha1(repr(contents).encode()).hexdigest()[:12]
        program = folder / (name or source.stem)
        if not program.exists():
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / f"draft-{os.getpid()}"
            output_of(*words, "-o", draft, folder=folder, environment=self.environment)
            # Another suite may have built it meanwhile and be running it. Replacing that file would lose its names.
            with contextlib.suppress(FileExistsError):
                os.link(draft, program)
            draft.unlink()
        return program

    def library(self, source, name, *flags):
        return self.build(source, "-shared", "-fPIC", *flags, name=name)

    def instrumented(self, source, *flags):
        """A program that calls the TAU or TAUg API."""
        return self.build(source, "-DPROFILING_ON", f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
                          "-ltaushim-api", *flags)

    def launcher(self, ranks):
        return [self.tool("mpirun"), *self.options, "-n", ranks]

    def launch(self, words, status=0, shim=(SHIM,), **settings):
        """Runs a command in the current folder, by default under the shim."""
        before = set(Path.cwd().rglob("taushim-*"))
        environment = self.environment | ({"LD_PRELOAD": preload(*shim)} if shim else {})
        done = run_command(words, environment=environment | {key: str(value) for key, value in settings.items()})
        if status not in (None, done.returncode):
            raise CommandFailed(f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
        return Job(done, sorted(set(Path.cwd().rglob("taushim-*")) - before))

    def run(self, ranks, source, *arguments, **options):
        program = source if isinstance(source, Path) else self.build(source)
        return self.launch([*self.launcher(ranks), program, *arguments], **options)


OPEN_MPI = Mpi("openmpi", "{}.openmpi", ("--oversubscribe", "--bind-to", "none"),
               {"OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_pml": "ob1",
                "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_odls_base_sigkill_timeout": "0",
                "OMPI_MCA_mpi_yield_when_idle": "1"}, abi="openmpi")
MPICH = Mpi("mpich", "{}.mpich", ("-localhost", "127.0.0.1"))
OPEN_MPI_5 = Mpi("openmpi5", os.environ.get("TEST_OPENMPI5", str(SOURCE / "build" / "openmpi5")) + "/bin/{}",
                 ("--oversubscribe", "--bind-to", "none"),
                 {"OMPI_MCA_btl": "self,sm,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_pml": "ob1",
                  "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran"}
                 | NO_MEMORY_HOOKS, abi="openmpi")


# scripts/matrix installs more MPIs here, and a compiler that can read their Fortran modules.
MATRIX = SOURCE / "build" / "matrix"
NEWER_FORTRAN = shutil.which(MATRIX / "gfortran" / "bin" / "gfortran")


def of_mpich_family(name, folder, **environment):
    folder = Path(folder)
    compilers = {"MPICH_CC": "gcc", "MPICH_CXX": "g++", "MPICH_FC": NEWER_FORTRAN or "gfortran"}
    return Mpi(name, f"{folder}/bin/{{}}", ("-localhost", "127.0.0.1"),
               compilers | {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"} | environment,
               link_flags=(f"-Wl,-rpath,{folder}/lib",))


MPICH_5 = of_mpich_family("mpich5", os.environ.get("TEST_MPICH5", SOURCE / "build" / "mpich5"), **NO_MEMORY_HOOKS)
MPICH_5_ABI = replace(MPICH_5, name="mpich5-abi", abi="standard")
MVAPICH = of_mpich_family("mvapich", MATRIX / "mvapich")
INTEL = of_mpich_family("intel", MATRIX / "intel", I_MPI_ROOT=f"{MATRIX}/intel", I_MPI_FABRICS="shm", I_MPI_PIN="off",
                        I_MPI_HYDRA_IFACE="lo")
INTEL_ABI = replace(INTEL, name="intel-abi", abi="standard")
EVERY_MPI = [OPEN_MPI, OPEN_MPI_5, MPICH, MPICH_5, MPICH_5_ABI, MVAPICH, INTEL, INTEL_ABI]
