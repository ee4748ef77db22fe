"""Instructions that the shim adds to the main paths. Unlike times, these hardly depend on the machine's load."""
import json
import platform
import re
import shutil
import sys

import pytest

from jobs import BUILD, RUNTIME, SOURCE, output_of

# What `bench/instructions.py --json` prints for a release build by GCC 12 on x86-64, with Open MPI 4.1.
# A count that falls fails the test too, so that the new one gets stored.
STORED = {"null_send": 143, "empty_poll": 254, "self_message": 685, "timer_pair": 51, "halo": 14851, "wide_poll": 2597,
          "wide_wait": 2920, "one_site": 143, "many_sites": 116}
pytestmark = pytest.mark.needs_quiet_cpus


def is_built_like_the_stored():
    cache = (BUILD / "CMakeCache.txt").read_text()
    compiler = "".join(path.read_text() for path in BUILD.glob("CMakeFiles/*/CMakeCXXCompiler.cmake"))
    settings = ("CMAKE_BUILD_TYPE:STRING=Release", "CMAKE_CXX_FLAGS:STRING=", "CMAKE_CXX_FLAGS_RELEASE:STRING=-O2 -DNDEBUG")
    return (platform.machine() == "x86_64" and not RUNTIME and set(settings) <= set(cache.splitlines())
            and re.search(r'_ID "GNU"\)\nset\(CMAKE_CXX_COMPILER_VERSION "12\.', compiler))


def test_the_main_paths_cost_what_they_did(openmpi):
    if not shutil.which("valgrind") or not is_built_like_the_stored():
        pytest.skip("the stored counts need valgrind and a release build by GCC 12 on x86-64")
    added = json.loads(output_of(sys.executable, "-B", SOURCE / "bench" / "instructions.py", "--json", BUILD))
    assert added.keys() == STORED.keys()
    for probe, (instructions, margin) in added.items():
        assert instructions == pytest.approx(STORED[probe], rel=0.01, abs=2 + margin), probe
