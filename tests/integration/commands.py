"""The `taushim` command's answers, parsed."""
import csv
import io
import json

from jobs import COMMAND, output_of, run_command


def json_of(*words):
    return json.loads(output_of(COMMAND, *words, "--format", "json"))


def csv_of(*words):
    return list(csv.DictReader(io.StringIO(output_of(COMMAND, *words, "--format", "csv"))))


def refusal(*words):
    done = run_command([COMMAND, *words])
    assert done.returncode != 0 and done.stdout == ""
    return done.stderr
