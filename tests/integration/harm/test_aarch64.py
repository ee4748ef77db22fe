"""The shim's jump table, cross-compiled and run under qemu-user. scripts/aarch64 does that for all of taushim."""
import shutil
from pathlib import Path

import pytest

from jobs import BUILD, PROGRAMS, SOURCE, output_of, run_command

COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"


@pytest.mark.skipif(not (shutil.which(COMPILER) and shutil.which(EMULATOR)), reason=f"needs {COMPILER} and {EMULATOR}")
def test_every_entry_keeps_its_arguments_caller_and_number():
    entries, shim = BUILD / "generated" / "entries.inc", SOURCE / "shim"
    compile_c = [COMPILER, "-D_GNU_SOURCE", "-fPIC", f"-I{SOURCE}", f"-I{entries.parent}", f'-DENTRIES="{entries}"']
    output_of(*compile_c, "-shared", "-O2", "-fno-optimize-sibling-calls", "-fvisibility=hidden", *shim.glob("*.[cS]"),
              f"-Wl,--version-script={shim / 'exports.map'},-z,defs", "-o", "libtaushim.so")
    output_of(*compile_c, "-shared", PROGRAMS / "jump_table.c", "-o", "libmpi.so")
    output_of(*compile_c, "-DPROGRAM", PROGRAMS / "jump_table.c", "./libmpi.so", "-pthread", "-o", "program")
    root = Path(output_of(COMPILER, "-print-file-name=libc.so.6").strip()).resolve().parents[1]
    done = run_command([EMULATOR, "-L", root, "-E", "LD_PRELOAD=./libtaushim.so", "./program"])
    count = entries.read_text().count("_ENTRY(")
    assert count > 1000 and (done.returncode, done.stdout) == (0, f"{count}\n" * 2), done.stderr
