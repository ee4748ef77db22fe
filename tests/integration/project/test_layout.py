"""The recorder and the analyser meet at the file format, and arrows between folders point one way."""
import graphlib
import json
import re
import shlex
from collections import defaultdict
from pathlib import Path

import pytest

from jobs import BUILD, RUNTIME, SHIM, SOURCE, output_of, run_command


def test_no_folders_include_each_other():
    """CMake enforces this between its targets. This test also covers the folders inside one target."""
    uses = defaultdict(set)
    for top in ("core", "tools"):
        for path in (SOURCE / top).rglob("*pp"):
            folder = str(path.parent.relative_to(SOURCE))
            uses[folder] |= set(re.findall(r'#include "(.*)/', path.read_text()))
    # A folder's own files may use its subfolders and be used by them.
    apart = {folder: {used for used in others if not (f"{used}/".startswith(f"{folder}/") or folder.startswith(f"{used}/"))}
             for folder, others in uses.items()}
    order = list(graphlib.TopologicalSorter(apart).static_order())
    assert order.index("core/base") < order.index("core/runtime/views") < order.index("core/runtime/job")


@pytest.mark.parametrize("target, header, compiles", [
    ("core_runtime_job", "core/runtime/views/pace.hpp", True),
    ("core_runtime_views", "core/runtime/job/start/launch.hpp", False),
    ("core_runtime_job", "tools/analysis/symbols/resolver.hpp", False),
    ("core_format", "core/runtime/record/site.hpp", False),
    ("tools_analysis", "tools/render/wording.hpp", False),
    ("taushim-command", "core/runtime/record/site.hpp", False),
    ("core_runtime_job", "mpi.h", False),
])
def test_an_include_against_an_arrow_does_not_compile(target, header, compiles):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(entry["command"] for entry in commands if f"/{target}.dir/" in entry["command"]))
    Path("probe.cpp").write_text(f'#include "{header}"\n')
    done = run_command([*words[:words.index("-o")], "-E", "-o", "probe.ii", "probe.cpp"])
    assert (done.returncode == 0, f"{header}: No such file" in done.stderr) == (compiles, not compiles)


@pytest.mark.skipif(bool(RUNTIME), reason="the sanitizer's dlopen then counts as the loader of our libraries")
def test_a_rank_loads_no_code_for_symbols_analysis_or_reports(mpi):
    settings = dict(TAU_TRACE=1, TAU_CALLSITE=1, TAUSHIM_HANG_AFTER="1s", LD_DEBUG="files", LD_DEBUG_OUTPUT="loaded")
    job = mpi.launch([*mpi.launcher(2), "env", *(f"{name}={value}" for name, value in settings.items()),
                      mpi.build("messages.c"), "ring"])
    assert "in ring (messages.c:" in job.stderr
    log = "".join(path.read_text() for path in Path.cwd().glob("loaded.*"))
    ours = set(re.findall(r"file=(\S+) \[0\];  (?:needed|dynamically loaded) by \S*libtaushim", log))
    assert any("libtaushim-core" in name for name in ours)
    assert not [name for name in ours if re.search("libdw|libelf|otf2|pugixml", name)]
    code = output_of("nm", "-C", SHIM.parent / "taushim" / "libtaushim-core.so")
    assert "taushim::tau::RecordWriter::write" in code
    assert not re.findall("resolve_frames|diagnose|write_summary|state_lines|parse_event_table|decode_record|Timeline", code)
