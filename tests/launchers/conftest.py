"""A Slurm of two nodes on this machine, which reads and writes nothing of the system's. See scripts/launchers."""
import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from jobs import BASE_ENVIRONMENT, TIME_OUT, run_command

CONFIGURATION = """
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
TmpFS={folder}/%n
TaskProlog={folder}/task-prolog
Epilog={folder}/epilog
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
NodeName=nodea NodeAddr=127.0.0.1 Port=7001 CPUs=8
NodeName=nodeb NodeAddr=127.0.0.1 Port=7002 CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""


def wait_until(is_ready, folder):
    deadline = time.monotonic() + TIME_OUT / 3
    while not is_ready():
        assert time.monotonic() < deadline, "".join(log.read_text()[-2000:] for log in folder.glob("*.log"))
        time.sleep(0.2)


@contextlib.contextmanager
def daemon(words, log):
    with log.open("w") as output, subprocess.Popen(words, env=BASE_ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output,
                                                   stderr=output, cwd=log.parent) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture(scope="session", autouse=True)
def slurm():
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "ib", "wl"))]:
        pytest.exit("run scripts/launchers, which keeps the daemons off the network")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as daemons:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=socket.gethostname().split(".")[0], folder=folder))
        for script in "task-prolog", "epilog":
            (folder / script).write_text("#!/bin/sh\n")
            (folder / script).chmod(0o755)
        BASE_ENVIRONMENT["SLURM_CONF"] = str(folder / "slurm.conf")
        files = [f"--{kind}={folder}/munge.{kind.split('-')[0]}" for kind in ("socket", "key-file", "pid-file", "seed-file")]
        daemons.enter_context(daemon(["munged", "--foreground", *files], folder / "munged.log"))
        wait_until((folder / "munge.socket").exists, folder)
        daemons.enter_context(daemon(["slurmctld", "-D"], folder / "controller.log"))
        for node in ("nodea", "nodeb"):
            daemons.enter_context(daemon(["unshare", "--uts", "sh", "-c", f"hostname {node} && exec slurmd -D -N {node}"],
                                         folder / f"{node}.log"))
        wait_until(lambda: run_command(["sinfo", "-hN", "-o%T"]).stdout.split() == ["idle"] * 2, folder)
        yield folder


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
