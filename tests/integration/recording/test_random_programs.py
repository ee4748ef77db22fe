"""Our counts, bytes and matrix equal what the generator knows. TEST_SEEDS=200 tries more."""
import os
from collections import Counter
from pathlib import Path

import pytest

from random_programs import Program
from tau_files import Trace


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", 3))))
def test_random_program(mpi, seed):
    ranks = 2 + seed % 3
    program = Program(seed, ranks, steps=40, is_for_mpich=mpi.name == "mpich")
    Path("random.c").write_text(program.source)
    tracing = seed % 2
    job = mpi.run(ranks, mpi.build(Path("random.c").resolve(), "-O0", "-w"), TAU_TRACE=tracing)
    report = job.report

    polls = Counter({(int(rank), name): int(count) for rank, name, count in map(str.split, job.stdout.splitlines())})
    bounds = Counter((rank, name) for rank in range(ranks) for name in ("MPI_Init", "MPI_Finalize"))
    for column, expected in [("calls", program.calls + polls + bounds), ("bytes_sent", program.sent),
                             ("bytes_received", program.received)]:
        assert dict(+Counter({(row["rank"], row["function"]): row[column] for row in report["calls"]})) == dict(+expected)
    assert report.matrix == {link: (count, program.bytes[link]) for link, count in program.messages.items()}
    if tracing:
        traces = [Trace(job.run, rank) for rank in range(ranks)]
        sends = Counter((rank, each.peer, each.tag, each.size) for rank in range(ranks) for each in traces[rank].sends)
        assert sends == Counter((each.peer, rank, each.tag, each.size) for rank in range(ranks) for each in traces[rank].receives)
        assert sends.total() == program.messages.total()
