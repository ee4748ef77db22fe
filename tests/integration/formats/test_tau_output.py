"""TAU's profiles and traces, and the metadata in them."""
from pathlib import Path

import pytest

from jobs import COMMAND, SOURCE, line_of, output_of, run_command
from made_up_ring import each_ring
from tau_files import LAYOUTS, Event, Message, Profile, Trace, attributes_in, merged_profile


def test_a_default_profile_is_flat(openmpi):
    job = openmpi.run(2, "messages.c", "ring")
    profile = Profile(job.run / "profile.1.0.0")
    made = dict(Init=1, Isend=10, Recv=10, Wait=10, Allreduce=10, Bcast=1, Finalize=1)
    assert {name: timer.calls for name, timer in profile.timers.items()} == {
        ".TAU application": 1, **{f"MPI_{name}()  ": calls for name, calls in made.items()}}
    assert profile.timers[".TAU application"].subroutines == 43
    reported = job.report.row(1, "MPI_Recv")["seconds"] * 1e6
    assert profile.timers["MPI_Recv()  "].exclusive == pytest.approx(reported, abs=0.001)
    assert profile.events == {"Message size for all-reduce": Event(10, 8, 8, 8, 640),
                              "Message size for broadcast": Event(1, 70000, 70000, 70000, 70000**2)}


def test_paths_sites_and_messages_add_rows(openmpi):
    job = openmpi.run(2, "messages.c", "ring", TAU_CALLPATH=1, TAU_CALLSITE=1, TAU_COMM_MATRIX=1)
    profile = Profile(job.run / "profile.1.0.0")
    place = f"[{{{SOURCE}/tests/programs/messages.c}} {{{line_of('messages.c', 'ring send')}}}]"
    assert profile.timers[f"[CALLSITE] MPI_Isend() [@] [ring] {place}"].calls == 10
    assert profile.timers[".TAU application => MPI_Isend()  "].group == "TAU_CALLPATH|MPI"
    sent = Event(10, 800, 800, 800, 6400000)
    assert profile.events["Message size sent to node 0"] == profile.events["Message size sent to all nodes"] == sent
    assert profile.events["Message size sent to node 0 : .TAU application => MPI_Isend()  "] == sent
    assert profile.events["Message size received from all nodes"].mean == 400


@each_ring
def test_the_same_program_under_tau_has_the_same_numbers(openmpi, find_ring):
    samples = find_ring()
    job = openmpi.run(4, "messages.c", "ring", TAU_COMM_MATRIX=1)
    for rank in range(4):
        ours, theirs = (Profile(folder / f"profile.{rank}.0.0") for folder in (job.run, samples / "profile"))
        flat = {name: event for name, event in theirs.events.items() if " : " not in name}
        assert len(flat) == 5 and {name: ours.events[name] for name in flat} == flat
        assert all(theirs.timers[name].calls == timer.calls for name, timer in ours.timers.items())


def test_the_merged_profile_has_every_rank_and_the_statistics(mpi):
    job = mpi.run(3, "messages.c", "ring", TAU_PROFILE_FORMAT="merged")
    assert list(job.run.glob("profile.*")) == []
    root = merged_profile(job.run / "tauprofile.xml")
    [send] = [event.get("id") for event in root.iter("event") if event.findtext("name") == "MPI_Isend()"]

    def row(block):
        return next([float(word) for word in line.split()[1:]] for line in block.text.strip().splitlines()
                    if line.split()[0] == send)

    rows = [row(block) for block in root.iter("interval_data")]
    assert [each[0] for each in rows] == [10, 10, 10]
    derived = {each.get("derivedentity"): row(each[0]) for each in root.iterfind(".//*[@derivedentity]")}
    times = [each[2] for each in rows]
    assert derived["total"][:3] == pytest.approx([30, 0, sum(times)])
    assert derived["mean_all"][2] == pytest.approx(sum(times) / 3)
    assert (derived["min_no_null"][2], derived["max_no_null"][2]) == pytest.approx((min(times), max(times)))
    assert len(derived) == 7 and "TAU MetaData Merge Time" in attributes_in(root)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_traces_in_each_layout(openmpi, layout):
    job = openmpi.run(4, "messages.c", "ring", TAU_TRACE=1, TAUSHIM_TRACE_LAYOUT=layout, TAU_MAX_RECORDS=64)
    trace = Trace(job.run, 3, layout=layout)
    assert trace.sends == [Message(0, 300, 1600)] * 10 and trace.receives == [Message(2, 300, 1200)] * 10
    assert trace.calls["MPI_Allreduce"] == 10 and (job.run / "profile.3.0.0").exists()


def test_a_trace_ends_validly_at_its_limit(openmpi):
    job = openmpi.run(1, "messages.c", "million_messages", TAU_TRACE=1, TAUSHIM_TRACE_LIMIT="1M")
    assert 2**19 < (job.run / "tautrace.0.0.0.trc").stat().st_size <= 2**20
    assert sum(path.stat().st_size for path in job.run.glob("data/*.journal")) <= 2**20
    assert Trace(job.run, 0).values("Trace truncated") == [0, 1, 0] and "ends early" in job.stderr
    assert job.report.moved(0, "MPI_Sendrecv") == (10**6, 4 * 10**6, 4 * 10**6)


def pairs_of(run, rank):
    return dict(line.split(": ", 1) for line in output_of(COMMAND, "metadata", run, "--rank", rank).splitlines())


def test_the_metadata_merge_loses_nothing(mpi):
    words = mpi.launcher(1)[:-2]
    for pairs in ("all=1:some=a:first=x", "all=1:some=a", "all=1:some=b:last=z"):
        words += ["-n", 1, "env", f"TAU_METADATA={pairs}", mpi.build("processes.c"), "hello", ":"]
    job = mpi.launch(words[:-1], MY_SECRET="hunter2")
    stored = [Profile(job.run / f"profile.{rank}.0.0").metadata for rank in range(3)]
    assert ["all" in each for each in stored] == ["OS Name" in each for each in stored] == [True, False, False]
    assert ["TAU MetaData Merge Time" in each for each in stored] == [True, False, False]
    full = [pairs_of(job.run, rank) for rank in range(3)]
    assert [[each.get(key) for key in ("all", "some", "first", "last")] for each in full] == [
        ["1", "a", "x", None], ["1", "a", None, None], ["1", "b", None, "z"]]
    assert {"MPI Library Version", "MPI Thread Level", "CPU Binding", "Hostname", "CPU Type", "UTC Time"} <= set(full[2])
    differences = output_of(COMMAND, "metadata", job.run)
    assert "some\n  ranks 0-1: a\n  rank 2: b\n" in differences and "OS Name" not in differences
    assert not any(b"hunter2" in path.read_bytes() for path in job.run.rglob("*") if path.is_file())


def test_without_the_merge_every_rank_keeps_its_pairs(openmpi):
    job = openmpi.run(2, "processes.c", "hello", TAU_MERGE_METADATA="off", LSB_JOBID="4711")
    metadata = Profile(job.run / "profile.1.0.0").metadata
    assert metadata["OS Name"] == "Linux" and metadata["Batch Job ID"] == "4711"
    assert "TAU MetaData Merge Time" not in pairs_of(job.run, 0)


def test_the_summary_is_short_and_on_standard_error(openmpi):
    job = openmpi.run(2, "bulk.c", "one_sided")
    assert job.stdout == "" and job.stderr == (job.run / "summary.txt").read_text()
    assert len(job.stderr.splitlines()) <= 20 and str(job.run) in job.stderr
    quiet = openmpi.run(2, "processes.c", "hello", TAUSHIM_SUMMARY=0, TAU_PROFILE_FORMAT="none")
    assert quiet.stderr == ""
    assert sorted(path.name for path in Path(quiet.run).iterdir()) == ["data", "summary.txt", "views.jsonl"]


@pytest.mark.parametrize("profiles, files", [("merged", ["tauprofile.xml"]), ("none", []),
                                             ("auto", [f"profile.{rank}.0.0" for rank in range(5)])])
def test_only_taus_files_grow_in_number_with_the_ranks(mpi, profiles, files):
    job = mpi.run(5, "messages.c", "ring", TAU_PROFILE_FORMAT=profiles)
    found = {str(path.relative_to(job.run)) for path in job.run.rglob("*") if path.is_file()}
    full_roll = f"data/roll-{(job.run / 'data' / 'launch').read_text().split()[-1]}/all/yes"
    assert found == {"data/launch", "data/row.json", "data/ranks-0-0.dat", "data/ranks-1-4.dat", full_roll, "summary.txt",
                     *files, "views.jsonl"}
    assert job.report["complete"] and job.report.counts(4)["MPI_Isend"] == 10
    assert "OS Name: Linux" in output_of(COMMAND, "metadata", "--rank", 3)
    joint = job.run / "data" / "ranks-1-4.dat"
    joint.write_bytes(joint.read_bytes()[:-64])
    refused = run_command([COMMAND, "report"])
    assert refused.returncode == 1 and "ranks-1-4.dat: rank 4: damaged" in refused.stderr
