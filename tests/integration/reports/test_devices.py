"""Jobs with accelerators: OpenCL on PoCL, and CUDA on stand-ins for NVIDIA's libraries that are built on their real headers."""
import os
import time
from pathlib import Path

import pytest

from jobs import COMMAND, OPEN_MPI, SOURCE, Report, line_of, output_of
from observing import Kernel, Observed

HEADERS = next(SOURCE.glob("build/cuda/targets/*/include"), None)
OWN_DEVICE = ["sh", "-c", 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_LOCAL_RANK exec "$@"', "sh"]

pytestmark = [pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="with one CPU, ranks mostly wait for that"),
              pytest.mark.distorted_by_sanitizer, pytest.mark.needs_quiet_cpus]


class Cuda:
    def __init__(self):
        flags = [f"-I{HEADERS}", "-fno-optimize-sibling-calls"]
        driver = OPEN_MPI.library("cuda_driver.c", "libcuda.so.1", *flags)
        self.program = OPEN_MPI.build("cuda.c", *flags, driver)
        self.nvml = OPEN_MPI.library("nvml.c", "libnvidia-ml.so.1", *flags)

    def run(self, ranks, *arguments, prefix=(), fault=None, **settings):
        if fault:
            Path(fault).touch()
        settings = {"LD_LIBRARY_PATH": self.nvml.parent} | settings
        return Observed(OPEN_MPI.launch([*OPEN_MPI.launcher(ranks), *prefix, self.program, *arguments], **settings))


@pytest.fixture
def cuda(openmpi):
    if HEADERS is None:
        pytest.skip("CUDA's headers are not installed; scripts/setup test takes them with micromamba")
    if not Kernel(denies=False).samples:
        pytest.skip("the kernel refuses perf_event_open")
    return Cuda()


def first_finding(run):
    return next(finding for finding in run.report["findings"] if finding["kind"] != "cpu_contention")


@pytest.mark.parametrize("way", [(), ("blocking",)], ids=["spinning", "blocking"])
def test_the_wait_for_a_busy_device(cuda, way):
    run = cuda.run(1, "kernels", *way)
    report, finding = run.report, first_finding(run)
    assert report["budget"]["device_wait"] == pytest.approx(run.truth["waited"], rel=0.15)
    assert sum(report["budget"].values()) == pytest.approx(report["seconds"], rel=1e-6)
    assert sum(row["device_wait_seconds"] or 0 for row in report["intervals"]) == pytest.approx(run.truth["waited"], rel=0.15)
    assert (finding["kind"], finding["line"], finding["remedy"]) == ("device_wait", line_of("cuda.c", "wait"), None)
    assert run.rank["compute_threads"] == 1 and finding["text"] in run.stderr
    used, free = report["devices"]
    assert (used["ranks"], used["peak_memory_bytes"], free["ranks"], free["busy_seconds"]) == ("0", 2**30, "", 0)
    assert used["busy_seconds"] / used["seconds"] == pytest.approx(30 / 33, rel=0.15)
    assert used["joules"] == pytest.approx(200 * used["seconds"], rel=0.1)


def test_copies_are_told_from_waits(cuda):
    finding = first_finding(cuda.run(1, "copies"))
    assert (finding["kind"], finding["line"], finding["remedy"]) == ("device_wait", line_of("cuda.c", "copy"), "code")
    assert "Keep the data on the device" in finding["next_step"]


def test_the_launch_line_for_a_shared_device_gains_what_it_promises(cuda):
    shared = cuda.run(2, "kernels", "blocking")
    finding = first_finding(shared)
    assert (finding["kind"], shared.report["devices"][0]["ranks"]) == ("shared_device", "0-1")
    assert f"sh -c '{OWN_DEVICE[2]}' sh" in finding["next_step"]
    for device in Path.cwd().glob("gpu?"):
        device.unlink()
    cured = cuda.run(2, "kernels", "blocking", prefix=OWN_DEVICE)
    assert [row["ranks"] for row in cured.report["devices"]] == ["0", "1"] and first_finding(cured)["kind"] == "device_wait"
    assert finding["gain_seconds"] == pytest.approx(shared.report["seconds"] - cured.report["seconds"], rel=0.25)
    assert "device" in output_of(COMMAND, "diff", shared.job.run, cured.job.run)


def test_imbalance_on_the_devices_is_said_to_be_there(cuda):
    finding = first_finding(cuda.run(2, "uneven", "blocking", prefix=OWN_DEVICE))
    assert (finding["kind"], finding["late_rank"]) == ("device_wait", 1) and "load on the devices is uneven" in finding["text"]


def test_allocated_devices_that_a_program_never_uses(cuda):
    run = cuda.run(1, "host_only", SLURM_JOB_ID=7, SLURM_GPUS=2)
    assert "The job was given 2 GPUs and uses none." in [finding["text"] for finding in run.report["findings"]]


def test_a_job_without_a_device_asks_no_driver(cuda):
    report = OPEN_MPI.run(1, "every_second.c", "plain", LD_LIBRARY_PATH=cuda.nvml.parent).report
    assert (report["budget"]["device_wait"], report["devices"], os.path.exists("nvml was asked")) == (0, [], False)


@pytest.mark.parametrize("fault, note", [("no driver", "Driver Not Loaded"), ("no permission", "Insufficient Permissions"),
                                         ("crashes", "cannot be read"), ("stalls", "cannot be read")])
def test_a_driver_that_fails_costs_a_note(cuda, fault, note):
    start = time.monotonic()
    run = cuda.run(1, "kernels", "blocking", fault=fault)
    assert time.monotonic() - start < 9 and run.report["devices"] == []
    assert any(note in text for text in run.report["notes"]), run.report["notes"]
    assert "How busy the device is cannot be seen" in first_finding(run)["evidence"]


def test_figures_that_a_driver_lacks_stay_empty(cuda):
    device = cuda.run(1, "kernels", "blocking", fault="not supported").report["devices"][0]
    assert (device["ranks"], device["busy_seconds"]) == (None, None)
    assert device["joules"] == pytest.approx(200 * device["seconds"])


def test_a_lost_device_is_not_offered(cuda):
    run = cuda.run(2, "copies", "blocking", fault="second is lost")
    assert len(run.report["devices"]) == 1 and first_finding(run)["kind"] == "device_wait"


def test_a_stored_run_with_devices_opens():
    report = Report(SOURCE / "tests" / "fixtures" / "format-1-devices")
    assert [(row["ranks"], row["peak_memory_bytes"]) for row in report["devices"]] == [("0-1", 2**31), ("", 0)]
    assert report["findings"][0]["kind"] == "shared_device" and report["budget"]["device_wait"] == pytest.approx(3.587, abs=0.001)


def test_opencl_waits_agree_with_the_programs_own_clock(openmpi, kernel):
    if not list(Path("/etc/OpenCL/vendors").glob("pocl*")):
        pytest.skip("PoCL is not installed")
    program = openmpi.build("opencl.c", "-lOpenCL")
    run = kernel.sample(program, "waits", POCL_MAX_PTHREAD_COUNT=1, POCL_CACHE_DIR=program.parent / "kernels")
    assert run.report["budget"]["device_wait"] == pytest.approx(run.truth["waited"], rel=0.15)
    assert (run.rank["compute_threads"], first_finding(run)["kind"]) == (1, "device_wait")
    at_line = [row for row in run.report["tree"] if (row["part"], row["line"]) == ("device_wait", line_of("opencl.c", "wait"))]
    assert sum(row["seconds"] for row in at_line) > 0.5
