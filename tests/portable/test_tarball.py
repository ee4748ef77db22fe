"""The tarball that scripts/tarball makes, which TEST_TARBALL names. scripts/matrix runs these."""
import os
import re
import shutil
from pathlib import Path

import pytest

from jobs import MPICH_5, OPEN_MPI, SOURCE, output_of, run_command

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "ld-linux-x86-64.so.2",
         "ld-linux-aarch64.so.1"}
TOOLS = SOURCE / "build" / "portable" / "tools"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    output_of("tar", "-xf", os.environ["TEST_TARBALL"], "--strip-components=1", "-C", folder)
    return folder


def binaries_in(tree):
    return [path for path in tree.rglob("*") if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]


def test_it_needs_glibc_2_28_and_nothing_else(tree):
    binaries = binaries_in(tree)
    assert {f"libtaushim-{abi}.so" for abi in ("openmpi", "mpich", "standard")} <= {path.name for path in binaries}
    for path in binaries:
        headers = output_of("readelf", "--dynamic", "--version-info", "--wide", path)
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", headers)), path
        assert set(re.findall(r"NEEDED.*\[(.*)\]", headers)) <= GLIBC | {other.name for other in binaries}, path
        assert all(folder.startswith("$ORIGIN") for folders in re.findall(r"PATH\).*\[(.*)\]", headers)
                   for folder in folders.split(":")), path


@pytest.mark.skipif(run_command(["unshare", "--mount", "true"]).returncode != 0 or not shutil.which("lmp"),
                    reason="needs LAMMPS, and the right to mount")
def test_it_measures_lammps_from_a_read_only_folder(tree):
    read_only = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && ! touch "$0" && exec "$@"', tree]
    command = tree / "bin" / "taushim"
    job = OPEN_MPI.launch([*read_only, command, "run", "--trace", "--sample", "--", *OPEN_MPI.launcher(2), "lmp", "-in",
                           SOURCE / "bench" / "lammps-small.in", "-log", "none"], shim=(),
                          LD_DEBUG="files", LD_DEBUG_OUTPUT="loaded")
    report = job.report
    assert job.notices == [] and report["complete"] and report.counts(1)["MPI_Send"] > 100000
    assert any("Verlet::run" in row["path"] and "Input::file" in row["path"] for row in report["paths"])
    assert any("PairLJCut::compute" in row["function"] for row in report["samples"])

    ranks = [text for log in Path().glob("loaded.*") if "libtaushim-core.so" in (text := log.read_text())]
    assert len(ranks) == 2 and all("taushim-libunwind" in text and "/bundled/" not in text for text in ranks)
    assert "analysed 2 ranks" in OPEN_MPI.launch([*read_only, *OPEN_MPI.launcher(2), tree / "bin" / "taushim-analyze"],
                                                 shim=()).stderr
    assert "MPI_Allreduce" in output_of(*read_only, command, "report")
    output_of(*read_only, command, "convert", job.run, "--to", "otf2", "-o", "archive")
    output_of("otf2-print", "--silent", "-Werror", next(Path("archive").glob("*.otf2")))


def test_a_job_and_its_report_run_on_glibc_2_28_itself(tree):
    [libraries] = TOOLS.glob("*/sysroot/lib64")
    old = [libraries / "ld-2.28.so", "--library-path", libraries]
    [compiler] = TOOLS.glob("bin/*-conda-linux-gnu-gcc")
    mpi = Path(MPICH_5.tool("mpirun")).parents[1]
    program = MPICH_5.build("messages.c", f"-I{mpi}/include", f"-L{mpi}/lib", "-lmpi", "-ldl", compiler=compiler)
    job = MPICH_5.launch([*MPICH_5.launcher(2), *old, program, "ring"], shim=(tree / "lib" / "libtaushim.so",), TAU_TRACE=1)
    assert job.notices == [] and job.report.matrix == {(0, 1): (10, 4000), (1, 0): (10, 8000)}
    assert "messages.c" in output_of(*old, tree / "bin" / "taushim", "report")
