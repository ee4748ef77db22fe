import json
import os
import pty
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jobs import BASE_ENVIRONMENT, COMMAND, SHIM, TIME_OUT, output_of, preload, run_command


def run(mpi, ranks, *scenario, period="50ms", **settings):
    return mpi.run(ranks, mpi.instrumented("global_views.c"), *scenario, TAUSHIM_VIEW_PERIOD=period, **settings)


def series_of(run_folder):
    """Rows by view and group, each checked against its own values and the round before."""
    series = {}
    for line in (run_folder / "views.jsonl").read_text().splitlines():
        row = json.loads(line)
        rows = series.setdefault((row["view"], row["group"]), [])
        before = rows[-1]["values"] if rows else [0] * len(row["ranks"])
        recent = [now - then for now, then in zip(row["values"], before, strict=True)]
        assert row["round"] > (rows[-1]["round"] if rows else 0) and min(recent) >= 0
        for key, values in (("total", row["values"]), ("recent", recent)):
            mean, figures = statistics.mean(values), row[key]
            assert [figures["min"], figures["mean"], figures["max"]] == pytest.approx([min(values), mean, max(values)], abs=0.01)
            assert values[row["ranks"].index(figures["slowest_rank"])] == pytest.approx(max(values), abs=0.01)
            assert mean < 10 or figures["imbalance"] == pytest.approx(max(values) / mean, abs=0.001)
        rows.append(row)
    assert all([row["final"] for row in rows] == [False] * (len(rows) - 1) + [True] for rows in series.values())
    assert len({rows[-1]["round"] for rows in series.values()}) == 1
    if not re.search("gathered less often|leaves rounds out", (run_folder / "summary.txt").read_text()):
        assert all(len(rows) == rows[-1]["round"] for rows in series.values())
    return series


def test_on_by_default_with_a_last_round_that_agrees_with_the_report(mpi):
    job = mpi.run(2, "messages.c", "ring")
    series, ranks = series_of(job.run), job.report["ranks"]
    assert set(series) == {("mpi", 0), ("compute", 0)}
    assert series["mpi", 0][-1]["values"] == pytest.approx([rank["mpi_seconds"] * 1e6 for rank in ranks], abs=1)
    assert series["compute", 0][-1]["values"] == pytest.approx([(r["seconds"] - r["mpi_seconds"]) * 1e6 for r in ranks], abs=1)


@pytest.mark.needs_quiet_cpus
def test_no_collectives_and_a_pending_wildcard(mpi):
    job = run(mpi, 3, "ring", TAUSHIM_VIEWS="compute,MPI_Sendrecv_replace()")
    series = series_of(job.run)
    assert len(series["compute", 0]) >= 5 and series["compute", 0][-1]["values"][2] >= 240000
    waited = job.report.row(0, "MPI_Sendrecv_replace")["seconds"] * 1e6
    assert series["MPI_Sendrecv_replace()", 0][-1]["values"][0] == pytest.approx(waited, abs=1)
    assert job.report.counts(0) == dict(MPI_Irecv=1, MPI_Sendrecv_replace=12, MPI_Send=1, MPI_Wait=1)


@pytest.mark.parametrize("ranks, groups, pattern, expected", [
    (1, "stride:8", "all-to-one", {0: [0]}),
    (3, "STRIDE: 8", "all-to-all", {0: [0], 1: [1], 2: [2]}),
    (8, "node", "all-to-all", {0: list(range(8))}),
    (8, "block:3", "one-to-all", {0: [0], 1: [3], 2: [6]}),
    (11, "stride:8", "all-to-one", {group: list(range(group, 11, 8)) for group in range(8)}),
    (32, "block:16", "all-to-one", {0: list(range(16)), 1: list(range(16, 32))}),
])
def test_groups_and_patterns(openmpi, ranks, groups, pattern, expected):
    job = run(openmpi, ranks, "ring", TAUSHIM_VIEW_GROUPS=groups, TAUSHIM_VIEW_PATTERN=pattern, TAUSHIM_VIEWS="mpi")
    assert {group: rows[0]["ranks"] for (_, group), rows in series_of(job.run).items()} == expected


@pytest.mark.parametrize("busy", [0, 1])
@pytest.mark.needs_quiet_cpus
def test_a_rank_that_computes_through_many_periods(mpi, busy):
    """Each round has the values as of its own instant, although the ranks could exchange them only later."""
    series = series_of(run(mpi, 2, "one_busy", busy, period="10ms").run)
    rows = list(zip(series["compute", 0], series["mpi", 0]))
    middle = [(before[0]["round"], *row) for before, row in zip(rows, rows[1:]) if 10 < row[0]["round"] <= 80]
    assert len(middle) >= 4
    for previous, computing, waiting in middle:
        instant = computing["round"] * 10000
        assert computing["values"][busy] == pytest.approx(instant, rel=0.2) and waiting["values"][busy] == 0
        assert waiting["values"][1 - busy] + computing["values"][1 - busy] == pytest.approx(instant, rel=0.2)
        assert waiting["recent"]["max"] == pytest.approx(instant - previous * 10000, rel=0.2)
        assert waiting["recent"]["slowest_rank"] == 1 - busy


def wait_for(condition):
    deadline = time.monotonic() + TIME_OUT / 2
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize("late", [0, 2])
@pytest.mark.needs_quiet_cpus
def test_ranks_that_finalize_far_apart_while_somebody_watches(mpi, late):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run, mpi, 3, "one_late", late, period="20ms")
        try:
            [views] = wait_for(lambda: list(Path().glob("taushim-*/views.jsonl")))
            with subprocess.Popen([COMMAND, "watch"], stdout=subprocess.PIPE, text=True, env=BASE_ENVIRONMENT) as watch:
                seen = [watch.stdout.readline() for _ in range(20)]
                Path("go").touch()
                seen += watch.stdout.readlines()
        finally:
            Path("go").touch()
    rows = series_of(job.result().run)["compute", 0]
    assert len(rows) > 10 and rows[-1]["total"]["slowest_rank"] == late and rows[-1]["recent"]["min"] == 0
    assert watch.returncode == 0 and len(seen) == 2 * len(rows)
    assert seen[0].startswith("round 1 at 20.0 ms, group 0, mpi: min ") and "(last)" in seen[-1]


@pytest.mark.needs_quiet_cpus
def test_the_log_stays_within_its_limit_and_reaches_the_end(mpi):
    job = run(mpi, 2, "one_busy", 0, period="10ms", TAUSHIM_VIEW_LIMIT="16K")
    rounds = [row["round"] for row in series_of(job.run)["mpi", 0]]
    assert (job.run / "views.jsonl").stat().st_size <= 16384 and "TAUSHIM_VIEW_LIMIT" in job.stderr
    assert rounds[-1] >= 100 and any(40 < number < 100 for number in rounds)


def test_the_timer_of_the_rounds_is_listed_as_ours(mpi):
    job = run(mpi, 2, "ring")
    assert {(row["timer"], row["owner"]) for row in job.report["timers"]} == {("TAUg periodic views", "taushim")}
    assert "TAUg periodic views (taushim's own)" in job.stderr


def test_rank_zero_decides(openmpi):
    program = [openmpi.instrumented("global_views.c"), "ring"]
    job = openmpi.launch([*openmpi.launcher(1), "env", "TAUSHIM_VIEWS=compute", "TAUSHIM_VIEW_PERIOD=.05", *program, ":",
                          "-n", 1, "env", "TAUSHIM_VIEW_PERIOD=0", "TAUSHIM_VIEW_GROUPS=node", *program], shim=(SHIM,))
    assert series_of(job.run)["compute", 0][0]["ranks"] == [0, 1]


def test_off_or_with_a_rank_that_lacks_the_shim(openmpi):
    program = [openmpi.instrumented("global_views.c"), "ring"]
    some = [*openmpi.launcher(1), "env", f"LD_PRELOAD={preload(SHIM)}", *program, ":", "-n", 1, *program]
    for job in (run(openmpi, 2, "ring", period="0"), openmpi.launch(some, shim=(), TAUSHIM_VIEW_PERIOD="10ms")):
        assert not (job.run / "views.jsonl").exists()
        assert "has no rounds" in run_command([COMMAND, "watch", job.run]).stderr


def test_watch_on_a_terminal_and_with_a_damaged_file(openmpi):
    job = run(openmpi, 1, "ring", TAUSHIM_VIEWS='compute,"\x1b[31m')
    whole = output_of(COMMAND, "watch", "--once")
    assert '"\\x1b[31m' in whole and ('"\x1b[31m', 0) in series_of(job.run)
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, "watch"], stdout=theirs, env=BASE_ENVIRONMENT, timeout=TIME_OUT, check=True)
    table = os.read(ours, 65536).decode().splitlines()
    assert "slowest" in table[0] and table[2].split()[:3] == ["compute", "0", "last"]
    with open(job.run / "views.jsonl", "a") as file:
        file.write('[1]\n{"round":')
    done = run_command([COMMAND, "watch"])
    assert done.stdout == whole and f"views.jsonl:{whole.count(chr(10)) + 1}: not a round" in done.stderr
