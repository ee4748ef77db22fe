import os
import re

import pytest

from jobs import EVERY_MPI, MPICH, MPICH_5, MPICH_5_ABI, OPEN_MPI, OPEN_MPI_5, RUNTIME, CommandFailed
from observing import Kernel

# With TEST_MPI=name, as scripts/matrix sets it, the tests run under that MPI alone.
CHOSEN = {mpi.name: mpi for mpi in EVERY_MPI}[os.environ["TEST_MPI"]] if "TEST_MPI" in os.environ else None


def pytest_configure(config):
    config.addinivalue_line("markers", "distorted_by_sanitizer: under one, it fails only if a job does")
    config.addinivalue_line("markers", "needs_quiet_cpus: it checks measured times or verdicts, and has three tries")
    # A job that fails or times out never gets another try, since that could hide a race.
    config.option.only_rerun = ["^(?!jobs.CommandFailed|subprocess.TimeoutExpired)"]


def pytest_collection_modifyitems(items):
    """A shared machine may take a CPU away for a second, and a true report then names that instead of the planted cause."""
    for item in items:
        if item.get_closest_marker("needs_quiet_cpus"):
            item.add_marker(pytest.mark.flaky(reruns=2, reruns_delay=2))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A sanitizer slows our own work, calls libc past our wrappers and adds frames to stacks. That spoils some figures."""
    report = (yield).get_result()
    is_excused = RUNTIME and report.failed and item.get_closest_marker("distorted_by_sanitizer")
    has_crashed = report.failed and (call.excinfo.errisinstance(CommandFailed)
                                     or re.search("ERROR: AddressSanitizer|runtime error:", report.longreprtext))
    if is_excused and not has_crashed:
        report.outcome, report.wasxfail = "skipped", "a sanitizer distorts its figures"


def under(*usual, unfit=()):
    """Makes a fixture that runs a test under each of the `usual` MPIs. With TEST_MPI, under that one, unless it is `unfit`."""
    libraries = usual if CHOSEN is None else [CHOSEN] * (CHOSEN not in unfit)
    return pytest.fixture(params=libraries, ids=lambda mpi: mpi.name)


def installed(mpi):
    if CHOSEN not in (None, mpi):
        pytest.skip(f"it is for {mpi.name}")
    if not mpi.is_installed:
        pytest.skip(f"{mpi.name} is not installed")
    return mpi


@pytest.fixture(scope="session", autouse=True)
def in_a_folder_of_this_suite(tmp_path_factory):
    """Fixtures that several tests share run before a test has its folder, and CTest starts all suites in the same one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("suite"))
        yield


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@under(OPEN_MPI, MPICH)
def mpi(request):
    """Open MPI 5 has the back end of Open MPI 4, so it is left to `any_mpi` and scripts/matrix."""
    return installed(request.param)


@under(OPEN_MPI, MPICH, OPEN_MPI_5, MPICH_5, MPICH_5_ABI)
def any_mpi(request):
    return installed(request.param)


@under(MPICH_5, MPICH_5_ABI, unfit=[OPEN_MPI, OPEN_MPI_5, MPICH])
def mpi41(request):
    return installed(request.param)


@under(MPICH, MPICH_5, unfit=[OPEN_MPI, OPEN_MPI_5])
def large_counts(request):
    return installed(request.param)


@under(MPICH, OPEN_MPI_5, unfit=[OPEN_MPI])
def mpi4(request):
    return installed(request.param)


@pytest.fixture
def openmpi():
    return installed(OPEN_MPI)


@pytest.fixture
def openmpi5():
    return installed(OPEN_MPI_5)


@pytest.fixture
def mpich():
    return installed(MPICH)


@pytest.fixture
def standard_abi():
    return installed(MPICH_5_ABI)


@under(MPICH, MPICH_5, OPEN_MPI_5, unfit=[OPEN_MPI])
def sessions(request):
    return installed(request.param)


@pytest.fixture(params=[False, True], ids=["perf", "no_perf"])
def kernel(request):
    return Kernel(denies=request.param)


@pytest.fixture(scope="module")
def browser():
    from browser import chromium  # It skips the test if Selenium is missing.
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    from browser import Page
    yield Page(browser)
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
