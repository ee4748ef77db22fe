"""The traces of real jobs, in every format."""
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from jobs import BUILD, SHIM, SOURCE, TIME_OUT, line_of, preload
from tau_files import LAYOUTS, Profile, Trace
from viewers import Otf2, Perfetto, taushim, tool


def traced(mpi, ranks, source, scenario, **settings):
    return mpi.run(ranks, source, scenario, TAU_TRACE=1, **settings)


def as_otf2(run, *options):
    taushim("convert", run, "--to", "otf2", "-o", "cut", *options)
    return Otf2("cut/traces.otf2")


def as_perfetto(run, *options):
    taushim("convert", run, "--to", "perfetto", "-o", "cut.pftrace", *options)
    return Perfetto("cut.pftrace")


def test_messages_pair_in_the_order_of_posting_in_every_format(mpi):
    run = traced(mpi, 2, "traces.c", "out_of_order").run
    checked = taushim("trace", "check", run)
    assert checked.stdout.endswith("8 messages matched\n") and "unmatched" not in checked.stderr

    perfetto = as_perfetto(run)
    assert [(send.arguments["bytes"], receive.arguments["bytes"]) for send, receive in perfetto.arrows] == [
        (size, size) for size in range(8, 0, -1)]
    assert {(send.track, receive.track) for send, receive in perfetto.arrows} == {("Rank 0, Thread 0", "Rank 1, Thread 0")}
    assert {call.line for call in perfetto.named("MPI_Send")} == {line_of("traces.c", "ordered send")}
    assert {call.track[:6]: call.arguments for call in perfetto.named("MPI_Ibcast")} == {
        "Rank 0": {"bytes_received": 100}, "Rank 1": {"bytes_sent": 100}}
    assert any(call.begin % 1000 for call in perfetto.slices)

    # Ranks are those of the reversed communicator.
    otf2 = as_otf2(run)
    assert otf2.fields("MPI_SEND", "Receiver", "Tag", "Length") == [("0", "5", str(size)) for size in range(1, 9)]
    assert otf2.fields("MPI_IRECV", "Sender", "Length") == [("1", str(size)) for size in range(8, 0, -1)]
    assert otf2.fields("MPI_IRECV", "Request") == otf2.fields("MPI_IRECV_REQUEST", "Request")[::-1]
    assert sorted(otf2.fields("NON_BLOCKING_COLLECTIVE_COMPLETE", "Operation", "Root", "Sent")) == [
        ("BCAST", "0", "0"), ("BCAST", "0", "100")]
    assert otf2.fields("MPI_COLLECTIVE_END", "Operation") == [("BARRIER",)] * 2
    assert f'traces.c:{line_of("traces.c", "ordered send")}' in otf2.text

    listing = taushim("trace", "dump", run).stdout
    numbered = re.findall(r"(?:send to|receive from)=\d tag=5 bytes=(\d) .* message=(\d+)", listing)
    assert len(numbered) == 16 and len(set(numbered)) == 8


def tau_files_in(folder):
    return {path.name: path.read_bytes() for pattern in ("*.trc", "*.edf", "profile.*") for path in Path(folder).glob(pattern)}


@pytest.mark.parametrize("ranks, source, scenario, settings", [
    (3, "messages.c", "ring", {}),
    (3, "messages.c", "ring", dict(TAU_TRACK_MESSAGE=0, TAU_MERGE_METADATA=0, TAUSHIM_TRACE_LAYOUT="64-big")),
    (2, "messages.c", "ring", dict(TAU_CALLSITE=1, TAU_CALLPATH=1, TAU_COMM_MATRIX=1, TAU_SAMPLING=1)),
    (1, "threads.c", "four_senders", dict(TAUSHIM_TRACE_LIMIT="2M")),
    (1, "busy.c", "polls", {}),
    (2, "timers.c", "one_of_each", {}),
])
def test_conversion_to_tau_gives_the_bytes_that_the_job_wrote(openmpi, ranks, source, scenario, settings):
    program = openmpi.instrumented(source) if source == "timers.c" else source
    job = traced(openmpi, ranks, program, scenario, **settings)
    taushim("convert", job.run, "--to", "tau", "-o", "again")
    written, converted = tau_files_in(job.run), tau_files_in("again")
    assert f"tautrace.{ranks - 1}.0.0.trc" in written and sorted(converted) == sorted(written)
    assert [name for name in written if converted[name] != written[name]] == []
    assert any("TAUSHIM_TRACE_LIMIT" in notice for notice in job.notices) == ("TAUSHIM_TRACE_LIMIT" in settings)


def test_conversion_to_tau_in_another_layout(openmpi):
    run = traced(openmpi, 3, "messages.c", "ring", TAU_CALLSITE=1).run

    def body(trace):
        return [(name, parameter) for name, _, _, parameter, _ in trace.records if " | " not in name and "CLOCK" not in name]

    for layout in LAYOUTS:
        taushim("convert", run, "--to", "tau", "--layout", layout, "-o", layout)
        for rank in range(3):
            assert body(Trace(Path(layout), rank, layout=layout)) == body(Trace(run, rank))
    assert Profile(Path("64-big/profile.2.0.0")).timers == Profile(run / "profile.2.0.0").timers
    taushim("trace", "merge", run)
    assert taushim("trace", "check", run / "tau.trc").stdout.endswith("3 threads, 30 messages matched\n")


@pytest.mark.parametrize("source, scenario, ranks, messages", [
    ("messages.c", "intercommunicator", 3, 1), ("messages.c", "cancel_and_free", 2, 4),
    ("threads.c", "handed_over", 1, 1000), ("bulk.c", "one_sided", 2, 0)])
def test_unusual_traffic_matches_and_converts(openmpi, source, scenario, ranks, messages):
    job = traced(openmpi, ranks, source, scenario)
    sent = sum(count for count, _ in job.report.matrix.values())
    assert sent == messages
    checked = taushim("trace", "check", job.run)
    assert f" {sent} message" in checked.stdout and "unmatched" not in checked.stderr
    otf2 = as_otf2(job.run)
    assert otf2.counts["MPI_SEND"] + otf2.counts["MPI_ISEND"] == sent == otf2.counts["MPI_RECV"] + otf2.counts["MPI_IRECV"]
    assert otf2.counts["MPI_IRECV_REQUEST"] == otf2.counts["MPI_IRECV"] + otf2.counts["MPI_REQUEST_CANCELLED"]
    assert otf2.counts["MPI_ISEND"] == otf2.counts["MPI_ISEND_COMPLETE"]
    if scenario == "intercommunicator":
        assert "INTER_COMM" in otf2.definitions and otf2.fields("MPI_SEND", "Receiver") == [("1",)]
        assert sorted(otf2.fields("MPI_COLLECTIVE_END", "Root")) == [("1",), ("SELF",), ("THIS_GROUP",)]


def test_ranks_and_a_window_cut_a_trace_down(openmpi):
    run = traced(openmpi, 3, "traces.c", "two_phases").run
    waiting = next(call for call in as_perfetto(run).named("MPI_Bcast") if call.track.startswith("Rank 1"))
    middle = (waiting.end - 100_000_000) // 1000

    late = as_perfetto(run, "--from", f"{middle}us")
    assert [send.arguments["tag"] for send, _ in late.arrows] == [2] * 3
    assert waiting._replace(begin=middle * 1000, arguments=0) in [call._replace(arguments=0) for call in late.slices]
    assert as_otf2(run, "--until", f"{middle}us").fields("MPI_RECV", "Tag") == [("1",)] * 3

    some = as_otf2(run, "--ranks", " 1, 2-7")
    assert re.findall(r'LOCATION_GROUP .*?"MPI Rank (\d)"', some.definitions) == ["1", "2"]
    assert (some.fields("MPI_SEND", "Receiver"), some.fields("MPI_RECV", "Sender")) == ([("1",)] * 2, [("0",)] * 2)

    taushim("convert", run, "--to", "tau", "-o", "part", "--ranks", "1", "--from", f"{middle}us")
    assert [path.name for path in Path("part").glob("*.trc")] == ["tautrace.1.0.0.trc"]
    assert [send.tag for send in Trace(Path("part"), 1).sends] == [2]
    assert "names none of the ranks that there are: 0-2" in taushim("trace", "dump", run, "--ranks", "9", status=1).stderr
    assert "past the end" in taushim("trace", "dump", run, "--from", "1h", status=1).stderr
    assert "expected ranks such as" in taushim("trace", "dump", run, "--ranks", "3-1", status=2).stderr


def test_a_job_writes_otf2_or_perfetto_itself_and_the_program_sees_nothing_of_it(mpi):
    for name, reader, path in [("otf2", Otf2, "traces.otf2"), ("perfetto", Perfetto, "trace.pftrace")]:
        job = traced(mpi, 2, "traces.c", "watch_for_children", TAU_TRACE_FORMAT=name)
        assert job.notices == [] and not list(job.run.glob("*.trc"))
        trace = reader(job.run / path)
        assert (trace.counts["MPI_COLLECTIVE_END"] if name == "otf2" else len(trace.named("MPI_Barrier"))) == 6


def test_a_job_keeps_an_earlier_archive_in_tracedir(openmpi):
    for ranks in (1, 2):
        traced(openmpi, ranks, "messages.c", "ring", TAU_TRACE_FORMAT="otf2", TRACEDIR="all")
    assert [Otf2(f"all/{name}.otf2").counts["MPI_RECV"] for name in ("traces", "traces-2")] == [10, 20]


def test_a_job_without_the_command_says_how_to_convert_later(openmpi):
    shutil.copytree(BUILD / "lib", "moved/lib")
    job = traced(openmpi, 2, "messages.c", "ring", TAU_TRACE_FORMAT="perfetto", shim=(Path("moved/lib").resolve() / SHIM.name,))
    assert len(job.notices) == 1 and "`taushim convert --to perfetto`" in job.notices[0] and "bin/taushim" in job.notices[0]
    assert len(as_perfetto(job.run).arrows) == 20


def test_a_killed_job_converts_and_gets_its_profiles(openmpi):
    run = traced(openmpi, 2, "processes.c", "abort_job", status=7, TAU_CALLPATH=1).run
    assert not list(run.glob("*.trc"))
    assert taushim("trace", "check", run).stdout.startswith("sound")
    assert as_otf2(run).counts["MPI_COLLECTIVE_END"] >= 9
    taushim("convert", run, "--to", "tau")
    assert Trace(run, 1).calls["MPI_Barrier"] == 5 and Trace(run, 1).calls["MPI_Abort"] == 1
    assert Profile(run / "profile.1.0.0").timers[".TAU application => MPI_Barrier()  "].calls == 5


def test_an_untraced_run_gives_profiles_and_says_what_it_lacks(openmpi):
    run = openmpi.run(2, "messages.c", "ring", TAU_PROFILE=0).run
    assert "not traced" in taushim("convert", run, "--to", "tau").stderr
    assert Profile(run / "profile.1.0.0").timers["MPI_Recv()  "].calls == 10
    assert "run the job with TAU_TRACE=1" in taushim("convert", run, "--to", "otf2", status=1).stderr


def test_a_journal_cut_short_warns_and_one_with_wrong_bytes_fails_the_check(openmpi):
    run = traced(openmpi, 2, "traces.c", "ping_pong", TAU_MAX_RECORDS=128).run
    journal = run / "data" / "rank-1.thread-0.journal"
    whole = journal.read_bytes()
    journal.write_bytes(whole[:1000])
    said = taushim("trace", "check", run).stderr
    assert re.search(r"rank-1.thread-0.journal: damaged at byte (99\d|1000): it is cut short", said) and "unmatched" in said
    assert 20 < len(as_perfetto(run).arrows) < 200
    journal.write_bytes(b"\x02\x01" + whole[2:])
    assert "a call ends that never began" in taushim("trace", "check", run, status=1).stderr


def test_a_run_of_failed_polls_shows_its_count_in_every_format(openmpi):
    job = traced(openmpi, 1, "messages.c", "polls")
    failed = int(job.stdout) - 1
    assert sum(Trace(job.run, 0).values("Failed polls")) == failed
    assert sum(call.arguments.get("failed_polls", 0) for call in as_perfetto(job.run).named("MPI_Test")) == failed
    assert sum(map(int, re.findall(r'"failed_polls" <\d+>; UINT64; (\d+)', as_otf2(job.run).text))) == failed
    assert sum(map(int, re.findall(r"failed-polls count=(\d+)", taushim("trace", "dump", job.run).stdout))) == failed


def test_the_applications_timers_and_events_show_in_every_format(openmpi):
    run = traced(openmpi, 1, openmpi.instrumented("timers.c"), "nested").run
    perfetto = as_perfetto(run)
    levels = {f"Rank 0, {name}_share" for name in ("mpi", "compute", "io", "cpu_wait", "blocked")} | {"Rank 0, memory_bytes"}
    assert {name: values for name, values in perfetto.counters.items() if name not in levels} == {
        "Rank 0, queue": [1.5, 3, 4.5], "Rank 0, residual": [-0.5] * 3}
    assert levels <= set(perfetto.counters) and min(perfetto.counters["Rank 0, memory_bytes"]) > 1e6
    steps = perfetto.named("step void (void)")
    assert [sum(step.begin <= call.begin <= step.end for call in perfetto.named("MPI_Barrier")) for step in steps] == [2] * 3
    otf2 = as_otf2(run)
    assert re.findall(r'"queue" <\d+>; DOUBLE; ([\d.]+)', otf2.text) == ["1.5", "3", "4.5"]
    assert re.search(r'REGION .*"recursive".*Paradigm: USER', otf2.definitions)
    taushim("convert", run, "--to", "tau", "-o", "again")
    for trace in (Trace(run, 0), Trace(Path("again"), 0)):
        assert trace.values("queue") == [0, 1, 0, 0, 3, 0, 0, 4, 0] and trace.calls["recursive"] == 4


@pytest.mark.parametrize("aligned", [True, False])
def test_no_receive_precedes_its_send_on_a_skewed_drifting_clock(openmpi, aligned):
    clock = openmpi.library("skewed_clock.c", "libskewed.so")
    program = [openmpi.build("traces.c"), "ping_pong"]
    words = [*openmpi.launcher(1), *program, ":", "-n", 1, "env", f"LD_PRELOAD={preload(SHIM, ahead=[clock])}", *program]
    run = openmpi.launch(words, TAU_TRACE=1, TAU_SYNCHRONIZE_CLOCKS=int(aligned)).run
    if aligned:
        # Over the loop alone, the drift comes to 2 ms, which is past the tolerance.
        taushim("trace", "check", run)
    else:
        said = taushim("trace", "check", run, status=1).stderr
        assert re.search(r"200 receives precede their sends, by up to [45]\.\d+ s", said)
    arrows = as_perfetto(run).arrows
    assert len(arrows) == 400 and all(send.begin <= receive.begin for send, receive in arrows)
    taushim("trace", "merge", run, "-o", "causal.trc")
    assert taushim("trace", "check", "causal.trc").stdout.endswith("400 messages matched\n")


@pytest.mark.skipif(shutil.which("lmp") is None, reason="lmp is not installed")
def test_otf2_print_accepts_lammps_and_finds_every_message(openmpi):
    Path("short.in").write_text(re.sub(r"(?m)^run\s.*", "run 500", (SOURCE / "bench" / "lammps-small.in").read_text()))
    job = openmpi.launch([*openmpi.launcher(2), "lmp", "-in", "short.in", "-log", "none"], TAU_TRACE=1, TAU_TRACE_FORMAT="otf2")
    listing = subprocess.run([tool("otf2-print"), "-Werror", job.run / "traces.otf2"], capture_output=True, text=True,
                             timeout=TIME_OUT)
    assert (listing.returncode, listing.stderr, job.notices) == (0, "", [])
    moved = {"SEND": Counter(), "RECV": Counter()}
    for kind, here, there, size in re.findall(r"^MPI_I?(SEND|RECV) +(\d) +\d+ +\w+: (\d) .*Length: (\d+)", listing.stdout, re.M):
        pair = (int(here), int(there)) if kind == "SEND" else (int(there), int(here))
        moved[kind].update({(pair, "messages"): 1, (pair, "bytes"): int(size)})
    matrix = job.report.matrix
    assert matrix[0, 1][0] > 1000
    for counts in moved.values():
        assert {pair: (counts[pair, "messages"], counts[pair, "bytes"]) for pair, _ in counts} == matrix
