"""Runs one-rank jobs that print their own measurements, with perf_event_open allowed or denied."""

import os
import shutil
from functools import cached_property
from pathlib import Path

import pytest

from jobs import OPEN_MPI, SOURCE, run_command

REFUSAL = "the kernel refuses perf_event_open"


def python(version):
    """The path of that version of Python, from PATH, from pyenv or from those that scripts/setup installs."""
    by_pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob(f"versions/{version}.*/bin/python{version}")
    for path in filter(None, [shutil.which(f"python{version}"), *by_pyenv, *SOURCE.glob(f"build/*/bin/python{version}")]):
        done = run_command([path, "-c", "import ctypes, sys; print(sys.executable)"])
        if done.returncode == 0:
            return done.stdout.strip()
    pytest.skip(f"Python {version} is not installed")


class Observed:
    def __init__(self, job):
        self.job, self.stderr = job, job.stderr

    @cached_property
    def report(self):
        return self.job.report

    @property
    def truth(self):
        return {name: float(value) for name, value in map(str.split, self.job.stdout.splitlines())}

    @property
    def rank(self):
        return self.report["ranks"][0]

    def paths(self, function):
        return {row["path"]: row for row in self.report["paths"] if row["function"] == function}

    def sampled(self, function):
        return sum(row["seconds"] for row in self.report["samples"] if row["function"] == function)


class Kernel:
    """Runs jobs on this machine's kernel. With `denies`, a seccomp filter refuses perf_event_open."""

    def __init__(self, denies):
        if not OPEN_MPI.is_installed:
            pytest.skip("openmpi is not installed")
        no_perf = OPEN_MPI.build("no_perf.c", compiler="cc")
        self.prefix = [no_perf] if denies else []
        self.samples = not denies and run_command([no_perf]).returncode == 0

    def run(self, program, *arguments, **settings):
        program = OPEN_MPI.build(program) if str(program).endswith((".c", ".cpp", ".F90")) else program
        return Observed(OPEN_MPI.launch([*self.prefix, program, *arguments], OMPI_MCA_ess_singleton_isolated=1,
                                        OMPI_MCA_btl="self", **settings))

    def sample(self, program, *arguments, **settings):
        """Runs a job that must have samples: the kernel's if it grants them, and otherwise those of TAU_SAMPLING's signal."""
        return self.run(program, *arguments, **settings, **({} if self.samples else {"TAU_SAMPLING": 1}))
