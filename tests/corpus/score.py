"""Reads the corpus's recordings, and compares each verdict with its label. Run by itself, it prints the table."""
import json
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cases import CASES, Case
from jobs import COMMAND, output_of

HERE = Path(__file__).resolve().parent
GAINS = json.loads((HERE / "gains.json").read_text())
GAIN_TOLERANCE = 0.25


@dataclass
class Outcome:
    case: Case
    report: dict

    @property
    def first(self):
        return self.report["findings"][0] if self.report["findings"] else None

    @property
    def advises_change(self):
        return any(finding["remedy"] for finding in self.report["findings"])

    @property
    def is_right(self):
        if self.case.kind == "healthy":
            return not self.advises_change
        return (bool(self.first) and self.first["kind"] == self.case.kind
                and self.case.late_rank in (None, self.first["late_rank"])
                and self.case.names in f"{self.first['text']} {self.first['evidence']}")

    @property
    def real_gain(self):
        return GAINS[self.case.name]["gain_seconds"]

    @property
    def promises(self):
        """The first finding's gain, if it has one, and its limit."""
        return [self.first[key] for key in ("gain_seconds", "gain_limit_seconds") if self.first and self.first[key] is not None]

    @property
    def is_gain_close(self):
        return self.is_right and any(abs(gain - self.real_gain) <= GAIN_TOLERANCE * self.real_gain for gain in self.promises)


def outcome_of(case):
    with tempfile.TemporaryDirectory() as folder, tarfile.open(HERE / "runs" / f"{case.name}.tar.xz") as archive:
        archive.extractall(folder)
        return Outcome(case, json.loads(output_of(COMMAND, "report", folder, "--format", "json", "--table", "ranks")))


def main():
    outcomes = [outcome_of(case) for case in CASES]
    print("| Case | Label | Findings | Run | Promised gain, limit | Real gain |\n" + "|---" * 6 + "|")
    for each in outcomes:
        kinds = ", ".join(f"{finding['kind']} ({finding['confidence']})" for finding in each.report["findings"]) or "none"
        promised = ", ".join(f"{gain:.2f} s" for gain in each.promises)
        real = "" if each.real_gain is None else f"{each.real_gain:.2f} s{'' if each.is_gain_close else ' (missed)'}"
        print(f"| {each.case.name} | {each.case.kind} | {kinds}{'' if each.is_right else ' (wrong)'} | "
              f"{GAINS[each.case.name]['seconds']:.2f} s | {promised} | {real} |")
    cured = [each for each in outcomes if each.real_gain is not None]
    print(f"\nRight: {sum(each.is_right for each in outcomes)} of {len(outcomes)}. "
          f"Gains within {GAIN_TOLERANCE:.0%}: {sum(each.is_gain_close for each in cured)} of {len(cured)}.")


if __name__ == "__main__":
    main()
