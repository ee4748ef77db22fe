"""Foreign, endless, huge and damaged inputs get a true report, or a refusal that names the cause and the limit."""
import gzip
import json
import os
import shutil
import struct
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, SOURCE, Report, run_command
from made_up_profiles import packed, profile_text, snapshot_text
from made_up_ring import write_ring

HUGE = 1 << 36
ROWS = {".TAU application": (1, 7, 1, 3), "MPI_Init()": (1, 0, 0, 0), "MPI_Finalize()": (1, 0, 0, 0), "MPI_Send()": (5, 0, 2, 2)}
PPK_START = b"\0P\0P\0K" + struct.pack(">4IH4s", 1, 1, 0, 1, 4, b"TIME")
NOT_REGULAR = "not a regular file, but a pipe or a device"


def limited(*words, kilobytes=2_000_000):
    """A sanitizer reserves terabytes of addresses, so it runs without the limit."""
    return run_command(["sh", "-c", f'ulimit -v {"unlimited" if RUNTIME else kilobytes}; exec "$@"', "sh", COMMAND, *words])


def refusal(*words, **limit):
    done = limited(*words, **limit)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    return done.stderr


def json_report(*words):
    done = limited("report", *words, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_profile(rank, thread=0, rows=ROWS):
    Path(f"profile.{rank}.0.{thread}").write_text(profile_text(rows))


def make_sparse(path):
    Path(path).touch()
    os.truncate(path, HUGE)


def link_to_device(path):
    Path(path).symlink_to("/dev/zero")


@pytest.mark.parametrize("make", [os.mkfifo, link_to_device])
@pytest.mark.parametrize("name", ["x.ppk", "tauprofile.xml", "profile.0.0.0", "snapshot.0.0.0"])
def test_a_pipe_or_device_is_no_profile(make, name):
    make(name)
    for words in (["report", "."], ["report", name], ["metadata", "."], ["diff", ".", "."], ["scaling", "."]):
        assert f"{name}: {NOT_REGULAR}" in refusal(*words)


@pytest.mark.parametrize("name, start, cause", [
    ("out.h5", "", "by its first 64 KiB, it is no profile.N.C.T, no .ppk and no merged TAU profile"),
    ("profile.0.0.0", "", "the line at byte 0 is longer than the limit of 64.0 MiB"),
    ("tauprofile.xml", "<profile_xml></profile_xml><profile_xml>",
     "the XML element at byte 27 is longer than the limit of 256 MiB"),
])
def test_a_huge_file_is_refused_without_being_read_whole(name, start, cause):
    Path(name).write_text(start)
    make_sparse(name)
    assert f"{name}: {cause}" in refusal("report", name)


@pytest.mark.parametrize("content, cause", [
    (gzip.compress(bytes(1 << 20)) * 3000, "no .ppk"),
    (gzip.compress(PPK_START + struct.pack(">I", 10**8)), "a list in it has 100000000 entries, and the limit is 4194304"),
    (gzip.compress(PPK_START + struct.pack(">9I", 0, 0, 0, 1, 0, 0, 0, 0, 0)), "no main thread with timers"),
    (packed([ROWS | {"f": (1, 0, float("nan"), 1)}], {}), "nan is no count or time: the limit is 1e15"),
    (packed([ROWS], {})[:-20], "cannot read it: unexpected end of file"),
    (packed([ROWS], {})[:-8] + bytes(8), "cannot read it: incorrect data check"),
    (b"<profile_xml>" + b"<a>" * 10**5 + b"</a>" * 10**5 + b"</profile_xml>", "it has no <thread>"),
], ids=["zeros", "long list", "no rows", "nan", "cut", "checksum", "nested"])
def test_a_bad_packed_or_merged_profile_is_refused(content, cause):
    Path("job").write_bytes(content)
    said = refusal("report", "job")
    assert said.startswith("taushim: job: ") and cause in said


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer cannot run under a limit on addresses")
def test_a_lack_of_memory_is_told_with_its_limit():
    # Each of 20,000 threads has a row whose name takes 60 kB.
    names = struct.pack(">IIH", 0, 1, 60000) + b"f" * 60000 + struct.pack(">III", 0, 0, 20000)
    threads = b"".join(struct.pack(">5I4dI", rank, 0, 0, 1, 0, 1, 0, 1, 1, 0) for rank in range(20000))
    Path("job.ppk").write_bytes(PPK_START + names + threads)
    assert refusal("report", "job.ppk", kilobytes=300 << 10) == (
        "taushim: out of memory: the input needs more than 300 MiB, the limit that `ulimit -v` sets\n")


@pytest.mark.parametrize("rank", [1 << 22, 16_000_000, 2**31 - 1])
def test_a_stray_rank_number_is_refused(rank):
    write_profile(0)
    write_profile(rank)
    assert "the limit is 4194304 ranks" in refusal("report", ".", "--format", "json")


def test_a_few_ranks_of_a_large_job_are_reported():
    write_profile(0)
    write_profile(1_000_000)
    report = limited("report", ".").stdout
    assert "3.00 s on 2 of 1000001 ranks" in report and "no data from ranks 1-999999" in report


@pytest.mark.parametrize("row", [(1, 0, 9e8, 9e8), (9e14, 0, 1, 1)], ids=["time", "calls"])
def test_sums_that_would_overflow_are_refused(row):
    write_profile(0, rows=ROWS | {f"MPI_Send{number}()": row for number in range(21)})
    assert "profile.0.0.0: the timers of rank 0 add up to more than the limit of 1e15 calls or 1e10 s" in refusal("report", ".")


def test_deep_call_paths_change_no_figure():
    paths = {" => ".join([".TAU application", *["f"] * depth, "MPI_Send()"]): (5, 0, 2, 2) for depth in (*range(300), 100_000)}
    write_profile(0, rows=ROWS | paths)
    assert [(row["seconds"], row["mpi_seconds"]) for row in json_report(".")["ranks"]] == [(3, 2)]


def test_names_cannot_steer_a_terminal_or_a_browser():
    write_profile(0, rows=ROWS | {"\033[2J</script><img src=x>": (1, 0, 0.5, 0.5)})
    text, page = (limited("report", ".", "--format", form).stdout for form in ("text", "html"))
    assert r"\x1b[2J</script>" in text and "\033" not in text + page and "img src=x" in page and "<img src=x" not in page


def test_a_merged_profile_may_be_longer_than_any_limit():
    padding = gzip.compress(b"<profile_xml>" + b" " * (1 << 20) + b"</profile_xml>")
    Path("tauprofile.xml.gz").write_bytes(
        gzip.compress(snapshot_text(0, ROWS).encode()) + padding * 260 + gzip.compress(snapshot_text(1, ROWS).encode()))
    done = limited("report", ".", kilobytes=250 << 10)
    assert "3.00 s on 2 ranks" in done.stdout, done.stderr


def test_an_end_tag_in_the_metadata_ends_nothing():
    pair = "<attribute><name>Command Line</name><value><![CDATA[grep </profile_xml> </profile_xml>]]></value></attribute>"
    Path("tauprofile.xml").write_text(snapshot_text(0, ROWS).replace("<metadata>", "<metadata>" + pair))
    assert Report(".")["metadata"]["shared"] == {"Command Line": "grep </profile_xml> </profile_xml>"}


def cut_short(path):
    Path(path).write_text(profile_text(ROWS)[:-60])


@pytest.mark.parametrize("damage, cause", [(cut_short, "line 6: a row has 5 numbers"), (Path.touch, "the file is empty"),
                                           (os.mkfifo, NOT_REGULAR), (make_sparse, "the line at byte 0")])
@pytest.mark.parametrize("lost", [0, 2])
def test_a_rank_whose_main_thread_is_damaged_is_left_out(lost, damage, cause):
    for rank in range(3):
        write_profile(rank)
        write_profile(rank, 1)
    Path(f"profile.{lost}.0.0").unlink()
    damage(Path(f"profile.{lost}.0.0"))
    report = json_report(".")
    assert (report["complete"], report["world_size"], report["missing_ranks"]) == (False, 3, [lost])
    assert [(row["rank"], row["calls"]) for row in report["calls"] if row["function"] == "MPI_Send"] == [
        (rank, 10) for rank in range(3) if rank != lost]
    assert report["notes"][0] == f"incomplete: no data from rank {lost}"
    assert f"profile.{lost}.0.0: {cause}" in report["notes"][1] and report["notes"][1].endswith(f"; rank {lost} is left out")
    assert cause in refusal("report", ".", "--rank", lost) and cause in refusal("metadata", ".", "--rank", lost)


def test_a_rank_that_lacks_another_thread_counts_but_is_not_called_whole():
    for rank in range(2):
        write_profile(rank)
        write_profile(rank, 1, {".TAU application": (1, 1, 2, 3), "MPI_Recv()": (1, 0, 1, 1)})
    assert Report(".")["complete"]
    cut_short("profile.1.0.1")
    report = Report(".")
    assert (report["complete"], report["missing_ranks"]) == (False, [])
    assert (report.counts(0), report.counts(1)) == (dict(MPI_Send=5, MPI_Recv=1), dict(MPI_Send=5))
    assert "incomplete: the figures lack threads whose files cannot be read" in report["notes"]
    for words in (["report", "--format", "csv"], ["metadata"], ["diff", "."], ["scaling"]):
        assert "; thread 1 of rank 1 is left out" in limited(*words, ".").stderr
    assert "is incomplete" in limited("diff", ".", ".", "--fail-over", "5%").stderr


def test_many_damaged_snapshots_make_few_notes():
    for rank in range(64):
        Path(f"snapshot.{rank}.0.0").write_text(snapshot_text(rank, ROWS)[:None if rank % 2 else -30])
    report = Report(".")
    assert report["missing_ranks"] == list(range(0, 64, 2)) and [row["rank"] for row in report["ranks"]] == list(range(1, 64, 2))
    assert sum("bad XML" in note for note in report["notes"]) == 10 and "22 more files cannot be read" in report["notes"]


@pytest.mark.parametrize("make, cause", [(os.mkfifo, NOT_REGULAR), (link_to_device, NOT_REGULAR),
                                         (make_sparse, "longer than the limit of 256 MiB")])
@pytest.mark.parametrize("command", [["trace", "dump"], ["trace", "merge"], ["trace", "check"], ["convert", "--to", "perfetto"]])
def test_an_endless_event_table_is_refused(make, cause, command):
    make("odd.edf")
    said = refusal(*command, write_ring() / "trace" / "tau.trc", "--events", "odd.edf")
    assert "odd.edf" in said and cause in said


def test_a_trace_ends_where_only_zeros_follow():
    trace = write_ring() / "trace" / "tau.trc"
    size, listing = trace.stat().st_size, limited("trace", "dump", trace).stdout
    make_sparse(trace)
    done = limited("trace", "dump", trace)
    assert done.stdout == listing and f"{trace}: at byte {size}: it has only zeros here" in done.stderr
    assert limited("trace", "check", trace).stdout.startswith("broken: ")


def stored_run(name="format-1"):
    return Path(shutil.copytree(SOURCE / "tests" / "fixtures" / name, "taushim-stored"))


@pytest.mark.parametrize("make, cause", [(os.mkfifo, NOT_REGULAR), (link_to_device, NOT_REGULAR),
                                         (make_sparse, "longer than the limit of 1.00 GiB")])
@pytest.mark.parametrize("name, commands", [
    ("rank-1.dat", ["report", "metadata", "status", "runs", "trace check"]),
    ("rank-1.communicators", ["report", "trace check"]),
    ("analysis", ["report"])])
def test_an_endless_file_in_a_run_is_named(make, cause, name, commands):
    run = stored_run()
    (run / "data" / name).unlink(missing_ok=True)
    make(run / "data" / name)
    if (make, name) == (make_sparse, "rank-1.dat"):
        cause = "not a taushim data file"  # Its header is read first, and the rest never.
    for command in commands:
        done = limited(*command.split(), run)
        assert done.returncode in (0, 1) and name in done.stdout + done.stderr and cause in done.stdout + done.stderr, command


@pytest.mark.parametrize("make", [os.mkfifo, link_to_device, make_sparse])
def test_a_report_does_without_an_endless_launch_file_or_views(make):
    run = stored_run()
    calls = Report(run)["calls"]
    for name in ("data/launch", "views.jsonl"):
        (run / name).unlink(missing_ok=True)
        make(run / name)
    assert json_report(run)["calls"] == calls
    assert "views.jsonl could not be read" in limited("report", run, "--format", "html").stdout


def test_the_null_device_is_an_empty_file_of_settings():
    assert run_command([COMMAND, "env"], environment={"TAU_CONF": "/dev/null"}).stderr == ""
