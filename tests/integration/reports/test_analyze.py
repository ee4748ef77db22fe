"""taushim-analyze, against the analysis that `taushim report` makes by itself. TEST_SEEDS=20 tries more programs."""
import os
import re
import shutil
from pathlib import Path

import pytest

from jobs import BUILD, COMMAND, RUNTIME, SHIM, SOURCE, Report, output_of
from random_programs import Program

ANALYZE = BUILD / "bin" / "taushim-analyze"


def analyze(mpi, processes, *arguments, **options):
    return mpi.launch([*mpi.launcher(processes), ANALYZE, *arguments], **{"shim": (SHIM,)} | options)


def verdict(run):
    report = Report(run)
    return {key: report[key] for key in ("waits", "critical_path", "findings", "budget", "notes")}


def random_run(mpi, seed, ranks):
    Path("random.c").write_text(Program(seed, ranks, steps=60, is_for_mpich=False).source)
    return mpi.run(ranks, mpi.build(Path("random.c").resolve(), "-O0", "-w"), TAU_TRACE=1, TAU_MAX_RECORDS=64).run


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", 2))))
def test_any_number_of_processes_give_the_serial_result(openmpi, seed):
    run = random_run(openmpi, seed, 4 + 3 * (seed % 2))
    serial, stored = verdict(run), set()
    assert serial["waits"] and serial["critical_path"]
    for processes in 1, 2, 5:
        assert analyze(openmpi, processes, run).runs == []
        stored.add((run / "data" / "analysis").read_bytes())
    # Without the journals, only the stored analysis can give this.
    for journal in run.glob("data/*.journal"):
        journal.unlink()
    assert len(stored) == 1 and verdict(run) == serial


def test_it_runs_on_the_library_of_its_launcher(openmpi, mpich):
    run = random_run(openmpi, 0, 4)
    serial = verdict(run)
    assert "analysed 4 ranks in 2 processes" in analyze(mpich, 2).stderr and verdict(run) == serial


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer keeps freed memory")
def test_each_process_reads_only_its_share(openmpi):
    run = openmpi.run(4, "messages.c", "many_barriers", TAU_TRACE=1).run
    read = [float(re.search(r"read (\S+) MB", analyze(openmpi, processes, run).stderr)[1]) for processes in (1, 2, 4)]
    assert read[0] > read[1] > read[2]


def test_a_stored_analysis_that_does_not_fit_is_not_used(openmpi):
    first, second = (random_run(openmpi, seed, 4) for seed in range(2))
    serial = verdict(second)
    analyze(openmpi, 2, first)
    whole = (first / "data" / "analysis").read_bytes()
    for content, cause in (whole, "another run's"), (whole[:-3], "damaged"), (b"", "damaged"):
        (second / "data" / "analysis").write_bytes(content)
        now = verdict(second)
        assert now["waits"] == serial["waits"] and any(cause in note for note in now["notes"])


def test_a_mistake_is_told_once(openmpi):
    untraced = openmpi.run(2, "messages.c", "ring").run
    for arguments, cause in ([untraced], "TAU_TRACE=1"), (["nowhere"], "nowhere"):
        [notice] = analyze(openmpi, 2, *arguments, status=1).notices
        assert cause in notice
    assert "cannot load MPI" in openmpi.launch([ANALYZE, "--mpi", "libnone.so"], status=1).stderr


def test_a_stored_analysis_of_this_version_opens():
    """The ring on 4 ranks."""
    run = Path(shutil.copytree(SOURCE / "tests" / "fixtures" / "format-1-analysed", "run"))
    stored = verdict(run)
    (run / "data" / "analysis").unlink()
    afresh = verdict(run)
    assert stored["waits"] and stored["critical_path"] and all(stored[key] == afresh[key] for key in ("waits", "notes"))
    assert "messages matched" in output_of(COMMAND, "trace", "check", run)
