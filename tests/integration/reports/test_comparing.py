"""`scaling` and `diff` with repeats."""
import math
import os
import random
import shutil
import statistics
from pathlib import Path

import pytest
from pytest import approx

from commands import csv_of, json_of, refusal
from jobs import COMMAND, SOURCE, output_of, run_command
from made_up_profiles import write_job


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
    assert "cannot tell whether it pays to use more than 8 ranks" in text and "10.00%" in text
    assert "Computation scaling fell the most" in text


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


def test_scaling_says_what_its_repeats_cannot_tell():
    """Two ranks are 1.25 times as fast, and would pay at 1.41."""
    def series(name, noise):
        return [write_job(f"{name}/{ranks}{sign}", [{"sweep": seconds * (1 + sign * noise)}] * ranks, 0.0)
                for ranks, seconds in ((1, 10), (2, 8)) for sign in (-1, 1)]

    noisy, quiet = series("noisy", 0.1), series("quiet", 0.001)
    text = output_of(COMMAND, "scaling", *noisy)
    assert "cannot tell whether it pays to use more than 1 rank" in text and "fell the most" not in text
    assert "More than 1 rank does not pay" in output_of(COMMAND, "scaling", *quiet)
    assert [json_of("scaling", *runs)[1]["pays_is_sure"] for runs in (noisy, quiet, quiet[::2])] == [False, True, None]


def test_scaling_names_each_sizes_finding_and_no_impossible_fraction():
    runs = [write_job(f"n{len(loads)}", [{"sweep": each} for each in loads]) for loads in ([10], [20, 2])]
    assert [(row["finding"], row["serial_fraction"]) for row in json_of("scaling", *runs)] == [(None, None), ("imbalance", None)]


@pytest.mark.needs_quiet_cpus
def test_scaling_does_not_blame_the_program_for_missing_cpus(openmpi):
    for ranks in 1, 2:
        openmpi.launch(["taskset", "-c", min(os.sched_getaffinity(0)), *openmpi.launcher(ranks), openmpi.build("faults.c"),
                        "balanced"], TAUSHIM_DIR="series")
    text = output_of(COMMAND, "scaling", "series")
    assert "lacked CPUs, so these times do not show how the program scales" in text and "fell the most" not in text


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


@pytest.mark.needs_quiet_cpus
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
