"""Runs the commands of docs/tutorial.md as they stand."""
import os
import re
import shlex
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, SOURCE, Report

pytestmark = pytest.mark.needs_quiet_cpus


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the tutorial needs two CPUs")
def test_the_tutorial_finds_the_fault_and_mends_it(openmpi):
    text = (SOURCE / "docs" / "tutorial.md").read_text()
    Path("examples").symlink_to(SOURCE / "examples")
    launcher = shlex.join([openmpi.tool("mpirun"), *openmpi.options])
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = commands.replace("mpirun", launcher).replace("mpicc", openmpi.tool("mpicc"))
    job = openmpi.launch(["sh", "-ec", commands], shim=(), LD_PRELOAD=RUNTIME,
                         PATH=f"{COMMAND.parent}:{os.environ['PATH']}")
    assert job.stdout.count("13848 primes below 150000\n") == 6 and Path("tutorial/report.html").exists()

    [finding] = [each for each in Report("tutorial/before")["findings"] if each["kind"] == "imbalance"]
    assert (finding["ranks"], finding["late_rank"]) == ([0], 1)
    assert re.search(r"in MPI_\w+ at \S+ for rank 1", finding["text"])[0] in text
    assert re.search(r"\d  MPI_Allreduce in main \(primes.c:31\)\n", job.stdout.split("\nB: ")[1])
