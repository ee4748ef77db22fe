"""The trace commands on files that TAU wrote, or that are made up in its format."""
import os
import pty
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from jobs import BASE_ENVIRONMENT, BUILD, COMMAND, SOURCE, TIME_OUT, output_of, run_command
from made_up_ring import each_ring
from tau_files import LAYOUTS, Trace
from viewers import Otf2, Perfetto, taushim

TABLE = """7 dynamic_trace_events
1 TAU_USER 0 "outer " EntryExit
2 TAU_USER 0 "say "é" \x1b[2J " EntryExit
60000 TRACER 0 "EV_INIT" none
60003 TRACER 0 "FLUSH_CLOSE" none
60005 TRACER 0 "WALL_CLOCK" none
60007 TAU_MESSAGE -7 "MESSAGE_SEND" par
60008 TAU_MESSAGE -8 "MESSAGE_RECV" par
"""
SEND, RECEIVE = 60007, 60008


def make_trace(node, *body, layout="32-little"):
    """`body` is of (event, parameter, time)."""
    end = body[-1][2]
    records = [(60000, 3, 10), *body, (60003, 0, end), (60005, 0, end)]
    path = Path(f"tautrace.{node}.0.0.trc")
    path.write_bytes(b"".join(struct.pack(LAYOUTS[layout], event, node, 0, *rest) for event, *rest in records))
    Path(f"events.{node}.edf").write_text(TABLE, newline="\r\n")
    return path


def rows(listing):
    return [line for line in listing.splitlines() if line and not line.startswith("#")]


@each_ring
@pytest.mark.parametrize("layout", LAYOUTS)
def test_our_merge_of_taus_files_is_taus(find_ring, layout):
    traces = find_ring() / "trace"
    listed = rows((traces / "tau.dump").read_text())
    taushim("trace", "merge", traces, "--layout", layout, "-o", "all.trc")
    assert Path("all.trc").stat().st_size == len(listed) * struct.calcsize(LAYOUTS[layout])
    assert rows(taushim("trace", "dump", "all.trc").stdout) == listed


@each_ring
@pytest.mark.parametrize("source", ["", "tau.trc"])
def test_taus_files_convert(find_ring, source):
    source = find_ring() / "trace" / source
    assert taushim("trace", "check", source).stdout.endswith("4 threads, 40 messages matched\n")
    for name in ("otf2", "perfetto", "tau"):
        taushim("convert", source, "--to", name)
    otf2, perfetto = Otf2("traces.otf2"), Perfetto("trace.pftrace")
    assert set(otf2.fields("MPI_RECV", "Sender", "Length")) == {(str(rank), str(400 * (rank + 1))) for rank in range(4)}
    assert otf2.counts["MPI_SEND"] == otf2.counts["MPI_RECV"] == len(perfetto.arrows) == len(perfetto.named("MPI_Recv")) == 40
    assert perfetto.counters["Rank 3, Message size for broadcast"] == [70000]
    assert not any(" | " in name for name in perfetto.counters)
    assert {send.peer for send in Trace(Path(), 3).sends} == {0} and Trace(Path(), 3).calls["MPI_Allreduce"] == 10


@pytest.mark.parametrize("body, complaint", [
    ([(1, 1, 20), (2, 1, 21), (1, -1, 22), (2, -1, 23)], "at record 4: node 0, thread 0: outer is left before"),
    ([(1, -1, 20)], "outer is left but was not entered"),
    ([(1, 1, 20)], "outer is never left"),
    ([(1, 1, 20), (1, -1, 15)], "at byte 48: time runs backwards by 5 us"),
    ([(9, 1, 20)], "at byte 24: event 9 is not defined in events.0.edf"),
    ([(RECEIVE, 8, 20), (SEND, 8, 27)], "1 receive precedes its send, by up to 7")])
def test_check_fails_on_a_broken_trace_which_still_converts(body, complaint):
    path = make_trace(0, *body)
    assert complaint in taushim("trace", "check", path, status=1).stderr
    taushim("convert", path, "--to", "otf2")
    assert Otf2("traces.otf2").counts["ENTER"] == sum(event < 3 and parameter == 1 for event, parameter, _ in body)


def test_unmatched_messages_only_warn():
    said = taushim("trace", "check", make_trace(0, (SEND, 1 << 24, 20), (RECEIVE, 2 << 24, 21))).stderr
    assert "1 send without a receive" in said and "1 receive without a send" in said


def test_names_stay_text_in_every_format():
    path = make_trace(3, (2, 1, 20), (2, -1, 30), layout="64-little")
    shown = r'say "é" \x1b[2J'
    assert f'"{shown} "' in taushim("trace", "dump", path).stdout
    taushim("convert", path, "--to", "perfetto")
    assert [(call.name, call.end - call.begin) for call in Perfetto("trace.pftrace").slices] == [(shown, 10000)]
    taushim("convert", path, "--to", "otf2")
    assert shown in Otf2("traces.otf2").text


def test_a_truncated_trace_yields_its_prefix_and_merges_into_a_whole_one():
    path = make_trace(0, (1, 1, 20), (2, 1, 21), (2, -1, 22), (1, -1, 23))
    path.write_bytes(path.read_bytes()[:100])
    dumped = taushim("trace", "dump", path)
    assert len(rows(dumped.stdout)) == 4 and f"{path}: at byte 96: it is cut short" in dumped.stderr
    taushim("trace", "check", path)
    taushim("trace", "merge", path)
    assert [row.split()[-1] for row in rows(taushim("trace", "dump", "tau.trc").stdout)[4:]] == ['"FLUSH_CLOSE"', '"WALL_CLOCK"']


@pytest.mark.parametrize("command", [["trace", "dump"], ["trace", "merge"], ["trace", "check"], ["convert", "--to", "otf2"]])
def test_bad_files_are_named_with_the_cause(command):
    def complaint(path):
        return taushim(*command, path, status=1).stderr

    Path("empty.trc").touch()
    Path("text.trc").write_text("This is no trace, though it is long enough to be one.")
    os.mkfifo("pipe.trc")
    assert "empty.trc: the file is empty" in complaint("empty.trc")
    assert "text.trc: not a TAU trace" in complaint("text.trc")
    assert "pipe.trc: not a regular file" in complaint("pipe.trc")
    assert "absent.trc: No such file" in complaint("absent.trc")
    path = make_trace(5, (1, 1, 20), (1, -1, 21))
    Path("events.5.edf").write_text("nonsense\n")
    assert "events.5.edf: not a TAU event table" in complaint(path)
    Path("events.5.edf").unlink()
    assert f"{path}: its event table is missing: there is no events.5.edf" in complaint(path)
    assert sorted(each.suffix for each in Path().iterdir()) == [".trc"] * 4


def test_nothing_of_the_users_is_overwritten():
    path = make_trace(0, (1, 1, 20), (1, -1, 21))
    before = path.read_bytes()
    assert "both an input and the output" in taushim("trace", "merge", path, "-o", path, status=1).stderr
    Path("traces").mkdir()
    Path("traces/notes.txt").touch()
    assert "in use" in taushim("convert", path, "--to", "otf2", status=1).stderr
    taushim("convert", path, "--to", "tau")
    assert ("earlier-1" / path).read_bytes() == before and Path("traces/notes.txt").exists()


def test_many_files_need_few_descriptors():
    output_of(BUILD / "bench" / "merge" / "make-traces", "many", 300, 30000)

    def limited(*words):
        return output_of("sh", "-c", 'ulimit -n 16; exec "$@"', "sh", COMMAND, *words)

    limited("trace", "merge", "many")
    assert limited("trace", "check", "tau.trc").endswith("300 threads, 3000 messages matched\n")
    limited("convert", "many", "--to", "tau", "-o", "again")
    limited("convert", "tau.trc", "--to", "otf2")
    assert Otf2("traces.otf2").counts["MPI_RECV"] == 3000 and len(Trace(Path("again"), 299).sends) == 10


def test_a_write_that_fails_midway_leaves_no_archive():
    output_of(BUILD / "bench" / "merge" / "make-traces", "long", 1, 600000)
    done = run_command(["sh", "-c", 'trap "" XFSZ; ulimit -f 200; exec "$0" convert long --to otf2 -o full', COMMAND])
    assert (done.returncode, done.stderr) == (1, "taushim: cannot write full/traces.otf2: File is too large\n")
    assert not list(Path("full").iterdir())


def test_long_work_shows_progress_on_a_terminal_alone():
    output_of(BUILD / "bench" / "merge" / "make-traces", "long", 2, 60000)
    screen, terminal = pty.openpty()
    # The output is held up until the work counts as long.
    held = subprocess.run(["sh", "-c", '"$0" trace merge long -o - | { head -c 1; sleep 0.4; cat; } > out', COMMAND],
                          stderr=terminal, env=BASE_ENVIRONMENT, timeout=TIME_OUT)
    os.write(terminal, b"end")
    shown = os.read(screen, 4096)
    assert held.returncode == 0 and b"\rtaushim: merging " in shown and b"%\r\x1b[K" in shown
    assert taushim("trace", "merge", "long").stderr == "" and Path("tau.trc").read_bytes() == Path("out").read_bytes()


def test_the_benchmark_runs():
    assert "2,024 records from 4 files" in output_of(sys.executable, SOURCE / "bench" / "merge" / "merge.py", "--build", BUILD,
                                                     "--files", 4, "--records", 2000, "--rounds", 1)
