"""An independent PMPI tool, which counts the calls that it is told of and prints them at MPI_Finalize."""
import re
from pathlib import Path

WORDS = [f"a{index}" for index in range(13)]


def build_counter(mpi, functions):
    parameters, arguments = ", ".join(f"long {word}" for word in WORDS), ", ".join(WORDS)
    source = "#include <stdio.h>\nint PMPI_Finalize(void);\n"
    source += '#include <stdlib.h>\nstatic const char* rank(void) {\n'
    source += 'return getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK"); }\n'
    for name in functions:
        source += f"static long n{name}; int P{name}({parameters});\n"
        source += f"int {name}({parameters}) {{ ++n{name}; return P{name}({arguments}); }}\n"
    prints = "".join(f'if (n{name}) fprintf(out, "{name} %ld\\n", n{name});\n' for name in functions)
    source += 'int MPI_Finalize(void) { char name[32]; sprintf(name, "counted.%s", rank());\n'
    source += f'FILE* out = fopen(name, "w");\n{prints} fclose(out); return PMPI_Finalize(); }}\n'
    Path("counter.c").write_text(source)
    return mpi.library(Path("counter.c").resolve(), "counter.so")


def counted(rank):
    return {name: int(calls) for name, calls in re.findall(r"(\w+) (\d+)", Path(f"counted.{rank}").read_text())}
