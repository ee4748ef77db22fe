"""The Ttf library, as programs written for TAU's use it."""
import ctypes
import struct
from pathlib import Path

import pytest

from jobs import BUILD, PROGRAMS, RUNTIME, output_of, run_command
from made_up_ring import each_ring
from tau_files import LAYOUTS

LIBRARY = BUILD / "lib" / "libtaushim-ttf.so"
in_this_process = pytest.mark.skipif(bool(RUNTIME), reason="Python cannot load a sanitized library")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    program = tmp_path_factory.mktemp("ttf") / "ttf_copy"
    output_of("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{BUILD}/include", PROGRAMS / "ttf_copy.c",
              f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-ltaushim-ttf", "-o", program)
    return lambda trace, table, name="copy": run_command([program, trace, table, f"{name}.trc", f"{name}.edf"])


def body(done):
    assert (done.returncode, done.stderr) == (0, "")
    return [line for line in done.stdout.splitlines() if line.split()[0] in ("enter", "leave", "send", "receive", "trigger")]


@each_ring
def test_callbacks_agree_with_taus_listing_and_a_copy_reads_the_same(copy, find_ring):
    traces = find_ring() / "trace"
    done = copy(traces / "tau.trc", traces / "tau.edf")
    lines = done.stdout.splitlines()
    assert lines[:4] == [
        "clock 1e-06", 'event 1 ".TAU <unknown event>" 0', "group 2 TAU_UTILITY", 'state 2 ".TAU application " 2']
    assert "thread 3 0 process 3:0" in lines and sorted(line for line in lines if line.startswith("end")) == [
        f"end {node} 0" for node in range(4)]
    listed = [line.split(None, 5) for line in (traces / "tau.dump").read_text().splitlines() if line and line[0] != "#"]
    expected = [int(row[1]) - int(listed[0][1]) for row in listed if row[5] not in ('"EV_INIT"', '"WALL_CLOCK"', '"FLUSH_CLOSE"')]
    assert [int(line.split()[1]) for line in body(done)] == expected
    assert sum(line.startswith("receive") and line.endswith(" 3 0 0 0 1600 300 0") for line in lines) == 10
    assert body(copy("copy.trc", "copy.edf", "again")) == body(done)


@each_ring
@pytest.mark.parametrize("layout", ["32-big", "64-big", "64-little"])
def test_every_layout_reads_alike(copy, find_ring, layout):
    samples = find_ring()
    table = samples / "trace" / "events.3.edf"
    original = body(copy(table.parent / "tautrace.3.0.0.trc", table))
    assert body(copy(samples / "layouts" / f"node3.{layout}.trc", table)) == original != []


def test_bad_input_is_refused_with_its_cause(copy):
    Path("a.edf").write_text('1 dynamic_trace_events\n60000 TRACER 0 "EV_INIT" none\n')
    Path("a.trc").write_bytes(struct.pack("<iHHqQiHHqQ", 60000, 0, 0, 3, 10, 9, 0, 0, 1, 11))
    for trace, table, cause in [("a.trc", "a.edf", "a.trc: event 9 is not defined in"), ("a.edf", "a.edf", "not a TAU trace"),
                                ("a.trc", "b.edf", "b.edf: No such file"), ("a.trc", "a.trc", "not a TAU event table")]:
        done = copy(trace, table)
        assert done.returncode == 1 and cause in done.stderr


def test_only_the_api_is_exported():
    names = [line.split()[-1] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()]
    assert len(names) == 26 and all(name.startswith(("Ttf_", "CTtf_")) for name in names)


class Callbacks(ctypes.Structure):
    _fields_ = [("members", ctypes.c_void_p * 12)]


class Reader:
    """Keeps the time and state of each entry."""

    def __init__(self, ttf, trace="a.trc", table="a.edf"):
        self.ttf, self.entries = ttf, []
        self.handle = ctypes.c_void_p(ttf.Ttf_OpenFileForInput(trace.encode(), table.encode()))
        entered = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_double, *[ctypes.c_uint] * 3)
        self.entered = entered(lambda _, time, node, thread, state: self.entries.append((time, state)) or 0)
        self.callbacks = Callbacks()
        self.callbacks.members[6] = ctypes.cast(self.entered, ctypes.c_void_p)

    def read(self, count=2000):
        return self.ttf.Ttf_ReadNumEvents(self.handle, self.callbacks, count)


@pytest.fixture
def ttf():
    library = ctypes.CDLL(str(LIBRARY))
    for name in ("OpenFileForInput", "OpenFileForOutput", "CloseFile", "CloseOutputFile"):
        getattr(library, f"Ttf_{name}").restype = ctypes.c_void_p
    return library


def write_entries(ttf, writer, state, times):
    assert ttf.Ttf_DefState(writer, state, b'a "name"\n%d' % state, 1) == 0
    for time in times:
        assert ttf.Ttf_EnterState(writer, ctypes.c_uint64(time), 0, 0, state) == 0
    assert ttf.Ttf_FlushTrace(writer) == 0


@in_this_process
def test_a_reader_follows_a_writer_and_seeks(ttf):
    writer = ctypes.c_void_p(ttf.Ttf_OpenFileForOutput(b"a.trc", b"a.edf"))
    reader = Reader(ttf)
    assert reader.read() == 0
    write_entries(ttf, writer, 1, [100, 101])
    assert (reader.read(), reader.read()) == (3, 0)
    write_entries(ttf, writer, 2, range(102, 2102))
    assert (reader.read(), reader.read(), reader.read()) == (1024, 976, 0)
    assert reader.entries == [(0, 1), (1, 1)] + [(time, 2) for time in range(2, 2002)]

    assert (ttf.Ttf_AbsSeek(reader.handle, 0), ttf.Ttf_AbsSeek(reader.handle, -3)) == (2003, 2000)
    assert (ttf.Ttf_RelSeek(reader.handle, -5000), ttf.Ttf_RelSeek(reader.handle, -1997)) == (0, 3)
    assert reader.read(1) == 1 and reader.entries[-1] == (2, 2)
    ttf.Ttf_SetSubtractFirstTimestamp(reader.handle, 0)
    assert reader.read(1) == 1 and reader.entries[-1] == (103, 2)

    assert ttf.Ttf_DefState(writer, 60007, b"reserved", 1) == ttf.Ttf_DefThread(writer, 65536, 0, b"") == -1
    assert ttf.Ttf_FlushTrace(reader.handle) == -1
    assert (ttf.Ttf_CloseFile(writer), ttf.Ttf_CloseFile(reader.handle)) == (None, reader.handle.value)


@in_this_process
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_that_grows_byte_by_byte_is_read_as_its_records_become_whole(ttf, layout):
    Path("a.edf").write_text('2 dynamic_trace_events\n60000 TRACER 0 "EV_INIT" none\n1 G 0 "f" EntryExit\n')
    records = [(60000, 3, 0, 3, 5000), *[(1, 3, 0, 1, 5000 + step) for step in range(1, 4)]]
    with open("a.trc", "wb", buffering=0) as trace:
        reader, counts = Reader(ttf), []
        for byte in b"".join(struct.pack(LAYOUTS[layout], *record) for record in records):
            trace.write(bytes([byte]))
            counts.append(reader.read())
    assert sum(counts) == 4 and reader.entries == [(1, 1), (2, 1), (3, 1)]
