"""`runs` and `prune` on stores of real and of made-up runs."""
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from pytest import approx

from commands import csv_of, json_of, refusal
from jobs import BUILD, COMMAND, OPEN_MPI, SOURCE, Report, output_of, run_command

FIXTURES = SOURCE / "tests" / "fixtures"
STORED = FIXTURES / "format-1"
HOSTILE = '=cmd|"a",\n\x1b[2J<b>'
HOURS = ("core_hours", "core_hours_lost", "gain_core_hours")


def test_runs_lists_every_run_at_any_depth():
    output_of(BUILD / "bench" / "scale" / "synthesize", "a/b/taushim-big", "--ranks=48", "--sites=5")
    for name in ("taushim-=1+1,2", "a/taushim-broken", "a/taushim-half", "a/taushim-nameless", ".hidden/taushim-x"):
        shutil.copytree(STORED, name)
    Path("a/taushim-broken/data/rank-1.dat").write_text("rubbish" * 99)
    Path("a/taushim-half/data/rank-1.dat").unlink()
    Path("a/taushim-nameless/data/launch").unlink()
    Path("a/loop").symlink_to("..")
    rows = json_of("runs", "--sort", "lost")
    assert {row["name"]: row["ended"] for row in rows} == {
        "big": "finished", "=1+1,2": "finished", "half": "partial", "broken": "damaged", "nameless": "damaged"}
    big, report = rows[0], Report("a/b/taushim-big")
    assert (big["run"], big["program"], big["ranks"], big["seconds"]) == ("a/b/taushim-big", "ocean", 48, 120)
    assert big["efficiency"] == report["efficiency"]["parallel"] and big["core_hours"] == approx(48 * 120 / 3600)
    assert big["core_hours_lost"] == approx(sum(row["mpi_seconds"] for row in report["ranks"]) / 3600)
    assert (big["finding"], big["finding_text"]) == (report["findings"][0]["kind"], report["findings"][0]["text"])
    broken = rows[-2]
    assert "rank-1.dat" in broken["error"] and broken["seconds"] is None and broken["date"].endswith("Z")
    table = csv_of("runs", "--sort", "lost")
    assert [row["ranks"] for row in table] == ["48", "2", "2", "", ""] and "'=1+1,2" in [row["name"] for row in table]
    assert "5 runs used 1.6 core-hours" in output_of(COMMAND, "runs")
    assert "cannot read the folder absent" in refusal("runs", "absent")
    Path("empty").mkdir()
    assert json_of("runs", "empty") == [] and "no run under empty" in run_command([COMMAND, "runs", "empty"]).stderr


def test_runs_tells_a_job_that_runs_from_one_that_died(openmpi):
    program = openmpi.build("lists_runs.c")
    job = openmpi.run(1, program, f"env -u LD_PRELOAD {COMMAND} runs --format json", status=128 + signal.SIGKILL)
    assert [row["ended"] for row in json.loads(job.stdout[:job.stdout.index("\n]") + 2]) + json_of("runs")] == ["running", "died"]


@pytest.fixture(scope="module")
def real_store(tmp_path_factory):
    """The batch jobs of three accounts, which hold more CPUs the more wasteful they are meant to be."""
    store = tmp_path_factory.mktemp("store")
    for user, account, job, cpus, words, status in [
            ("ann", "bio", 11, 4000, ("faults.c", "balanced"), 0), ("ann", "bio", 12, 2, ("faults.c", "imbalance"), 0),
            ("bo", "physics", 13, 128, ("processes.c", "abort_job"), None),
            (HOSTILE, "chem", 14, 2, ("processes.c", "hello"), 0)]:
        OPEN_MPI.run(2, *words, status=status, TAUSHIM_DIR=store / account, USER=user, PBS_ACCOUNT=account, PBS_NP=cpus,
                     PBS_JOBID=f"{job}.server", TAUSHIM_JOB_ID=f"run{job}", TAU_TRACE=1)
    return store


@pytest.fixture
def store(real_store):
    return Path(shutil.copytree(real_store, "store"))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if not path.is_dir()}


def test_the_most_wasteful_come_first_and_the_totals_add_up(store):
    rows = json_of("runs", store, "--sort", "lost")
    idle, aborted = rows[:2]
    assert [(row["job"], row["user"], row["allocated_cpus"]) for row in rows[:2]] == [
        ("11.server", "ann", 4000), ("13.server", "bo", 128)]
    threads_per_core = int(re.search(r"Thread\(s\) per core: *(\d+)", output_of("lscpu"))[1])
    assert idle["core_hours"] == approx(4000 / threads_per_core * Report(idle["run"])["wall_seconds"] / 3600, rel=0.01)
    assert idle["gain_core_hours"] == approx(idle["core_hours"], rel=0.01) and idle["cpu_use"] < 0.001
    assert aborted["ending"] == "aborted" and aborted["core_hours_lost"] == aborted["gain_core_hours"] == aborted["core_hours"]
    for field in "user", "account", "program", "finding":
        groups = json_of("runs", store, "--by", field)
        assert sum(group["runs"] for group in groups) == 4
        assert all(sum(group[key] for group in groups) == approx(sum(row[key] for row in rows)) for key in HOURS)
    bio, physics, _ = json_of("runs", store, "--by", "account")
    assert (bio["account"], bio["costliest_finding"], bio["costliest_run"]) == ("bio", "unused_cpus", idle["run"])
    assert bio["costliest_cure"] in [finding["next_step"] for finding in Report(idle["run"])["findings"]]
    assert (physics["finding"], physics["finding_text"]) == ("aborted", aborted["ending_text"])
    assert bio["costliest_cure"] in output_of(COMMAND, "runs", store, "--by", "user")


def test_a_users_name_stays_text(store):
    assert json_of("runs", store, "--by", "user", "--user", HOSTILE)[0]["user"] == HOSTILE
    for by in (), ("--by", "user"):
        assert csv_of("runs", store, "--account", "chem", *by)[0]["user"] == "'" + repr(HOSTILE)[1:-1]
        assert repr(HOSTILE)[1:-1] in output_of(COMMAND, "runs", store, *by)


def test_a_record_gives_the_row_that_the_data_gives(store):
    rows = json_of("runs", store)
    records = sorted(store.rglob("row.json"))
    assert len(records) == 3
    records[0].unlink()
    records[1].write_text(records[1].read_text()[:-20])
    records[2].write_text(records[2].read_text().replace('"cores":', '"cores":-'))
    for recorded, derived in zip(rows, json_of("runs", store), strict=True):
        assert recorded == approx(derived, rel=0.02)


def test_what_happens_after_the_record_still_counts(mpich):
    slow = mpich.run(1, "processes.c", "linger", TAUSHIM_JOB_ID="slow").report
    mpich.run(1, "processes.c", "linger", 3, status=3, TAUSHIM_JOB_ID="failed")
    rows = {row["name"]: row for row in json_of("runs")}
    assert rows["slow"]["wall_seconds"] == approx(slow["wall_seconds"], abs=0.05) and slow["wall_seconds"] > 1
    assert "status 3" in rows["failed"]["ending_text"]


def test_steps_that_run_together_share_their_allocation(store):
    [original] = store.glob("*/taushim-run11")
    alone = json_of("runs", original)[0]["core_hours"]
    shutil.copytree(original, store / "taushim-twin")
    assert [row["core_hours"] for row in json_of("runs", store, "--job", 11)] == approx([alone / 2] * 2, rel=1e-4)


def test_report_and_status_take_a_batch_jobs_id(store):
    def answer(*words):
        return run_command([COMMAND, *words], environment={"TAUSHIM_DIR": "store"})

    assert "run13" in answer("status", 13).stdout and "run12" in answer("report", "12.server").stdout
    for step, name in enumerate(["run12", "run11"]):
        next(store.glob(f"*/taushim-{name}")).rename(store / f"taushim-77.{step}")
    assert "job 77 made 2 runs" in answer("report", 77).stderr and answer("report", 77, "--brief").stdout.count("More: ") == 2
    assert "no run of a batch job 7 " in answer("report", 7).stderr


def test_a_task_of_a_slurm_array_is_found_by_the_id_that_squeue_shows(openmpi):
    for task, (job, scenario) in enumerate([(51, "hello"), (52, "abort_job"), (50, "hello")]):
        openmpi.run(2, "processes.c", scenario, status=None, SLURM_JOB_ID=job, SLURM_ARRAY_JOB_ID=50, SLURM_ARRAY_TASK_ID=task)
    for typed, job in ("50_0", "51"), ("50_1", "52"), ("50_2", "50"), ("50", "50"):
        assert f"taushim-{job}" in output_of(COMMAND, "report", typed, "--brief")
        assert [row["job"] for row in json_of("runs", "--job", typed)] == [job]
    assert "no run of a batch job 50_3 " in refusal("report", "50_3")


def test_prune_keeps_the_rows_and_what_is_not_ours(store):
    [run] = store.glob("*/taushim-run12")
    output_of(COMMAND, "convert", run, "--to", "otf2", "-o", run / "traces.otf2")
    (run / "notes.txt").write_text("mine")
    shutil.copytree(STORED, "outside")
    (store / "taushim-link").symlink_to("../outside")
    (store / "taushim-inner").mkdir()
    (store / "taushim-inner" / "data").symlink_to("../../outside/data")
    (run / "data" / "rank-9.communicators").symlink_to(Path("outside/data/launch").resolve())
    rows, before = json_of("runs", store), files_in(".")
    assert str(run) in output_of(COMMAND, "prune", store, "--older-than", "0s", "--dry-run") and files_in(".") == before
    assert "Younger: 4" in output_of(COMMAND, "prune", store, "--older-than", "90d") and len(list(store.rglob("row.json"))) == 4
    assert "Pruned 4 runs" in output_of(COMMAND, "prune", store, "--older-than", "0 days")
    assert files_in(run) == {"notes.txt", "data/launch", "data/pruned.json", "data/rank-9.communicators"}
    assert files_in("outside") == files_in(STORED)
    assert json_of("runs", store) == [row | {"pruned": row["name"].startswith("run")} for row in rows]
    assert "has been pruned" in refusal("report", run) and "such as 12h" in refusal("prune", store, "--older-than", "6m")


def test_prune_leaves_a_job_that_runs_and_one_that_is_damaged(openmpi):
    shutil.copytree(STORED, "old/taushim-broken")
    Path("old/taushim-broken/data/rank-1.dat").write_text("rubbish" * 99)
    job = openmpi.run(1, "lists_runs.c", f"env -u LD_PRELOAD {COMMAND} prune . --older-than 0s || true", status=None)
    assert "Pruned 0 runs" in job.stdout and "Still running: 1" in job.stdout and "taushim-broken is not pruned" in job.stderr
    assert files_in("old/taushim-broken") == files_in(STORED)


def test_prune_can_be_killed_at_any_moment(real_store):
    [original] = real_store.glob("*/taushim-run14")
    [row] = json_of("runs", original)
    for calls, count in ("fsync", 1), ("rename", 1), ("fsync", 2), *(("unlink,unlinkat,rmdir", each) for each in (2, 4, 7, 10)):
        run = shutil.copytree(original, f"{calls}{count}/taushim-run14")
        done = run_command(["strace", "-fo", "/dev/null", f"--inject={calls}:signal=KILL:when={count}", COMMAND, "prune", run,
                            "--older-than", "0s"])
        assert done.returncode == -signal.SIGKILL
        assert json_of("runs", run)[0] | {"run": row["run"], "pruned": False} == row
        output_of(COMMAND, "prune", run, "--older-than", "0s")
        assert files_in(run) == {"data/launch", "data/pruned.json"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_root_prunes_with_the_owners_rights(store):
    [run] = store.glob("*/taushim-run14")
    os.chown(run, 61001, 61001)
    before = files_in(run)
    assert "Permission denied" in run_command([COMMAND, "prune", run, "--older-than", "0s"]).stderr and files_in(run) == before
    output_of("chown", "-R", "61001:61001", run)
    output_of(COMMAND, "prune", run, "--older-than", "0s")
    assert (run / "data" / "pruned.json").stat().st_uid == 61001


def test_stored_records_open():
    for name, is_pruned in ("format-1-recorded", False), ("format-1-pruned", True):
        [row] = json_of("runs", FIXTURES / name)
        assert [row[key] for key in ("user", "account", "job", "finding")] == ["ann", "bio", "11", "imbalance"]
        assert row["pruned"] == is_pruned
        assert json_of("runs", FIXTURES / name, "--by", "user")[0]["cure"] and 0 < row["gain_core_hours"] < row["core_hours"]


@pytest.fixture(scope="module")
def large_store(tmp_path_factory):
    """bench/scale/store.py plants a slow host from May to September, and a slower library in August."""
    top = tmp_path_factory.mktemp("large") / "store"
    output_of(sys.executable, SOURCE / "bench" / "scale" / "store.py", top, "--runs=1500")
    yield top
    shutil.rmtree(top)


def test_the_slow_host_and_the_regression_are_found(large_store):
    [host] = json_of("runs", large_store, "--hosts")
    assert (host["host"], host["first"][:7], host["last"][:7]) == ("node0017", "2026-05", "2026-09")
    assert host["pace"] == approx(1.3, abs=0.03) and host["users"] == 8
    [change] = json_of("runs", large_store, "--history")
    assert (change["user"], change["date"][:7]) == ("user003", "2026-08")
    assert change["seconds_after"] / change["seconds_before"] == approx(1.25, abs=0.03)
    assert change["differences"] == [
        dict(what="Library libblas", before="/opt/openblas/libblas.so.3", after="/opt/netlib/libblas.so.3")]
    assert list(csv_of("runs", large_store, "--history")[0]) == list(change)[:-1]
    assert "times as slow" in output_of(COMMAND, "runs", large_store, "--program", f"./{change['program']}", "--history")
    assert "None of 24 hosts is slow" in output_of(COMMAND, "runs", large_store, "--hosts", "--until", "2026-04")
    assert "cannot be told" in output_of(COMMAND, "runs", large_store, "--history", "--until", "2026-01-03")


def test_dates_as_users_type_them(large_store):
    dates = [row["date"] for row in json_of("runs", large_store)]
    for since, until, start in [("2026-03", "2026-03", "2026-03"), ("2026/3/9", " 2026-03-09 ", "2026-03-09"),
                                ("2026-03-09T00:00:00Z", "2026-03-09 23:59", "2026-03-09"), ("2026", "2026", "2026")]:
        done = run_command([COMMAND, "runs", large_store, "--since", since, "--until", until, "--format", "json"],
                           environment={"TZ": "UTC"})
        assert [row["date"] for row in json.loads(done.stdout)] == [date for date in dates if date.startswith(start)] != []
    assert all("expected a date" in refusal("runs", large_store, "--since", text) for text in ("2026-02-30", "March", "9.3.2026"))
