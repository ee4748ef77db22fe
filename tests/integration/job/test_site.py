"""A site's defaults, its store, and the users who share it."""
import json
import os
import pwd
import shutil
import stat
import tarfile
import tempfile
from datetime import datetime, timezone
from pathlib import Path

import pytest

from jobs import COMMAND, SHIM, Report, output_of, preload, run_command
from site_page import blocks_of_site_page, installed_tree

USER = pwd.getpwuid(os.geteuid()).pw_name
# User ids that have no account, so that no real user's files are involved.
ALICE, BOB = 61001, 61002
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")


@pytest.fixture(scope="module")
def tree():
    """Unlike pytest's own folders, it is open to other users."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield installed_tree(Path(folder) / "tree")


class Site:
    def __init__(self, tree, mpi):
        self.tree, self.mpi = tree, mpi
        self.program = Path(shutil.copy(mpi.build("processes.c"), "app")).resolve()
        self.store = Path("store").resolve()
        self.store.mkdir()
        self.store.chmod(0o1777)
        self.set_defaults()

    def set_defaults(self, more=""):
        (self.tree / "etc").mkdir(exist_ok=True)
        (self.tree / "etc" / "taushim.conf").write_text(f"{more}\nTAUSHIM_DIR={self.store}/{{user}}/{{date}}\n")

    def launch(self, *words, user=None, **settings):
        switch = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
        return self.mpi.launch([*switch, *words], shim=(self.tree / "lib" / SHIM.name,), **settings)

    def run(self, *arguments, **options):
        return self.launch(self.program, "hello", *arguments, **options)


@pytest.fixture
def site(tree, mpich, monkeypatch):
    folder = Path(tempfile.mkdtemp(dir=tree.parent))
    folder.chmod(0o1777)
    monkeypatch.chdir(folder)
    return Site(tree, mpich)


def test_the_page_leads_from_the_tarball_to_the_list_of_runs(tree, mpich):
    with tarfile.open("taushim-0.tar.gz", "w") as tarball:
        for folder in "bin", "lib":
            tarball.add(tree / folder, f"taushim-0/{folder}")
    prefix, store = Path("opt").resolve(), Path("store").resolve()
    blocks = blocks_of_site_page(prefix, store)
    for heading in "The tree", "The store", "The defaults":
        done = run_command(["sh", "-ec", blocks[heading]])
        assert (done.returncode, done.stderr) == (0, "")
    shim = output_of("sh", "-c", blocks["Turning it on"]).strip().removeprefix("export LD_PRELOAD=")
    Path("app").write_text(f"#!/bin/sh\nexec {mpich.build('processes.c')} hello\n")
    Path("app").chmod(0o755)
    days = {f"{datetime.now(timezone.utc):%F}"}
    users_commands = blocks["What to tell users"].replace("mpirun", " ".join(mpich.launcher(0)[:-2]))
    job = mpich.launch(["sh", "-ec", users_commands], shim=(shim,))
    days.add(f"{datetime.now(timezone.utc):%F}")
    assert job.stderr == "" and "MPI_Barrier" in job.stdout and "1 run used" in job.stdout
    assert job.run.parent.parent == store / USER and job.run.parent.name in days
    assert job.report["complete"] and job.report["world_size"] == 2 and not list(job.run.glob("profile.*"))
    assert str(job.run) in output_of("sh", "-ec", blocks["Reading the store"])
    assert Path("runs.csv").read_text().count(job.run.name) == 1


def test_the_command_finds_runs_of_earlier_dates(site):
    for name, start in ("old", 86400), ("new", 3 * 86400):
        job = site.run(TAUSHIM_JOB_ID=name, SLURM_JOB_ID=7, SLURM_STEP_ID=0, SLURM_JOB_START_TIME=start)
    assert job.run == site.store / USER / "1970-01-04" / "taushim-new"
    command = site.tree / "bin" / "taushim"
    assert [run["name"] for run in json.loads(output_of(command, "runs", "--format", "json"))] == ["old", "new"]
    assert output_of(command, "metadata") == output_of(command, "metadata", job.run)
    assert output_of(command, "metadata", "old") == output_of(command, "metadata", site.store / USER / "1970-01-02")


def test_a_program_that_is_left_alone_has_no_run_and_no_line(site):
    site.set_defaults(f"TAUSHIM_SKIP_PROGRAMS=a?p, {Path.cwd()}/vendor/*")
    Path("vendor").mkdir()
    shutil.copy(site.program, "vendor/solver")
    Path("link").symlink_to("vendor/solver")
    Path("off.conf").write_text("TAUSHIM_DISABLE=yes\n")
    measured = {"TAUSHIM_SKIP_PROGRAMS": "none"}
    for program, settings in [("./app", {}), ("./link", {}), ("./app", measured | {"TAUSHIM_DISABLE": " On"}),
                              ("./app", measured | {"TAU_CONF": "off.conf"})]:
        job = site.launch(*site.mpi.launcher(1), program, "hello", **settings)
        assert (job.stderr, job.runs) == ("", [])
    assert site.run(**measured).report["complete"]
    assert site.run(TAU_VERBOSE=1).notices == ["taushim: app is left alone, as TAUSHIM_SKIP_PROGRAMS asks"]


def test_a_program_with_timers_can_be_left_alone(mpich):
    for setting in {"TAUSHIM_DISABLE": 1}, {"TAUSHIM_SKIP_PROGRAMS": "linked"}:
        job = mpich.run(1, mpich.instrumented("linked.c", "-ltaushim-ttf"), **setting)
        assert (job.stderr, job.runs) == ("", [])


def test_a_skipped_rank_hangs_nothing(site):
    shutil.copy(site.program, "coupler")
    job = site.launch(*site.mpi.launcher(1), "./app", "hello", ":", "-n", 1, "./coupler", "hello",
                      TAUSHIM_SKIP_PROGRAMS="coupler", TAUSHIM_ALL_RANKS="on")
    assert job.report["missing_ranks"] == [1] and any("TAUSHIM_ALL_RANKS is ignored" in line for line in job.notices)


def test_no_secret_of_the_environment_is_stored(mpich):
    secrets = {"API_TOKEN": "made-up-1", "OMP_PASSWORD": "made-up-2", "ANYTHING": "made-up-3"}
    job = mpich.launch([mpich.build("processes.c"), "hello", "--token=made-up-1"], TAU_TRACE=1, OMP_PLACES="cores", **secrets)
    assert not [path for path in job.run.rglob("*") if path.is_file() and b"made-up" in path.read_bytes()]
    metadata = output_of(COMMAND, "metadata", job.run, "--rank", 0)
    assert "--token=$API_TOKEN" in metadata and "OMP_PLACES" in metadata


@needs_root
def test_users_cannot_read_each_others_runs(site):
    alices = site.launch("sh", "-c", "umask 0; exec ./app hello", user=ALICE, USER=BOB).run
    bobs = site.run(user=BOB).run
    assert [run.parent.parent.name for run in (alices, bobs)] == [str(ALICE), str(BOB)]
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in alices.parents[:2]} == {0o700}
    listed = site.launch(site.tree / "bin" / "taushim", "runs", site.store, user=BOB)
    assert bobs.name in listed.stdout and alices.name not in listed.stdout and "Permission denied" in listed.stderr
    assert "2 runs used" in output_of(COMMAND, "runs", site.store)


@needs_root
@pytest.mark.parametrize("fault", ["folder", "link", "open store"])
def test_no_run_goes_where_another_user_decides(site, fault):
    elsewhere, taken = Path("elsewhere").resolve(), site.store / str(ALICE)
    elsewhere.mkdir()
    os.chown(elsewhere, ALICE, ALICE)
    if fault == "open store":
        site.store.chmod(0o777)
    else:
        taken.symlink_to(elsewhere) if fault == "link" else taken.mkdir(0o777)
        os.chown(taken, BOB, BOB, follow_symlinks=False)
    job = site.run(user=ALICE)
    [notice] = job.notices
    assert job.runs == [] and ("chmod +t" if fault == "open store" else f"{taken} belongs to another user") in notice


@needs_root
def test_the_site_may_lead_a_user_elsewhere(site):
    Path("elsewhere").mkdir()
    os.chown("elsewhere", ALICE, ALICE)
    (site.store / str(ALICE)).symlink_to(Path("elsewhere").resolve())
    assert site.run(user=ALICE).notices == [] and Report(next(Path("elsewhere").glob("*/taushim-*")))["complete"]


@needs_root
@pytest.mark.parametrize("umask", ["0", "77"])
def test_a_job_never_joins_another_users_run(site, umask):
    same = {"TAUSHIM_DIR": ".", "TAUSHIM_JOB_ID": "same", "TAUSHIM_ALL_RANKS": "on"}
    site.launch("sh", "-c", f"umask {umask}; exec ./app hello", user=BOB, **same)
    job = site.launch("env", "-u", "LD_PRELOAD", *site.mpi.launcher(2), "env",
                      f"LD_PRELOAD={preload(site.tree / 'lib' / SHIM.name)}", "./app", "hello", user=ALICE,
                      **same)
    assert job.notices == [] and job.run.name == "taushim-same-2" and job.report["complete"]


@needs_root
def test_another_users_tau_conf_neither_redirects_nor_reads_variables(site):
    Path("tau.conf").write_text("TAUSHIM_DIR=bobs\nTAU_METADATA=seen=$PRIVATE\nTAU_PROFILE_FORMAT=merged\n")
    os.chown("tau.conf", BOB, BOB)
    job = site.run(user=ALICE, PRIVATE="made-up")
    assert job.run.is_relative_to(site.store) and "made-up" not in (job.run / "tauprofile.xml").read_text()
    assert any("name it in TAU_CONF" in notice for notice in job.notices)
    assert site.run(user=ALICE, PRIVATE="made-up", TAU_CONF="tau.conf").run.parent.name == "bobs"
