"""The verdicts on recordings of real runs, whose causes are known. tests/corpus/cases.py describes them."""
import lzma
import re
import sys

import pytest

from jobs import SOURCE

sys.path.append(str(SOURCE / "tests" / "corpus"))
from cases import CASES  # noqa: E402
from score import HERE, outcome_of  # noqa: E402

# Those whose real gain is over 25% from both the gain and its limit. docs/findings.md says why.
GAINS_MISSED = {"elk-blas", "espresso-one-rank", "espresso-threads", "nwchem-neighbour"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_recording_gets_its_labels_verdict(case):
    outcome = outcome_of(case)
    findings = outcome.report["findings"]
    assert outcome.is_right, findings
    assert outcome.real_gain is None or outcome.is_gain_close == (case.name not in GAINS_MISSED), outcome.promises
    assert {finding["kind"] for finding in findings if finding["confidence"] == "measured"} <= {case.kind, case.also}
    manual = (SOURCE / "docs" / "findings.md").read_text()
    for finding in findings:
        assert f"\n### {finding['manual'].removeprefix('findings.md#')}\n" in manual
        promise = finding["gain_limit_seconds"] if finding["gain_seconds"] is None else finding["gain_seconds"]
        assert finding["kind"] == "memory_growth" or 0.02 * outcome.report["seconds"] <= promise <= finding["gain_limit_seconds"]


def test_recordings_name_no_folder_of_the_machine_that_made_them():
    for path in (HERE / "runs").iterdir():
        folders = set(re.findall(rb"(?<![\w.>)+/-])/(?:home|root|work|Users|tmp)/[\w.-]+", lzma.decompress(path.read_bytes())))
        assert all(folder.startswith((b"/tmp/taushim-corpus", b"/tmp/ompi.")) for folder in folders), (path.name, folders)
