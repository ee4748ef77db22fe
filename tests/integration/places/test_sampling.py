import pytest

from jobs import COMMAND, line_of, output_of
from observing import Kernel
from tau_files import Profile


def sampled_seconds(job, function):
    rows = [item for path in job.run.glob("profile.*") for item in Profile(path).timers.items()]
    return sum(row.exclusive for name, row in rows if name.startswith(f"[SAMPLE] {function} ")) / 1e6


@pytest.mark.needs_quiet_cpus
def test_cpu_time_goes_to_the_right_functions_on_every_thread(mpi):
    job = mpi.run(1, "busy.c", "hot_spots", TAU_SAMPLING=1, TAU_EBS_PERIOD=2000)
    # Each function runs until its thread's CPU clock has advanced by this much.
    burnt = {"heavy": 0.6, "light": 0.2, "worker": 0.5}
    assert {function: sampled_seconds(job, function) for function in burnt} == pytest.approx(burnt, rel=0.15)
    line = line_of("busy.c", "heavy")
    assert any(name.startswith(".TAU application => [CONTEXT] .TAU application => [SAMPLE] heavy [{")
               and name.endswith(f"busy.c}} {{{line}}}]") for name in Profile(job.run / "profile.0.0.0").timers)
    assert f"busy.c:{line}" in output_of(COMMAND, "report")
    assert "hot_spots" in output_of(COMMAND, "report", "--format", "html")


def test_samples_inside_the_loader_and_the_allocator(kernel):
    job = kernel.run("busy.c", "in_locks", TAU_SAMPLING=1, TAU_EBS_PERIOD=100, TAU_CALLSITE_DEPTH=4).job
    # The bound is low because the program spends most of its time in the kernel.
    assert Profile(job.run / "profile.0.0.0").timers["[CONTEXT] .TAU application"].inclusive > 20000


@pytest.mark.parametrize("scenario, notice", [("owns_signal", "TAU_SAMPLING is ignored: the application uses SIGURG"),
                                              ("takes_signal", "sampling ended early, when the application took SIGURG")])
def test_the_signal_is_left_to_the_application(scenario, notice):
    assert Kernel(denies=True).run("busy.c", scenario, TAU_SAMPLING="on").job.notices == [f"taushim: {notice}"]
