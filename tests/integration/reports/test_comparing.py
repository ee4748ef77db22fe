"""`runs`, `scaling` and `diff` with repeats."""
import csv
import json
import math
import random
import shutil
import signal
import statistics
from pathlib import Path

import pytest
from pytest import approx

from jobs import BUILD, COMMAND, SOURCE, Report, output_of, run_command
from made_up_profiles import write_job

STORED = SOURCE / "tests" / "fixtures" / "format-1"


def json_of(*words):
    return json.loads(output_of(COMMAND, *words, "--format", "json"))


def csv_of(*words):
    return list(csv.DictReader(output_of(COMMAND, *words, "--format", "csv").splitlines()))


def refusal(*words):
    done = run_command([COMMAND, *words])
    assert done.returncode != 0 and done.stdout == ""
    return done.stderr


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
    assert (big["run"], big["program"], big["ranks"], big["seconds"], big["date"]) == ("a/b/taushim-big", "ocean", 48, 120, None)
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


def amdahl(ranks, slowed=1.0, name=None, **options):
    """100 s on one rank, of which 10 s are done by every rank alike."""
    return write_job(name or f"n{ranks}", [{"setup": 10 * slowed, "sweep": 90 / ranks * slowed}] * ranks, **options)


def test_scaling_finds_a_known_serial_fraction():
    runs = [amdahl(32), amdahl(2), amdahl(8, 0.98, "quick"), amdahl(4), amdahl(8, 1.02, "slow"), amdahl(16)]
    rows = json_of("scaling", *runs)
    assert [(row["ranks"], row["repeats"]) for row in rows] == [(2, 1), (4, 1), (8, 2), (16, 1), (32, 1)]
    for row in rows:
        ranks, seconds = row["ranks"], 10 + 90 / row["ranks"]
        assert (row["seconds"], row["speedup"], row["ideal_speedup"]) == approx((seconds, 55 / seconds, ranks / 2))
        assert (row["scaling_efficiency"], row["computation"]) == approx((110 / seconds / ranks,) * 2)
        assert row["serial_fraction"] == (None if ranks == 2 else approx(0.1)) and row["parallel"] == approx(1)
        # With one degree of freedom, Student's t is Cauchy's distribution.
        assert row["seconds_margin"] == (approx(math.tan(0.49 * math.pi) * 0.02 * seconds) if ranks == 8 else None)
    # Ranks times the square of the time is least at 9.
    assert [row["pays"] for row in rows] == [True, True, True, False, False]
    assert rows[-1]["functions"] == [
        dict(function="setup", seconds=approx(10), ideal_seconds=approx(10 / 16), lost_seconds=approx(150 / 16))]
    assert [float(row["speedup"]) for row in csv_of("scaling", *runs)] == [row["speedup"] for row in rows]
    text = output_of(COMMAND, "scaling", *runs)
    assert "More than 8 ranks do not pay" in text and "Computation scaling fell the most" in text and "10.00%" in text


def test_scaling_names_the_site_where_ranks_wait_for_a_serial_part():
    runs = [write_job(f"n{ranks}", [{"sweep": 80 / ranks + 20 * (rank == 0)} for rank in range(ranks)], caller="<b>&x")
            for ranks in (1, 2, 4)]
    last = json_of("scaling", *runs)[-1]
    assert (last["serial_fraction"], last["load_balance"], last["computation"]) == approx((0.2, 25 / 40, 1))
    assert [(site["function"], site["line"], site["lost_seconds"]) for site in last["sites"]] == [
        ("MPI_Allreduce", 88, approx(15))]


def test_weak_scaling():
    runs = [write_job(f"n{ranks}", [{"sweep": 10}] * ranks, transfer) for ranks, transfer in ((1, 0), (2, 1), (4, 10))]
    rows = json_of("scaling", "--weak", *runs)
    assert all([row[key] for row in rows] == approx([1, 10 / 11, 0.5]) for key in ("scaling_efficiency", "communication"))
    assert [(row["pays"], row["serial_fraction"]) for row in rows] == [(True, None), (True, None), (False, None)]
    assert rows[2]["speedup"] == approx(2) and rows[2]["functions"] == [] and rows[2]["sites"][0]["lost_seconds"] == approx(10)


def test_scaling_refuses_what_is_no_series():
    assert "two job sizes or more" in refusal("scaling", amdahl(2), amdahl(2, name="again"))
    assert "./n2 is given twice" in refusal("scaling", "n2", amdahl(4), "./n2")
    Path(amdahl(8), "profile.3.0.0").unlink()
    text = output_of(COMMAND, "scaling", "n2", "n4", "n8")
    assert "from 2 to 4 ranks" in text and "n8 is incomplete" in text


@pytest.mark.skipif(shutil.which("lmp") is None, reason="LAMMPS is not installed")
def test_scaling_of_lammps_agrees_with_its_reports(openmpi):
    words = ["lmp", "-in", SOURCE / "bench" / "lammps-small.in", "-log", "none"]
    one, two = (openmpi.launch([*openmpi.launcher(ranks), *words], TAUSHIM_DIR="series").report for ranks in (1, 2))
    first, second = json_of("scaling", "series")
    assert (first["seconds"], second["speedup"]) == approx((one["seconds"], one["seconds"] / two["seconds"]))
    assert all(second[name] == approx(value) for name, value in two["efficiency"].items())
    assert second["scaling_efficiency"] == approx(second["computation"] * second["parallel"] / first["parallel"])


def repeats(name, times):
    return [write_job(f"{name}/{index}", [{"sweep": seconds}], 0.0) for index, seconds in enumerate(times)]


def gate(before, after, limit):
    return run_command([COMMAND, "diff", "--before", *before, "--after", *after, "--fail-over", limit])


def test_diff_gives_students_interval():
    before, after = repeats("old", [9, 10, 11]), repeats("new", [14, 15, 16])
    changes = json_of("diff", "--before", *before, "--after", *after)
    # t is 3.747 for 4 degrees of freedom, and each side's variance is 1.
    margin = 3.747 * (2 / 3) ** 0.5
    assert changes["functions"][0]["change_interval"] == approx([5 - margin, 5 + margin], rel=1e-3)
    assert (changes["a"]["seconds"], changes["change"], len(changes["b"]["runs"])) == (10, 0.5, 3)
    least, most = changes["change_interval"]
    assert 0.07 < least < 0.08 and most == approx(1 - least)
    failed = gate(before, after, "5%")
    assert failed.returncode == 1 and "beyond the noise" in failed.stdout and "over the limit of 5%" in failed.stderr
    assert gate(before, after, "10%").returncode == 0
    assert gate(before, after[:1], "0").returncode == 0
    assert gate(before[:1], after[:1], "50%").returncode == 1
    assert gate(repeats("quiet", [9.9, 10, 10.1]), repeats("far", [20]), "50%").returncode == 1
    assert "no repeats" in refusal("diff", "--before", before[0], amdahl(2), "--after", *after)
    assert "--after" in refusal("diff", "--before", *before) and "B" in refusal("diff", before[0])


def test_diff_of_equal_noisy_runs_seldom_raises_an_alarm():
    chance = random.Random(15)
    # Noise only ever adds time, so it has a long tail.
    pool = repeats("pool", [10 + chance.lognormvariate(-1, 0.6) for _ in range(200)])
    slower = repeats("slower", [12 + chance.lognormvariate(-1, 0.6) for _ in range(20)])
    alarms = []
    for sizes in [(2, 2), (3, 3), (5, 5), (5, 2), (2, 5)] * 40:
        runs = chance.sample(pool, sum(sizes))
        done = gate(runs[:sizes[0]], runs[sizes[0]:], "0")
        assert done.returncode == ("over the limit" in done.stderr)
        alarms.append((done.returncode, "beyond the noise" in done.stdout))
    assert all(statistics.mean(map(float, kind)) <= 0.05 for kind in zip(*alarms))
    assert all(gate(chance.sample(pool, 6), chance.sample(slower, 6), "5%").returncode == 1 for _ in range(10))


def test_diff_says_which_findings_went_away():
    uneven = [write_job(f"old{extra}", [{"sweep": 10 + extra}, {"sweep": 4}]) for extra in range(2)]
    even = [write_job(f"new{extra}", [{"sweep": 7 + extra / 2}] * 2) for extra in range(2)]

    def fates(before, after):
        return [(row["fate"], row["kind"]) for row in json_of("diff", "--before", *before, "--after", *after)["findings"]]

    assert fates(uneven, even) == [("gone", "imbalance")] and fates(even, uneven) == [("new", "imbalance")]
    assert fates(uneven[:1], uneven[1:]) == [("stays", "imbalance")]
    assert fates(uneven, [uneven[0], *even]) == [("unclear", "imbalance")]
    assert "\ngone " in output_of(COMMAND, "diff", uneven[0], even[0])


def test_diff_of_real_runs_has_their_paths_and_budget(openmpi):
    before, after = (openmpi.run(2, "faults.c", fault).report for fault in ("imbalance", "balanced"))
    changes = json_of("diff", before.folder, after.folder)
    for side, report in (("a", before), ("b", after)):
        paths = [row for row in changes["paths"] if row[side]]
        assert sum(row[side]["seconds"] for row in paths) == approx(
            sum(row[side]["seconds"] for row in changes["sites"] if row[side]))
        assert all("main > " in row["name"] for row in paths)
        assert {name: part[side] for name, part in changes["budget"].items()} == approx(
            {name: seconds / 2 for name, seconds in report.json.get("budget", {}).items() if seconds is not None})
