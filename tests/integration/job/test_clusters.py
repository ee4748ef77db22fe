"""Ranks on other nodes, ranks without the shim, and folders that cannot be used."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from jobs import SHIM, Report, preload, run_command
from tau_files import Profile, Trace

# Like ssh, it starts the command with next to no environment, under another host name.
AGENT = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1; shift
exec env -i HOME="$HOME" PATH="$PATH" TMPDIR="$TMPDIR" ASAN_OPTIONS="$ASAN_OPTIONS" unshare --uts sh -c "hostname $host; $*"
"""
# Open MPI 5's daemons refuse the loopback interface, so the private network gets one more.
NETWORK = """ip link set lo up && ip link add veth0 type veth peer name veth1 &&
ip address add 192.0.2.1/24 dev veth0 && ip link set veth0 up && ip link set veth1 up && exec "$@"
"""


@pytest.fixture
def own_tmpdir():
    """A short TMPDIR. A user who is mapped to root cannot use the real root's MPI session folders, and sockets need short
    paths."""
    with tempfile.TemporaryDirectory() as folder:
        yield folder


@pytest.fixture
def two_nodes(mpi, own_tmpdir):
    """The start of a command that launches on two hosts inside a network of its own."""
    private = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else []), "sh", "-c", NETWORK, "sh"]
    if shutil.which("ip") is None or run_command([*private, "true"]).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    agent = Path("ssh").resolve()
    agent.write_text(AGENT)
    agent.chmod(0o755)
    return private + ["env", f"TMPDIR={own_tmpdir}", mpi.tool("mpirun")] + {
        "openmpi": ["--mca", "plm_rsh_agent", agent, "--mca", "if_base_do_not_resolve", "1", "--mca", "btl", "self,tcp",
                    "--mca", "rtc", "^hwloc", "--host", "nodea,nodeb"],
        "openmpi5": ["--prtemca", "plm_ssh_agent", agent, "--prtemca", "prte_do_not_resolve", "1", "--mca", "btl",
                     "self,tcp", "--host", "nodea,nodeb"],
        "mpich": ["-launcher-exec", agent, "-localhost", "127.0.0.1", "-hosts", "nodea,nodeb"],
    }[mpi.name]


def test_the_usual_command_reaches_other_nodes(mpi, two_nodes):
    own = ["-genv", "MINE", "kept"] if mpi.name == "mpich" else ["-x", "MINE=kept"]
    job = mpi.launch([*two_nodes, *own, "-n", 2, "sh", "-c", f"echo $MINE; exec {mpi.build('processes.c')} hello"],
                     shim=(SHIM.name,), LD_LIBRARY_PATH=SHIM.parent, TAU_TRACE=1, TRACEDIR="traces", TAUSHIM_DIR="runs")
    assert job.stdout == "kept\n" * 2 and job.notices == []
    assert [row["host"] for row in job.report["ranks"]] == ["nodea", "nodeb"] and job.run.parent.name == "runs"
    assert Trace(Path("traces"), 1).calls["MPI_Barrier"] == 1


def test_the_users_own_list_of_variables_still_works(openmpi):
    Path(".openmpi").mkdir()
    Path(".openmpi/mca-params.conf").write_text("-x MINE=kept\n")
    rank = ["sh", "-c", f"echo $MINE; exec {openmpi.build('processes.c')} hello"]
    for options, settings in [(["--tune", ".openmpi/mca-params.conf"], {}), ([], {"HOME": Path.cwd()}),
                              (["--mca", "mca_base_env_list", "MINE=kept"], {}),
                              ([], {"OMPI_MCA_mca_base_env_list": "MINE=kept"})]:
        job = openmpi.launch([*openmpi.launcher(1), *options, *rank], **settings)
        assert job.stdout == "kept\n" and job.report["complete"]


def with_environments(mpi, *environments, scenario=("messages.c", "ring"), **options):
    """One rank for each list of `env` arguments."""
    words = mpi.launcher(1)[:-2]
    for environment in environments:
        words += ["-n", 1, "env", *environment, mpi.build(scenario[0]), scenario[1], ":"]
    return mpi.launch(words[:-1], **options)


@pytest.mark.parametrize("measured", [0, 1])
def test_a_rank_without_the_shim_hangs_nothing(mpi, measured):
    environments = [[f"LD_PRELOAD={preload(SHIM)}"] * (rank == measured) for rank in range(2)]
    job = with_environments(mpi, *environments, shim=())
    [notice] = job.notices
    assert job.stdout == "ring done\n" and "merge and the summary are skipped" in notice
    assert job.report["missing_ranks"] == [1 - measured] and not job.report["complete"]
    assert f"no data from rank {1 - measured}" in job.report["notes"][0]
    assert Profile(job.run / f"profile.{measured}.0.0").timers["MPI_Bcast()  "].calls == 1


def test_the_shim_in_the_ranks_alone_is_enough(mpi):
    for _ in range(2):
        job = with_environments(mpi, *[[f"LD_PRELOAD={preload(SHIM)}"]] * 2, shim=())
        assert job.notices == [] and "ran" in job.stderr and job.report["complete"]


def test_a_rank_that_cannot_write_hangs_nothing(mpi):
    Path("file").touch()
    job = with_environments(mpi, [], ["TAUSHIM_DIR=file/runs"])
    assert job.stdout == "ring done\n" and job.report["missing_ranks"] == [1]
    assert any("file/runs" in notice and "Not a directory" in notice for notice in job.notices)


def test_a_folder_that_cannot_be_made_gets_one_line(mpi):
    job = mpi.run(3, "messages.c", "ring", TAUSHIM_DIR="/proc/nowhere")
    [notice] = job.notices
    assert job.stdout == "ring done\n" and "/proc/nowhere" in notice and "No such file or directory" in notice


def test_ranks_with_other_settings_follow_rank_0_where_they_must(mpi):
    job = with_environments(mpi, ["TAU_PROFILE_FORMAT=merged"], ["TAU_MERGE_METADATA=0", "TAU_TRACE=1"])
    assert (job.run / "tauprofile.xml").exists() and job.report["complete"]
    assert Trace(job.run, 1).calls["MPI_Isend"] == 10


def test_runs_never_mix(mpi):
    first = mpi.run(4, "messages.c", "ring", TAUSHIM_JOB_ID="same", PROFILEDIR="profiles")
    second = mpi.run(2, "messages.c", "ring", TAUSHIM_JOB_ID="same", PROFILEDIR="profiles")
    assert (first.run.name, second.run.name) == ("taushim-same", "taushim-same-2")
    assert (first.report["world_size"], Report(".")["world_size"]) == (4, 2)
    assert len(list(Path("profiles").glob("profile.*"))) == 2
    assert len(list(Path("profiles/earlier-1").glob("profile.*"))) == 4


def test_ranks_come_from_mpi_and_not_from_the_launchers_variables(openmpi):
    hidden = ["-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_LOCAL_RANK"]
    job = with_environments(openmpi, *[hidden] * 4)
    assert len(job.runs) == 4 and len(job.notices) == 1 and "TAUSHIM_JOB_ID" in job.notices[0]
    assert sorted(Report(run)["ranks"][0]["rank"] for run in job.runs) == [0, 1, 2, 3]
    assert with_environments(openmpi, *[hidden] * 2, TAUSHIM_JOB_ID="named").report["complete"]


def test_on_the_users_word_ranks_merge_without_a_shared_folder(mpi):
    job = with_environments(mpi, ["TAUSHIM_DIR=first"], ["TAUSHIM_DIR=second"], TAUSHIM_ALL_RANKS="yes")
    assert "ran" in job.stderr and job.notices == []
    assert Report("first")["complete"] and Report("second")["missing_ranks"] == [0]


def test_a_journal_in_another_folder_is_a_note_and_no_error(openmpi):
    with_environments(openmpi, ["TAUSHIM_DIR=first"], ["TAUSHIM_DIR=second"], TAUSHIM_ALL_RANKS="yes", TAU_TRACE=1,
                      TAU_MAX_RECORDS=16)
    assert Report("first").counts(1) == Report("second").counts(1) != {}
    assert any("trace" in note and "ends early" in note for note in Report("first")["notes"])


def test_on_the_users_word_a_name_used_before_gets_a_new_folder(mpi):
    for name in ("taushim-same", "taushim-same-2"):
        job = mpi.run(2, "messages.c", "ring", TAUSHIM_ALL_RANKS="yes", TAUSHIM_JOB_ID="same")
        assert job.run.name == name and job.report["complete"] and job.notices == []


def test_a_launch_never_overwrites_a_rank_of_another_with_its_id(mpich):
    """The first launch's roll is short, so the second cannot tell that it is not a late part of the first."""
    step = ["-u", "MPI_LOCALNRANKS", "-u", "PMIX_NAMESPACE", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"]
    first = with_environments(mpich, step, ["-u", "LD_PRELOAD"])
    before = {path: path.read_bytes() for path in first.run.rglob("*") if path.is_file()}
    second = with_environments(mpich, step, ["-u", "LD_PRELOAD"])
    assert any("is another launch's" in notice for notice in second.notices)
    assert {path: path.read_bytes() for path in first.run.rglob("*") if path.is_file()} == before
