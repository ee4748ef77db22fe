"""Jobs that run in the background while a test looks at them."""
import contextlib
import functools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from jobs import BASE_ENVIRONMENT, COMMAND, SHIM, TIME_OUT, output_of, preload, run_command

LIVE_MODES = ["mapped", "snapshot"]


def eventually(look, pause=0.3):
    """Calls `look` until it returns something true, and returns that."""
    deadline = time.monotonic() + TIME_OUT
    while not (value := look()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(pause)
    return value


def status_of(run, *options):
    return json.loads(output_of(COMMAND, "status", run, "--format", "json", *options))


def ends_as(kind):
    return lambda status: status["ending"]["kind"] == kind


class LiveJob(contextlib.AbstractContextManager):
    """Runs in `folder`, and is killed at the end of the `with` block."""

    def __init__(self, mpi, ranks, source, *arguments, folder=Path("."), **settings):
        self.ranks, self.folder = ranks, folder
        words = [*mpi.launcher(ranks), source if isinstance(source, Path) else mpi.build(source), *arguments]
        # Ranks that hang spin, and should take no CPU from the tests beside them.
        words = ["nice", "-n", 19, *words] if "hang" in Path(source).name else words
        environment = BASE_ENVIRONMENT | mpi.environment | {"LD_PRELOAD": preload(SHIM)} | settings
        with open(folder / "output", "w") as output:
            self.launcher = subprocess.Popen([str(word) for word in words], cwd=folder, stdin=subprocess.DEVNULL,
                                             env={key: str(value) for key, value in environment.items()},
                                             stdout=output, stderr=output)

    def __exit__(self, *exception):
        if self.launcher.poll() is None:
            if not self.signal(signal.SIGKILL):
                self.launcher.terminate()
            self.wait()

    @property
    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def known_ranks(self):
        """What `status` says of the ranks that have data by now."""
        done = run_command([COMMAND, "status", self.folder, "--format", "json", "--wait", 0])
        return [rank for rank in json.loads(done.stdout)["ranks"] if rank.get("pid")] if done.stdout else []

    @functools.cached_property
    def run(self):
        eventually(lambda: len(self.known_ranks()) == self.ranks, pause=0.05)
        [run] = self.folder.glob("taushim-*")
        return run

    def status(self, until=lambda status: True):
        """The first status that satisfies `until`."""
        return eventually(lambda: until(status := status_of(self.run, "--wait", 0)) and status)

    def lines(self, *options):
        """The lines that `taushim status` prints, without the heading."""
        return output_of(COMMAND, "status", self.run, *options).splitlines()[1:]

    def signal(self, number):
        """Sends the signal to every rank that is still alive, and returns their process ids."""
        pids = [rank["pid"] for rank in self.known_ranks() if rank["state"] in ("running", "stopped")]
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return pids

    def wait(self):
        try:
            return self.launcher.wait(TIME_OUT)
        except subprocess.TimeoutExpired:
            self.launcher.kill()
            raise
