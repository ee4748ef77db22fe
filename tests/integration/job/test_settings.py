"""Settings as users type and save them, in a real job."""
from pathlib import Path

import pytest

from jobs import COMMAND, SOURCE, output_of, run_command


def test_each_bad_setting_gets_one_line_for_the_job(mpi):
    job = mpi.run(3, "messages.c", "ring", TAU_TRACE="maybe", TAUSHIM_SUMARY="0", TAU_TRACK_HEAP="1",
                  TAU_SELECT_FILE="absent", TAU_PROFILE_FORMAT=" Merged ")
    assert sorted(job.notices) == [
        "taushim: TAUSHIM_SUMARY is not a setting and is ignored; did you mean TAUSHIM_SUMMARY?",
        "taushim: TAU_SELECT_FILE is ignored: cannot read absent: No such file or directory",
        "taushim: TAU_TRACE=maybe: expected on or off; using off",
        "taushim: TAU_TRACK_HEAP is not honoured and is ignored"]
    assert job.report["complete"] and (job.run / "tauprofile.xml").exists()


def test_files_saved_by_a_windows_editor(mpi):
    Path("tau.conf").write_bytes(b"\xef\xbb\xbf tau_select_file = my list \r\nTAUSHIM_SUMMARY=Off # quiet\r\n")
    Path("my list").write_bytes(b"\xef\xbb\xbfbegin_include_list \r\n  mpi_#s#\r\nMPI_Recv\t\r\nEnd_Include_List\r\n"
                                b"# no broadcasts\r\nBEGIN_EXCLUDE_LIST\r\n\"#Bcast()\"\r\nEND_EXCLUDE_LIST")
    job = mpi.run(2, "messages.c", "ring", TAUSHIM_SUMMARY="on")
    assert job.stderr == "" and job.report.counts(0) == {"MPI_Isend": 10, "MPI_Recv": 10}
    assert job.report["complete"] and job.report["seconds"] > 0


@pytest.mark.parametrize("typed, meant", [
    ("~/runs", "{home}/runs"), ("$HOME/runs", "{home}/runs"), ('"${HOME}/my runs" # here', "{home}/my runs"),
    ('"a#b"', "a#b"), ("a#b", "a#b"), ("a #b", "a"), ("'$HOME'", "$HOME"), ("a\\ b", "a b")])
def test_a_value_in_a_file_is_read_as_a_shell_would(typed, meant):
    Path("tau.conf").write_text(f"TAUSHIM_DIR={typed}\n")
    home = {"HOME": str(Path.cwd() / "home")}
    done = run_command([COMMAND, "env"], environment=home)
    assert output_of("sh", "-c", ". ./tau.conf; echo $TAUSHIM_DIR", environment=home) == meant.format(home=home["HOME"]) + "\n"
    assert f"TAUSHIM_DIR={meant.format(home=home['HOME'])}  (" in done.stdout and done.stderr == ""


@pytest.mark.parametrize("typed, cause", [("$SCRATCH/runs", "SCRATCH"), ("$(pwd)/runs", "command"), ('"runs', '"')])
def test_a_value_that_cannot_be_read_names_the_cause(typed, cause):
    Path("tau.conf").write_text(f"TAUSHIM_DIR={typed}\n")
    [line] = run_command([COMMAND, "env"]).stderr.splitlines()
    assert line.startswith("taushim: tau.conf:1: ") and cause in line.split("; ignoring")[0]


def test_a_job_follows_the_home_folder_and_names_a_setting_in_lower_case(mpi):
    Path("tau.conf").write_text("TAUSHIM_DIR=~/runs\n")
    Path("home").mkdir()
    job = mpi.run(2, "processes.c", "hello", HOME=Path.cwd() / "home", tau_trace=1)
    assert job.run.parent == Path.cwd() / "home" / "runs"
    assert job.notices == ["taushim: tau_trace is not a setting and is ignored; did you mean TAU_TRACE?"]


def test_env_shows_what_a_job_would_use():
    Path("other").write_text("TAUSHIM_TRACE_LIMIT = 1.5 mib\nnonsense\n")
    done = run_command([COMMAND, "env"], environment={"TAU_CONF": "other", "TAU_TRACE": "YES"})
    assert "TAUSHIM_TRACE_LIMIT=1536K  (default: 4G)\n" in done.stdout and "TAU_TRACE=on  (" in done.stdout
    assert done.stderr == "taushim: other:2: expected SETTING=value; ignoring nonsense\n"


def test_the_reference_page_is_current():
    assert output_of(COMMAND, "env", "--markdown") in (SOURCE / "docs" / "settings.md").read_text()
