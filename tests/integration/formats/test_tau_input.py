"""`report`, `metadata` and `diff` on TAU's profiles: those that TAU wrote, and ours in its formats."""
import gzip
import json
import shutil
from pathlib import Path

import pytest

from jobs import COMMAND, SOURCE, Report, output_of, run_command
from made_up_profiles import packed, profile_text, snapshot_text
from made_up_ring import each_ring, write_ring

RING_CALLS = dict(MPI_Comm_rank=1, MPI_Comm_size=1, MPI_Isend=10, MPI_Recv=10, MPI_Wait=10, MPI_Allreduce=10,
                  MPI_Bcast=1)
PROFILE = '''7 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute><name>k</name><value><![CDATA[a<b]]></value>\
</attribute></metadata>
".TAU application" 1 4 5E+06 1E+07 0 GROUP="TAU_UTILITY"
"MPI_Init()  " 1 0 1000000 1000000 0 GROUP="MPI"
"MPI_Finalize()  " 1 0 1000000 1000000 0 GROUP="MPI"
"MPI_Test() [THROTTLED]" 100001 0 500000 500000 0 GROUP="TAU_DISABLE"
"say "hi"" 1 1 500000 2500000 0 GROUP="TAU_USER"
"MPI_Send()  " 4 0 2000000 2000000 0 GROUP="MPI"
"[CALLSITE] MPI_Send() [@] [operator[](int)] [{a.c} {12}]" 3 0 1500000 1500000 0 GROUP="TAU_CALLSITE | MPI"
0 aggregates
'''


@each_ring
@pytest.mark.parametrize("folder", ["profile", "merged"])
def test_the_ring(find_ring, folder):
    samples = find_ring()
    report = Report(samples / folder)
    assert report["complete"] and all(report.counts(rank) == RING_CALLS for rank in range(4))
    assert "TAU Version: 2.35.2-git\n" in output_of(COMMAND, "metadata", samples / folder, "--rank", "2")
    assert len(report["metadata"]["differing"]["pid"]) == 4 and "TAU's profiles" in report["notes"][0]


@each_ring
def test_the_rings_times_and_matrix(find_ring):
    report = Report(find_ring() / "profile")
    assert report.matrix == {(rank, (rank + 1) % 4): (10, 4000 * (rank + 1)) for rank in range(4)}
    assert report.moved(1, "MPI_Isend") == (10, 8000, 0)
    # pprof shows 43 us a call, with the barrier that TAU puts inside it.
    assert round(sum(report.row(rank, "MPI_Allreduce")["seconds"] for rank in range(4)) / 40e-6) == 43


@pytest.mark.parametrize("folder", ["profile", "merged"])
def test_every_time_of_the_made_up_ring(folder):
    report = Report(write_ring() / folder)
    assert [(round(row["seconds"] * 1e9), round(row["mpi_seconds"] * 1e9)) for row in report["ranks"]] == [(1958000, 958000)] * 4
    assert {row["function"]: round(row["seconds"] * 1e6) for row in report["calls"] if row["rank"] == 2} == dict(
        MPI_Init=500, MPI_Comm_rank=1, MPI_Comm_size=1, MPI_Isend=140, MPI_Recv=300, MPI_Wait=70, MPI_Allreduce=430, MPI_Bcast=16,
        MPI_Finalize=70)
    assert report.matrix == {(0, 1): (10, 4000), (1, 2): (10, 8000), (2, 3): (10, 12000), (3, 0): (10, 16000)}


@pytest.mark.parametrize("form, file", [("profile", "profile.1.0.0"), ("merged", "tauprofile.xml")])
def test_our_profiles_read_back_as_they_were_measured(openmpi, form, file):
    job = openmpi.run(3, "messages.c", "ring", TAU_PROFILE_FORMAT=form, TAU_CALLSITE=1, TAU_CALLPATH=1, TAU_COMM_MATRIX=1)
    ours, taus = job.report, Report(job.run / file)
    assert taus.matrix == ours.matrix

    def sites(report):
        return {(row["rank"], row["function"], row["caller"], row["file"], row["line"], row["calls"]): row["seconds"]
                for row in report["sites"]}
    assert sites(taus) == pytest.approx(sites(ours), abs=1e-8)
    assert taus["metadata"]["shared"].items() >= ours["metadata"]["shared"].items()
    changes = json.loads(output_of(COMMAND, "diff", job.run / file, job.run, "--format", "json"))
    assert changes["settings"] == [] and all(abs(site["change_seconds"]) < 1e-8 for site in changes["sites"])
    if form == "merged":
        Path("old.gz").write_bytes(gzip.compress((job.run / file).read_bytes()))
        assert Report("old.gz")["sites"] == taus["sites"]


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", " \r\n") + "\r\n",
                                   lambda text: text.replace("\n", "\r")])
def test_rows_of_every_sort(saved):
    Path("MULTI__TIME").mkdir()
    Path("MULTI__TIME/profile.0.0.0").write_bytes(saved(PROFILE).encode())
    report = Report(".")
    assert report["seconds"] == 8 and report["ranks"][0]["mpi_seconds"] == 2.5
    assert report.counts(0) == {"MPI_Send": 4, "MPI_Test": 100001} and report["metadata"]["shared"] == {"k": "a<b"}
    assert [(row["caller"], row["line"], row["calls"], row["seconds"]) for row in report.sites(0, "MPI_Send")] == [
        ("", 0, 1, 0.5), ("operator[](int)", 12, 3, 1.5)]
    assert report["timers"] == [dict(rank=0, timer='say "hi"', calls=1, seconds=0.5, inclusive_seconds=2.5, owner="application")]


@pytest.mark.parametrize("name, text, cause", [
    ("profile.0.0.0", "", "empty"),
    ("profile.0.0.0", PROFILE[:PROFILE.index('"say')], "line 6: the profile is cut short"),
    ("profile.0.0.0", PROFILE.replace("7 templated", "6 templated"), "line 9: a TAU profile has a count and `aggregates`"),
    ("profile.0.0.0", PROFILE.replace("5E+06", "5,5"), "line 3: `5,5` is not a number"),
    ("profile.0.0.0", PROFILE.replace("1E+07", "1E+300"), "no count or time"),
    ("profile.0.0.0", PROFILE.replace("_TIME", "_PAPI_L1_DCM"), "metric is PAPI_L1_DCM"),
    ("profile.0.0.0", PROFILE.replace("</value>", ""), "line 2: bad XML"),
    ("tauprofile.xml", "<profile_xml>\n<thread id='a' node='0'>", "line 2: bad XML"),
    ("tauprofile.xml", "<profile_xml><thread id='a' node='0'/></profile_xml>", "thread a has no <profile>"),
    ("tauprofile.xml", "<profile_xml><thread id='a' node='0'/><profile thread='a'><interval_data metrics='3'/></profile>"
                       "</profile_xml>", "id 3, which is not defined"),
    ("notes.txt", "hello", "no merged TAU profile"),
], ids=lambda value: value[:20])
def test_a_bad_profile_is_refused_with_its_place(name, text, cause):
    Path(name).write_text(text)
    done = run_command([COMMAND, "report", name])
    assert (done.returncode, done.stdout) == (1, "") and name in done.stderr and cause in done.stderr


def test_our_runs_come_before_profiles_beside_them():
    Path("profile.0.0.0").write_text(PROFILE)
    shutil.copytree(SOURCE / "tests" / "fixtures" / "format-1", "taushim-stored")
    assert Report(".")["world_size"] == 2 and Report("profile.0.0.0")["world_size"] == 1


def job_rows(sends=4, seconds=3):
    return {".TAU application": (1, 2 + sends, 5, 7 + seconds), "MPI_Init()": (1, 0, 1, 1), "MPI_Finalize()": (1, 0, 1, 1),
            "MPI_Send()": (sends, 0, seconds, seconds)}


@pytest.mark.parametrize("rows, seconds, in_mpi, has_note", [
    ({"MPI_Allreduce()": (1, 0, 20, 20)}, 8, 3, False),
    ({"MPI_Allreduce()": (3, 0, 22, 22), ".TAU application => MPI_Finalize()  => MPI_Allreduce()": (1, 0, 20, 20)}, 8, 5, False),
    ({"MPI_Allreduce()": (3, 0, 22, 22)}, 28, 25, True),
], ids=["its own row", "call paths", "unknown"])
def test_calls_inside_finalize_are_no_part_of_the_run(rows, seconds, in_mpi, has_note):
    ends = {".TAU application": (1, 6, 5, 30), "MPI_Finalize()": (1, 1, 1, 21)}
    Path("profile.0.0.0").write_text(profile_text(job_rows() | ends | rows))
    report = Report(".")
    assert (report["seconds"], report["ranks"][0]["mpi_seconds"]) == (seconds, in_mpi)
    assert report.row(0, "MPI_Allreduce")["seconds"] == rows["MPI_Allreduce()"][2]
    assert any("inside MPI_Finalize" in note for note in report["notes"]) == has_note


@pytest.mark.parametrize("kept", [(), ("MPI_Init()", "MPI_Finalize()")])
def test_a_profile_without_mpi_calls_gets_no_verdict(kept):
    rows = {".TAU application": (1, 1, 1, 60), "solve": (1, 0, 57, 57)} | {name: (1, 0, 1, 1) for name in kept}
    Path("profile.0.0.0").write_text(profile_text(rows))
    report = Report(".")
    assert report["complete"] and report["verdict"].startswith("No verdict") and "select file" in report["verdict"]


@pytest.mark.parametrize("path", [".", "snapshot.1.0.0"])
def test_the_last_whole_snapshot_of_every_rank_counts(path):
    early = {".TAU application": (1, 1, 1, 2), "MPI_Init()": (1, 0, 1, 1)}
    Path("snapshot.0.0.0").write_text(snapshot_text(0, early, job_rows(2, 1), job_rows(4, 3)))
    Path("snapshot.1.0.0").write_text(snapshot_text(1, early, job_rows(6, 2), job_rows(9, 9))[:-40])
    report = Report(path)
    assert [(row["seconds"], row["mpi_seconds"]) for row in report["ranks"]] == [(8, 3), (7, 2)]
    assert [report.counts(rank) for rank in range(2)] == [dict(MPI_Send=4), dict(MPI_Send=6)]


def test_paraprofs_packed_profile():
    data = packed([job_rows(4, 3), job_rows(6, 2)], {"Executable": "/bin/mod\u00e8le"})
    Path("job.ppk").write_bytes(data)
    report = Report(".")
    assert report["program"] == "mod\u00e8le" and len(report["metadata"]["differing"]["pid"]) == 2
    assert [(row["seconds"], row["mpi_seconds"]) for row in report["ranks"]] == [(8, 3), (7, 2)]
    assert report.counts(1) == dict(MPI_Send=6)
    assert report["events"][0] == dict(rank=0, event="depth", count=4, sum=12, min=1, mean=3, max=9)
    plain = gzip.decompress(data)
    for bad, cause in ((plain[:-9], "cut short"), (plain[:13] + b"\x09" + plain[14:], "packed format 9 is newer"),
                       (plain.replace(b"TIME", b"FLOP"), "none of its metrics is a time")):
        Path("job.ppk").write_bytes(bad)
        done = run_command([COMMAND, "report", "job.ppk"])
        assert done.returncode == 1 and "job.ppk: " in done.stderr and cause in done.stderr


def test_samples_in_the_context_of_an_mpi_call_are_inside_it():
    spin, solve = "[SAMPLE] spin [{a.c} {5}]", "[SAMPLE] solve [{a.c} {9}]"
    rows = {".TAU application": (1, 2, 3, 7), "MPI_Wait()": (1, 0, 4, 4), "MPI_Finalize()": (1, 0, 0, 0),
            spin: (5, 0, 5, 5), solve: (2, 0, 2, 2), f"MPI_Wait() => [CONTEXT] MPI_Wait() => {spin}": (4, 0, 4, 4),
            f".TAU application => [CONTEXT] .TAU application => {spin}": (1, 0, 1, 1)}
    Path("profile.0.0.0").write_text(profile_text(rows))
    assert {(row["function"], row["mpi_call"]): row["seconds"] for row in Report(".")["samples"]} == {
        ("spin", "MPI_Wait"): 4, ("spin", ""): 1, ("solve", ""): 2}
