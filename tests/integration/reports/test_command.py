"""The taushim command, mostly on the stored run of format version 1: the ring scenario on 2 ranks, traced."""
import csv
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from jobs import BASE_ENVIRONMENT, BUILD, COMMAND, RUNTIME, SHIM, SOURCE, TIME_OUT, Report, output_of, run_command


@pytest.fixture
def run():
    return Path(shutil.copytree(SOURCE / "tests" / "fixtures" / "format-1", "taushim-stored"))


def table(run, name):
    return list(csv.reader(output_of(COMMAND, "report", run, "--format", "csv", "--table", name).splitlines()))


def refusal(*words):
    done = run_command([COMMAND, *words])
    assert done.returncode != 0 and done.stdout == ""
    return done.stderr


def test_format_version_1_opens_whole(run):
    report = Report(run)
    assert report["complete"] and report.matrix == {(0, 1): (10, 4000), (1, 0): (10, 8000)}
    assert report.counts(1) == dict(MPI_Isend=10, MPI_Recv=10, MPI_Wait=10, MPI_Allreduce=10, MPI_Bcast=1)
    assert report.sites(1, "MPI_Isend")[0]["caller"] == "ring" and report["metadata"]["shared"]["OS Name"] == "Linux"


def test_csv_columns(run):
    assert table(run, "calls")[0][:6] == "rank function calls seconds bytes_sent bytes_received".split()
    assert table(run, "sites")[0][:7] == "rank function caller file line calls seconds".split()
    assert table(run, "MATRIX") == [["sender", "receiver", "messages", "bytes"], ["0", "1", "10", "4000"],
                                    ["1", "0", "10", "8000"]]


def test_the_text_report_of_the_newest_run_here(run):
    output_of(COMMAND, "report", "-o", "report.txt")
    text = Path("report.txt").read_text()
    assert "on 2 ranks" in text and "MPI_Isend in ring (messages.c:" in text and "20 messages with 11.7 KiB" in text


@pytest.mark.parametrize("damage, cause", [
    (lambda data: b"", "empty"),
    (lambda data: b"hello" * 100, "not a taushim data file"),
    (lambda data: data[:len(data) // 2], "damaged"),
    (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "checksum"),
    (lambda data: data[:8] + b"\x63" + data[9:], "format version 99 is newer"),
])
def test_a_bad_file_is_refused_by_name(run, damage, cause):
    file = run / "data" / "rank-1.dat"
    file.write_bytes(damage(file.read_bytes()))
    Path("kept").write_text("earlier")
    for words in (["report", run, "-o", "kept"], ["report", run, "--format", "json"], ["metadata", run]):
        message = refusal(*words)
        assert str(file) in message and cause in message
    assert Path("kept").read_text() == "earlier"


def test_mistakes_are_named(run):
    assert "absent" in refusal("report", "absent")
    assert "ranks 0-1" in refusal("metadata", run, "--rank", "2")
    assert "yaml" in refusal("report", "--format", "yaml")
    assert "absent/x" in refusal("report", "-o", "absent/x")
    assert "cannot run absent" in refusal("run", "--", "absent")


@pytest.mark.parametrize("words, advice, example", [
    ("reprot", "no command reprot; did you mean report?", "report"),
    ("scale a b", "did you mean scaling?", "scaling"),
    ("frobnicate", "no command frobnicate\nChoose from: run, report", "run"),
    ("trace dmup", "did you mean dump?", "trace dump"),
    ("report --formt json", "no option --formt; did you mean --format?", "report"),
    ("report --tabel=sites", "did you mean --table?", "report"),
    ("report --table site", "no --table site; did you mean sites?", "report"),
    ("convert --to prefetto", "did you mean perfetto?", "convert"),
    ("run --trcae -- true", "did you mean --trace?", "run"),
    ("run --name a/b -- true", "without a slash", "run"),
    ("run --trace", "A command to run is required", "run"),
])
def test_a_typo_gets_the_nearest_word_and_an_example(words, advice, example):
    done = run_command([COMMAND, *words.split()])
    assert (done.returncode, done.stdout) == (2, "") and advice in done.stderr
    assert f"\nExample: taushim {example} " in done.stderr


def test_the_suffix_chooses_the_format(run):
    for name, start in (("x.html", "<!doctype html"), ("x.JSON", "{"), ("x.csv", "rank,function"), ("x.out", "taushim:")):
        output_of(COMMAND, "report", "stored", "-o", name)
        assert Path(name).read_text().lower().startswith(start)
    output_of(COMMAND, "report", "-o", "x.html", "--format", "json")
    assert json.loads(Path("x.html").read_text())["complete"]
    assert "will hold text" in run_command([COMMAND, "diff", run, run, "-o", "x.html"]).stderr


def test_an_empty_table_says_what_would_fill_it(run):
    done = run_command([COMMAND, "report", "--table", "samples", "--format", "csv"])
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 1 and "taushim run --sample" in done.stderr
    assert "is empty" not in run_command([COMMAND, "report", "--table", "matrix"]).stderr


def test_the_flags_of_run_are_settings(openmpi):
    words = [COMMAND, "run", "--trace", "--sample", "--name", "first", "--dir=all/runs", "--", *openmpi.launcher(1),
             openmpi.build("processes.c"), "hello"]
    job = openmpi.launch(words, shim=(), LD_PRELOAD=RUNTIME)
    assert job.run == Path("all/runs/taushim-first").resolve() and "no MPI job" not in job.stderr
    settings = job.report["metadata"]["shared"]
    assert (settings["TAU_TRACE"], settings["TAU_SAMPLING"]) == ("on", "on")
    echoed = run_command([COMMAND, "run", "echo", "--trace", "--", "-x"], environment=dict(LD_PRELOAD=RUNTIME))
    assert echoed.stdout == "--trace -- -x\n"


def test_run_says_when_it_saw_no_job(openmpi):
    # The installation is copied, or jobs of other tests that load the same recorder would count.
    for folder, file in (("bin", COMMAND), ("lib", SHIM)):
        Path(folder).mkdir()
        shutil.copy(file, folder)
    done = run_command(["bin/taushim", "run", "--", "sh", "-c", "exit 7"], environment=dict(LD_PRELOAD=RUNTIME))
    assert done.returncode == 7 and "no MPI job was seen" in done.stderr
    Path("elsewhere").mkdir()
    program = [openmpi.build("processes.c"), "hello"]
    for words in ([COMMAND, "run", "env", "-C", "elsewhere", *openmpi.launcher(1), *program],
                  [*openmpi.launcher(2), COMMAND, "run", *program]):
        job = openmpi.launch(words, shim=(), LD_PRELOAD=RUNTIME)
        assert job.report["complete"] and "no MPI job" not in job.stderr


@pytest.mark.parametrize("sent, trap, status", [
    (signal.SIGTERM, "trap 'exit 5' TERM;", 5), (signal.SIGUSR1, "", -signal.SIGUSR1), (signal.SIGKILL, "", -signal.SIGKILL)])
def test_run_passes_signals_on(sent, trap, status):
    reader, writer = os.pipe()
    with subprocess.Popen([COMMAND, "run", "sh", "-c", f"{trap} echo ready; read line"], stdin=reader, stdout=subprocess.PIPE,
                          env=BASE_ENVIRONMENT | dict(LD_PRELOAD=RUNTIME)) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            process.send_signal(sent)
            process.communicate(timeout=TIME_OUT)  # The pipe closes only when the command has ended too.
        finally:
            os.close(reader)
            os.close(writer)
    assert process.returncode == status


def test_a_formula_in_a_name_stays_text(openmpi):
    program = Path(shutil.copy(openmpi.build("processes.c", "-s"), "=1+1,2")).resolve()
    [site] = [row for row in table(openmpi.run(1, program, "hello").run, "sites") if row[1] == "MPI_Barrier"]
    assert site[2].startswith("'=1+1,2+0x")


def test_an_installed_tree_can_be_moved(mpi):
    output_of("cmake", "--install", BUILD, "--prefix", Path("first").resolve())
    tree = Path("first").rename("second").resolve()
    assert (tree / "include").is_dir()
    job = mpi.launch([tree / "bin" / "taushim", "run", "--", *mpi.launcher(2), mpi.build("processes.c"), "hello"],
                     shim=(), LD_PRELOAD=RUNTIME, LD_DEBUG="files")
    assert job.report["complete"] and str(BUILD / "lib") not in job.stderr


def test_diff_shows_changes_and_fails_over_a_limit(openmpi):
    quick = openmpi.run(1, "faults.c", "imbalance").run
    slow = openmpi.run(2, "faults.c", "balanced", TAU_CALLPATH=1).run
    text = output_of(COMMAND, "diff", quick, slow, "--fail-over", "1000%")
    assert "TAU_CALLPATH: off -> on" in text and "on 2 times the ranks" in text and "pid" not in text
    changes = json.loads(output_of(COMMAND, "diff", quick, slow, "--format", "json"))
    calls = {row["name"]: [row[run] and row[run]["calls"] for run in "ab"] for row in changes["calls"]}
    assert calls == dict(MPI_Allreduce=[3, None], MPI_Comm_rank=[3, None], MPI_Sendrecv=[None, 6], MPI_Barrier=[None, 6])
    assert changes["scaling"]["speedup"] == pytest.approx(Report(quick)["seconds"] / Report(slow)["seconds"])
    failed = run_command([COMMAND, "diff", quick, slow, "--fail-over", "10 %"])
    assert (failed.returncode, failed.stdout) == (1, text) and "over the limit of 10%" in failed.stderr
    assert run_command([COMMAND, "diff", slow, quick, "--fail-over", "0"]).returncode == 0
    assert "2,5% is not a percentage" in refusal("diff", quick, slow, "--fail-over", "2,5%")


def test_an_incomplete_run_says_so_in_every_report(run):
    whole = shutil.copytree(run, "whole")
    (run / "data" / "rank-1.dat").unlink()
    for words in (["report", run, "--format", form] for form in ("text", "json", "csv", "html")):
        done = run_command([COMMAND, *words])
        assert done.returncode == 0 and "incomplete: no data from rank 1" in done.stdout + done.stderr
    done = run_command([COMMAND, "diff", whole, run, "--fail-over", "10%"])
    assert done.returncode == 1 and "no data from rank 1" in done.stdout and "B is incomplete" in done.stderr


def test_a_synthetic_job_has_the_fault_that_was_planted():
    output_of(BUILD / "bench" / "scale" / "synthesize", "run", "--ranks=100", "--sites=20")
    report = Report("run")
    finding = report["findings"][0]
    assert finding["line"] == 88 and finding["ranks"] == [*range(64), *range(80, 100)]
    assert [row["rank"] for row in report["ranks"]] == list(range(100)) and len(report["sites"]) == 2000


def test_a_stored_run_with_a_joint_data_file_opens_whole():
    run = SOURCE / "tests" / "fixtures" / "format-1-joint"
    report = Report(run)
    assert report["complete"] and [report.counts(rank) for rank in range(3)] == [dict(MPI_Barrier=6)] * 3
    assert {"recursive", "step void (void)"} <= {row["timer"] for row in report["timers"]}
    assert 'solver: <last> & "best"' in output_of(COMMAND, "metadata", run, "--rank", 2)
    assert "round 1 (last)" in output_of(COMMAND, "watch", run)
