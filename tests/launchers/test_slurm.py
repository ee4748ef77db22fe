"""Real jobs under Slurm. The ring's calls and messages are known from its source."""
import json
import re
import shlex
from pathlib import Path

import pytest

from jobs import COMMAND, MPICH, MPICH_5, OPEN_MPI, OPEN_MPI_5, SHIM, Report, output_of, preload
from live_jobs import eventually, status_of
from site_page import blocks_of_site_page, installed_tree


@pytest.fixture(params=[OPEN_MPI, OPEN_MPI_5, MPICH, MPICH_5], ids=lambda mpi: mpi.name)
def mpi(request):
    if not request.param.is_installed:
        pytest.skip(f"{request.param.name} is not installed")
    return request.param


def srun(mpi, *options):
    return ["srun", "--mpi=pmi2" if "mpich" in mpi.name else "--mpi=pmix", *options]


def ring(mpi):
    return [mpi.build("messages.c"), "ring"]


def line(*words):
    return shlex.join(str(word) for word in words)


def batch(mpi, script, *options, **settings):
    """Runs the script on both nodes, and returns the job and its number."""
    Path("script").write_text(f"#!/bin/sh\n{script}\n")
    job = mpi.launch(["sbatch", "--wait", "--parsable", "-N2", "-n8", "--ntasks-per-node=4", "-o", "output", *options,
                      "script"], **settings)
    print(Path("output").read_text())
    return job, job.stdout.strip()


def check_ring(run, ranks):
    report = Report(run)
    assert report["complete"] and report["world_size"] == ranks and (run / "summary.txt").exists()
    assert report.matrix == {(rank, (rank + 1) % ranks): (10, 4000 * (rank + 1)) for rank in range(ranks)}
    return {row["host"] for row in report["ranks"]}


def test_srun(mpi):
    job = mpi.launch([*srun(mpi, "-N2", "-n4", f"--export=ALL,LD_PRELOAD={preload(SHIM)}"), *ring(mpi)], shim=())
    assert job.stdout == "ring done\n" and job.notices == [] and re.fullmatch(r"taushim-\d+\.0", job.run.name)
    assert check_ring(job.run, 4) == {"nodea", "nodeb"}


def test_taushim_run_around_srun_and_inside_it(mpi):
    for words in [COMMAND, "run", "--", *srun(mpi, "-N2")], [*srun(mpi, "-N2"), COMMAND, "run", "--"]:
        job = mpi.launch([*words, *ring(mpi)], shim=())
        assert job.notices == [] and check_ring(job.run, 2) == {"nodea", "nodeb"}


def test_concurrent_steps(mpi):
    steps = [line(*srun(mpi, "--overlap", "-N2", f"-n{ranks}"), *ring(mpi)) for ranks in (2, 3, 4)]
    job, number = batch(mpi, " &\n".join([*steps, "wait"]))
    assert [run.name for run in job.runs] == [f"taushim-{number}.{step}" for step in range(3)]
    for ranks, run in enumerate(sorted(job.runs, key=lambda run: Report(run)["world_size"]), 2):
        check_ring(run, ranks)


def test_mpirun_inside_sbatch(mpi):
    # Open MPI 5's daemons refuse a network that has only loopback, so its ranks stay on the first node.
    nodes = ["-N1", "-n4"] if mpi is OPEN_MPI_5 else []
    spread = ["--map-by", "node"] if mpi is OPEN_MPI else ["-ppn", 2] if "mpich" in mpi.name else []
    launch = line(*mpi.launcher(4), *spread, *ring(mpi))
    job, number = batch(mpi, f"{launch}\n{launch}", *nodes)
    assert len(job.runs) == 2 and all(run.name.startswith(f"taushim-{number}-") for run in job.runs)
    assert [len(check_ring(run, 4)) for run in job.runs] == [1 if nodes else 2] * 2


def test_programs_of_one_rank_side_by_side_in_a_step():
    job = MPICH.launch(["srun", "--mpi=none", "-N2", "-n6", *ring(MPICH)])
    assert job.stdout == "ring done\n" * 6 and job.notices == [] and len(job.runs) == 6
    assert set().union(*(check_ring(run, 1) for run in job.runs)) == {"nodea", "nodeb"}


def test_a_heterogeneous_step_is_one_run():
    job = OPEN_MPI.launch([*srun(OPEN_MPI, "-n1", "-w", "nodea"), *ring(OPEN_MPI), ":", "-n2", "-w", "nodeb",
                           *ring(OPEN_MPI)])
    assert job.notices == [] and check_ring(job.run, 3) == {"nodea", "nodeb"}


def test_the_time_limit_leaves_the_counts_and_the_places():
    job, _ = batch(MPICH, line(*srun(MPICH, "-n2", "--ntasks-per-node=1"), MPICH.build("hangs.c"), "receive_pair"),
                   "--time=1", status=None)
    assert "DUE TO TIME LIMIT" in Path("output").read_text()
    assert not job.report["complete"] and [job.report.counts(rank)["MPI_Barrier"] for rank in (0, 1)] == [5, 5]
    assert json.dumps(status_of(job.run)["ranks"]).count("MPI_Recv") >= 2
    assert job.report["ending"]["kind"] == "deadlock"


def test_a_job_that_is_only_slow_ends_by_its_time_limit():
    launch = [*srun(MPICH, "-n2", "--ntasks-per-node=1"), MPICH.build("deaths.c"), "uneven_for_ever"]
    job, _ = batch(MPICH, line(COMMAND, "run", "--", *launch), "--time=1", status=None)
    assert "DUE TO TIME LIMIT" in Path("output").read_text()
    eventually(lambda: job.report["ending"]["kind"] == "time_limit")
    assert ("imbalance", 1) in [(finding["kind"], finding["late_rank"]) for finding in job.report["findings"]]


def test_steps_of_an_array_task_share_its_cores():
    """Four steps of two ranks fill the eight CPUs. The fifth holds them all, and uses two."""
    program = MPICH.build("faults.c"), "balanced"
    part, whole = line(*srun(MPICH, "--exact", "-N2", "-n2"), *program), line(*srun(MPICH, "-n2"), *program)
    job, number = batch(MPICH, f"{part} &\n" * 4 + f"wait\n{whole}", "--array=4")
    confidences = [[finding["confidence"] for finding in Report(run)["findings"] if finding["kind"] == "unused_cpus"]
                   for run in job.runs]
    assert confidences == [["possible"]] * 4 + [["likely"]]
    assert len(json.loads(output_of(COMMAND, "runs", "--job", f"{number}_4", "--format", "json"))) == 5
    assert f"taushim-{number}.4" in output_of(COMMAND, "status", f"{number}_4")


def follow_site_page(script, section):
    """Sets up an installation and a store as the site page says, and writes its `section` to `script`."""
    prefix, store = installed_tree(Path("tree")), Path("store").resolve()
    blocks = blocks_of_site_page(prefix, store)
    output_of("sh", "-ec", blocks["The store"] + blocks["The defaults"])
    script.write_text(blocks[section])
    return prefix, store


def test_the_prolog_of_the_site_page_measures_every_step(slurm):
    prolog = slurm / "task-prolog"
    _, store = follow_site_page(prolog, "Turning it on")
    try:
        for disable in "on", "off":
            MPICH.launch([*srun(MPICH, "-N2"), *ring(MPICH)], shim=(), TAUSHIM_DISABLE=disable)
    finally:
        prolog.write_text("#!/bin/sh\n")
    [run] = store.glob("root/*/taushim-*")
    check_ring(run, 2)


def test_the_epilog_of_the_site_page_appends_the_verdict(slurm):
    epilog = slurm / "epilog"
    prefix, _ = follow_site_page(epilog, "The verdict in each job's output")
    try:
        steps = [line(*srun(MPICH, "-n2"), MPICH.build(*words[:1]), words[1])
                 for words in (("faults.c", "imbalance"), ("processes.c", "abort_job"))]
        _, number = batch(MPICH, "\n".join([*steps, "true"]), "--account=bio", shim=(prefix / "lib" / SHIM.name,))
        assert eventually(lambda: Path("output").read_text().count("More: taushim report") == 2)
    finally:
        epilog.write_text("#!/bin/sh\n")
    assert "of the 8 cores" in Path("output").read_text() and "called MPI_Abort" in Path("output").read_text()
    rows = json.loads(output_of(prefix / "bin" / "taushim", "runs", "--job", number, "--format", "json"))
    assert [(row["account"], row["allocated_cpus"], row["ending"]) for row in rows] == [
        ("bio", 8, "finished"), ("bio", 8, "aborted")]
    assert f"taushim-{number}.1" in output_of(prefix / "bin" / "taushim", "status", number)
