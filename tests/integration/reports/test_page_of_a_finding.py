"""The page of a job whose verdict needs free CPUs."""
import re
from pathlib import Path

import pytest

from browser import HOSTILE_WITH_END_TAG, Keys
from jobs import COMMAND, PROGRAMS, line_of, output_of

pytestmark = pytest.mark.needs_quiet_cpus


def test_a_finding_shows_its_source_as_text_and_its_longest_wait(page, openmpi):
    lines = (PROGRAMS / "faults.c").read_text().splitlines()
    line = line_of("faults.c", "wait")
    lines[line - 1] += f" // {HOSTILE_WITH_END_TAG}"
    Path("faults.c").write_text("\n".join(lines) + "\n")
    run = openmpi.run(2, openmpi.build(Path("faults.c").resolve()), "late_sender", TAU_TRACE=1).run
    page.open(run)
    assert page.texts(".source .marked code")[0].strip() == lines[line - 1].strip() and page.texts("img") == []
    page.element(".finding .action", "Its longest wait").click()
    assert f"MPI_Wait at faults.c:{line}" in page.texts("#zoom .box text") and page.texts("#zoom .message") != []
    before = page.texts("#zoom svg > text")
    page.touch("#zoom .area", 0.3, 0.4, 0.5)
    assert page.texts("#zoom svg > text") != before
    page.press(None, Keys.ESCAPE)
    assert page.texts("#zoom svg > text") == before
    text = output_of(COMMAND, "report", run)
    assert re.search(rf"{page.column('critical', 'Time')[0]} +\d  {re.escape(page.column('critical', 'What')[0])}", text)
    page.open(run, "--no-source")
    assert page.texts(".source") == [] and "onerror" not in Path("page.html").read_text()
