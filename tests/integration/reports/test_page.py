"""The HTML report, in headless Chromium."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from browser import HOSTILE, HOSTILE_WITH_END_TAG, Keys
from jobs import BUILD, COMMAND, RUNTIME, SOURCE, Report, line_of, output_of
from made_up_profiles import write_job

# What synthesize makes slow in a job of 1,024 ranks.
SLOW_RANKS = "672-687"


@pytest.fixture(scope="module")
def large_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("large") / "run"
    output_of(BUILD / "bench" / "scale" / "synthesize", run, "--ranks=1024", "--sites=40", "--everything")
    report = Report(run)
    report.page = run.with_name("page.html")
    output_of(COMMAND, "report", run, "-o", report.page)
    return report


def seconds_in(text):
    number, unit = text.lstrip("≈").split()
    return float(number) * {"h": 3600, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}[unit]


def slow_host_of(report):
    return report["ranks"][int(SLOW_RANKS.split("-")[0])]["host"]


def test_the_figures_are_those_of_the_json(page, large_run):
    page.load(large_run.page)
    assert page.texts("h2")[:4] == ["Budget", "Findings", "Timeline", "Ranks"]
    budget = large_run["budget"]
    for part, seconds in budget.items():
        shown = page.texts(f"[data-part={part}] strong")
        assert shown == ([] if seconds is None else [f"{100 * seconds / sum(filter(None, budget.values())):.1f}%"])
    assert page.texts(".tile strong")[1:4] == [
        f"{100 * large_run['efficiency'][name]:.0f}%" for name in ("parallel", "load_balance", "communication")]
    assert page.texts(".claim") == [finding["text"] for finding in large_run["findings"]]
    assert seconds_in(page.texts(".loss strong")[0]) == pytest.approx(large_run["findings"][0]["gain_seconds"], rel=0.005)
    for call, mean in zip(page.column("calls", "Call"), page.column("calls", "Mean")):
        total = sum(row["seconds"] for row in large_run["calls"] if row["function"] == call)
        assert seconds_in(mean) == pytest.approx(total / 1024, rel=0.005)
    text = output_of(COMMAND, "report", large_run.folder)
    assert re.search(rf"{page.column('waits', 'Of run')[0]} +{page.column('waits', 'Total')[0]} ", text)
    hosts = zip(page.column("ranks", "Waiting"), page.column("ranks", "Host"))
    assert sum(16 * seconds_in(waiting) for waiting, _ in hosts) == pytest.approx(budget["waiting"], rel=0.01)


def test_the_ending_opens_the_page(page):
    page.open(SOURCE / "tests" / "fixtures" / "format-1-crashed")
    assert page.texts("h2")[0] == "Ending" and page.texts("#ending .verdict")[0].startswith("Rank 1 crashed (SIGSEGV")
    assert "waited for: rank 1" in page.texts("#ending pre")[0]


def test_the_slow_host_is_named_and_its_figures_open(page, large_run):
    page.load(large_run.page)
    host = slow_host_of(large_run)
    assert host in page.texts(".claim")[0] and page.texts(".callout") == [host.split(".")[0]]
    assert f"ranks {SLOW_RANKS}{host}" in page.texts(".values span") and page.column("ranks", "Host")[0] == host
    assert page.column("contrast", "Function")[0] == "solve_pressure"
    page.element(".finding .action", host).click()
    assert page.texts("#panel h3") == [f"Ranks {SLOW_RANKS} on {host}"]
    page.press(None, Keys.ESCAPE)
    assert page.texts("#panel:not([hidden])") == [] and page.browser.switch_to.active_element.text == host

    page.element("#ranks button", "ranks").click()
    page.element("#ranks input").send_keys("1001")
    page.element("#ranks td .action", "1001").click()
    own = large_run["ranks"][1001]
    assert page.texts("#panel h3") == [f"Rank 1001 on {own['host']}"]
    figures = dict(zip(page.column("panel", "Whole run"), page.column("panel", "This rank")))
    assert seconds_in(figures["transfer"]) + seconds_in(figures["waiting"]) == pytest.approx(own["mpi_seconds"], rel=0.01)


@pytest.mark.parametrize("width, media", [(390, "screen"), (800, "screen"), (1280, "screen"), (700, "print")])
def test_nothing_is_cut_off(page, large_run, width, media):
    page.load(large_run.page)
    page.emulate(width, media)
    if media == "print":
        page.browser.execute_script("dispatchEvent(new Event('beforeprint'))")
        assert page.element("#sites .on-paper").text == "15 of 40 rows are left out."
    assert page.cut_off() == []
    assert page.texts(".callout") == [slow_host_of(large_run).split(".")[0]]
    assert len([text for text in page.texts("#timeline svg > text[text-anchor=middle]") if text.isdigit()]) >= 3
    assert page.element("#callers .titles span", "MPI calls").is_displayed()


def check_window_against_the_command(page, run):
    flags = page.texts("#window code")[0].split()[2:]
    part = json.loads(output_of(COMMAND, "report", run, "--format", "json", *flags))
    ranks, slack = part["world_size"], part["seconds"] / 500
    for call, mean in zip(page.column("calls", "Call"), page.column("calls", "Mean")):
        total = sum(row["seconds"] for row in part["calls"] if row["function"] == call)
        assert call == "(all others)" or seconds_in(mean) == pytest.approx(total / ranks, rel=0.01, abs=slack)
    waiting = sum(map(seconds_in, page.column("waits", "Total"))) if page.texts("#waits th") else 0
    assert waiting == pytest.approx(sum(row["seconds"] for row in part["waits"]), rel=0.02, abs=slack * ranks)
    shown = dict(re.findall(r"(\w+): ([\d.]+ \w+),", page.texts("#window-budget")[0]))
    for label, key in ("computing", "compute"), ("transfer", "transfer"), ("waiting", "waiting"):
        assert seconds_in(shown.get(label, "0 s")) == pytest.approx(part["budget"][key] / ranks, rel=0.01, abs=2 * slack)
    return flags


@pytest.mark.skipif(bool(RUNTIME), reason="under a sanitizer, so large a job takes minutes to read")
def test_a_window_has_the_figures_of_the_command(page, large_run):
    page.load(large_run.page)
    whole = page.column("sites", "Mean")[0]
    page.drag("#timeline .area", 0.51, 0.99)
    assert check_window_against_the_command(page, large_run.folder) == ["--from", "60s", "--until", "120s"]
    assert page.column("sites", "Mean")[0] != whole and "sea_ice" in page.column("functions", "Function")

    # The slow host does its extra work only after the first quarter, and the ice forms in the last.
    page.drag("#timeline .area", 0.01, 0.24)
    assert check_window_against_the_command(page, large_run.folder) == ["--from", "0s", "--until", "30s"]
    assert "Most for" not in page.texts("#waits th") and "sea_ice" not in page.column("functions", "Function")
    assert len(page.column("sites", "Call")) == 9 and page.column("sites", "Call")[-1] == "(all others)"
    assert all("For the whole run" in page.texts(f"#{name}")[0] for name in ("findings", "callers", "samples figcaption"))
    page.element("#window .action").click()
    assert page.column("sites", "Mean")[0] == whole


def test_the_shares_of_a_python_job_add_up_in_a_window(page, openmpi):
    Path("job.py").write_text("from mpi4py import MPI\nimport time\nfor step in range(6):\n    end = time.process_time() + 0.1\n"
                              "    while time.process_time() < end: sorted(range(9999 * (1 + MPI.COMM_WORLD.rank)), key=str)\n"
                              "    MPI.COMM_WORLD.barrier()\n")
    run = openmpi.launch([*openmpi.launcher(2), "/usr/bin/python3", "job.py"], TAU_SAMPLING=1, TAU_TRACE=1).run
    page.open(run)
    page.drag("#timeline .area", 0.3, 0.7)
    assert sum(float(share.strip("~%")) for share in page.column("functions", "Share")) == pytest.approx(100, abs=1.5)
    check_window_against_the_command(page, run)


def test_a_finger_chooses_a_window_and_a_tap_does_one_thing(page, large_run):
    page.load(large_run.page)
    page.emulate(390)
    page.browser.execute_script("panel.addEventListener('click', () => document.title = 'pressed')")
    page.touch("#timeline .area", 0.5)
    assert len(page.texts("#panel:not([hidden]) h3")) == 1 and page.browser.title != "pressed"
    page.press(None, Keys.ESCAPE)
    page.touch("#timeline .area", 0.26, 0.4, 0.6, 0.74)
    assert page.texts("#window code")[0].endswith("--from 30s --until 90s") and page.texts("#panel:not([hidden])") == []


def test_filters_understand_the_reports_own_names(page, large_run):
    page.load(large_run.page)
    page.filter("hosts", "rank 680")
    assert page.column("ranks", "Host") == [slow_host_of(large_run)]
    page.element("#ranks button", "ranks").click()
    for typed, ranks in ("5", [5]), ("Rank 1001,", [1001]), ("ranks 672\u2013674,7", [7, 672, 673, 674]):
        page.filter("ranks", typed)
        assert sorted(map(int, page.column("ranks", "Rank"))) == ranks
    [site] = re.findall(r"MPI_Allreduce at \S+", page.texts(".claim")[0])
    for name, title in ("sites", "Call"), ("waits", "Waiting in"):
        if page.texts(f"input[name={name}]"):
            page.filter(name, site)
        assert [text.split()[0] for text in page.column(name, title)] == ["MPI_Allreduce"]
    page.filter("sites", "solver.c:8")
    assert page.column("sites", "Call") == []
    page.filter("sites", "")
    page.browser.execute_script("document.querySelector('#sites .rows').scrollTop = 400")
    page.element("#sites th", "Max").click()
    assert page.element("#sites .rows").get_property("scrollTop") == 0


def test_the_address_holds_the_view_and_back_returns(page, large_run):
    page.load(large_run.page)
    page.drag("#timeline .area", 0.51, 0.99)
    window, rows = page.texts("#window code"), page.column("sites", "Call")
    page.element(".finding .action", "Site").click()
    assert page.column("sites", "Call") == ["MPI_Allreduce"] and page.texts("#window code") == window
    page.browser.refresh()
    page.settle()
    assert page.column("sites", "Call") == ["MPI_Allreduce"] and page.texts("#window code") == window
    page.back()
    assert page.column("sites", "Call") == rows and page.texts("#window code") == window
    page.back()
    assert page.texts("#window code") == [] and page.texts("h1") == ["ocean"]


def test_escape_always_works_and_nothing_sticks(page, large_run):
    page.load(large_run.page)
    page.drag("#timeline .area", 0.51, 0.99)
    page.element(".finding .action", slow_host_of(large_run)).click()
    page.element("#flame button", "advect").click()
    assert page.tip_over("#flame button") != []
    page.browser.execute_script("scrollTo(0, 0); document.activeElement.blur()")
    page.settle()
    assert page.tip == []
    page.press(None, Keys.ESCAPE)
    assert page.texts("#panel:not([hidden])") == [] and page.texts("#window code") != []
    page.press(None, Keys.ESCAPE)
    assert page.texts("#window code") == []
    is_clear = page.browser.execute_script("""
        const rows = document.querySelector('#ranks .rows'), buttons = rows.querySelectorAll('td .action');
        rows.scrollTop = buttons[20].offsetParent.offsetTop;
        buttons[20].focus();
        return buttons[20].getBoundingClientRect().top >= rows.querySelector('thead').getBoundingClientRect().bottom""")
    assert is_clear


def test_paper_states_the_filter_and_limits_the_rows(page, large_run):
    page.load(large_run.page)
    page.filter("sites", "irecv")
    page.emulate(700, "print")
    page.browser.execute_script("dispatchEvent(new Event('beforeprint'))")
    assert page.element("#sites .on-paper").text.endswith('left out. The filter is "irecv".')
    assert page.element("#sites thead").value_of_css_property("break-inside") == "avoid"
    rows = page.browser.execute_script(
        "return [...document.querySelectorAll('#callers .branch')].filter((row) => row.checkVisibility()).length")
    assert rows == 1 + 25 and "rows are left out" in page.element("#callers .on-paper").text


def test_a_line_says_why_two_figures_differ(page):
    for run in sorted((SOURCE / "tests" / "fixtures").glob("format-1-[op]*s*")):
        page.open(run)
        waits = map(seconds_in, page.column("waits", "Total") + re.findall(r"also has ([\d.]+ \w+)", page.texts("#waits p")[0]))
        assert sum(waits) == pytest.approx(Report(run)["budget"]["waiting"], rel=0.05)
    assert "The budget has only" in page.texts("#files .heading p")[0]
    assert page.texts("#samples .note")[0].removeprefix("Note") in output_of(COMMAND, "report", run)


def test_tables_sort_and_filter(page, large_run):
    page.load(large_run.page)
    names = page.column("sites", "Call")
    assert len(names) == 40 and names != sorted(names)
    assert len(set(zip(names, page.column("sites", "Called from")))) == 40
    page.element("#sites th", "Call").click()
    assert page.column("sites", "Call") == sorted(names)
    # By value, though the texts have different units.
    page.element("#calls th", "Mean").click()
    page.element("#calls th", "Mean").click()
    means = [seconds_in(text) for text in page.column("calls", "Mean")]
    assert means == sorted(means) and means[0] < 1 < means[-1]
    page.element("#sites input").send_keys("irecv")
    assert page.column("sites", "Call") == ["MPI_Irecv"] * names.count("MPI_Irecv")

    page.element(".finding .action", "Site").click()
    assert page.column("sites", "Call") == ["MPI_Allreduce"]
    page.element(".finding .action", "Callers").click()
    assert set(page.texts("#callers .branch code b")) == {"MPI_Allreduce"}


def test_one_tree_has_a_colour_for_each_part(page):
    page.open(SOURCE / "tests" / "fixtures" / "format-1-places")
    rows = " ".join(page.texts("#callers .branch code"))
    assert all(leaf in rows for leaf in ("[asleep in clock_nanosleep]", "[kernel: page faults]", "[after MPI_Finalize]"))
    assert all(page.texts(f"#callers .track .{part}") for part in ("compute", "blocked", "kernel", "file_io", "transfer"))


def test_charts_are_read_by_pointer_touch_and_keys(page, large_run):
    page.load(large_run.page)
    page.element("#matrix button", "messages").click()
    assert page.tip_over("#matrix .area")[0].startswith("ranks 5")
    assert len(page.tip_over("#views .area")) == 4
    page.touch("#views .area", 0.01)
    assert page.tip[0] == "0 s to 5.00 s"
    page.press("#ranks .area", Keys.END)
    assert "1023" in page.tip[0] and page.tip[1].startswith("computing: 6")
    page.press(None, Keys.ENTER)
    assert "1023" in page.texts("#panel h3")[0]
    page.press(None, Keys.ESCAPE)

    everything = page.texts("#flame button")
    page.element("#flame button", "advect").click()
    assert page.texts("#flame button") == ["all", "main", "time_step", "advect", "flux_limiter"]
    page.press(None, Keys.DOWN)
    share = dict(zip(page.column("functions", "Function"), page.column("functions", "Share")))["flux_limiter"]
    assert page.tip[0] == "flux_limiter" and page.tip[2] == f"{share} itself"
    page.press(None, Keys.ESCAPE)
    assert page.texts("#flame button") == everything


def test_the_heat_map_follows_the_colour_scheme(page, large_run):
    page.load(large_run.page)
    light = page.element("#matrix image").get_attribute("href")
    page.emulate(scheme="dark")
    assert page.element("#matrix image").get_attribute("href") != light


@pytest.mark.skipif(bool(RUNTIME), reason="under a sanitizer, so large a job takes minutes to read")
def test_the_page_of_a_huge_job_stays_small(page):
    output_of(BUILD / "bench" / "scale" / "synthesize", "run", "--ranks=16384", "--sites=5", "--everything")
    page.open("run")
    assert Path("page.html").stat().st_size < 5_000_000 and len(page.texts("body *")) < 10_000
    shutil.rmtree("run")


def test_timers_and_marks_are_on_the_timeline(page, openmpi):
    page.open(openmpi.run(2, openmpi.instrumented("phases.c"), TAU_TRACE=1).run)
    assert page.texts("#timeline .box text") == ["setup", "solver"] and len(page.texts("#timeline .mark")) == 1


def test_a_run_of_the_first_release_says_what_it_lacks(page):
    page.open(SOURCE / "tests" / "fixtures" / "format-1")
    assert "Timeline" in page.texts("#absent dt") and page.texts("[data-part=cpu_wait] small")[0] == "not measured"


def test_a_real_job_with_a_hostile_name(page, openmpi):
    program = Path(shutil.copy(openmpi.build("faults.c"), HOSTILE)).resolve()
    run = openmpi.run(2, program, "late_sender", HOSTILE_WITH_END_TAG, TAU_TRACE=1).run
    line = {"round": 1, "seconds": 1, "view": HOSTILE_WITH_END_TAG, "ranks": [0, 1], "values": [1, 2]}
    (run / "views.jsonl").write_text(f"{json.dumps(line)}\nnot JSON\n{json.dumps(line)[:20]}")
    page.open(run)
    assert page.texts("h1") == [HOSTILE] and page.browser.title.startswith(HOSTILE)
    assert any(text.endswith(HOSTILE_WITH_END_TAG) for text in page.texts("dd"))
    assert page.texts("#views code") == [HOSTILE_WITH_END_TAG]
    assert page.texts("img") == [] and len(page.texts("script")) == 2
    assert f"MPI_Wait at faults.c:{line_of('faults.c', 'wait')}" in page.column("waits", "Waiting in")
    assert page.texts("main > .note") == ["Note1 line of views.jsonl could not be read"]


def test_an_incomplete_profile_of_taus_with_hostile_timers(page):
    name = HOSTILE_WITH_END_TAG
    Path("profile.1.0.0").write_text(f'''2 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls
"{name}" 1 0 9 9 0 GROUP="TAU_USER"
"[SAMPLE] {name} [{{a.c}} {{7}}]" 1 0 9 9 0 GROUP="TAU_SAMPLE"
0 aggregates
1 userevents
# eventname numevents max min mean sumsqr
"{name}" 1 inf 2 2 4
''')
    page.open(".")
    assert page.column("timers", "Timer") == page.column("events", "Event") == [name]
    assert page.texts("#flame button") == ["all", name] and page.column("events", "Max") == ["not finite"]
    assert "no data from rank 0" in page.texts(".note")[0] and "incomplete" in page.texts(".verdict")[0]
    assert page.texts(".healthy") == [] and "TAU records them with TAU_CALLSITE=1." in page.texts("#absent dd")


def open_scaling(page, *flags):
    """80 s that the ranks share, and 20 s of rank 0 alone. The two runs on 2 ranks differ by 2 s."""
    for index, (ranks, serial) in enumerate([(1, 20), (2, 19), (2, 21), (4, 20), (16, 20)]):
        write_job(f"n{index}", [{"sweep": 80 / ranks + serial * (rank == 0)} for rank in range(ranks)], caller="<b>&x")
    output_of(COMMAND, "scaling", *sorted(Path().glob("n?")), "-o", "page.html", *flags)
    page.load("page.html")


def test_the_scaling_page_draws_the_figures_of_its_tables(page):
    open_scaling(page)
    assert page.texts("h2") == ["Time", "Findings", "Efficiency", "Sites that stop scaling", "Terms"]
    assert len(page.texts("figure svg")) == 6
    assert page.texts(".verdict")[0].startswith("More than 4 ranks do not pay")
    assert page.column("time", "speed-up") == ["1.00", "1.67", "2.50", "4.00"]
    assert page.texts("#sites td code") == ["MPI_Allreduce in <b>&x (cg.c:88)"] and page.texts("b") == []

    speedup = "#time figure:nth-child(2)"
    page.press(f"{speedup} .area", Keys.RIGHT, Keys.RIGHT)
    assert page.tip == ["4 ranks", "measured: 2.5", "ideal: 4"]
    # Both axes are logarithmic and go from 1 to 16.
    area, dot = page.element(f"{speedup} .area"), page.element(f"{speedup} circle:nth-of-type(4)")
    x, y, width, height = (float(area.get_attribute(name)) for name in ("x", "y", "width", "height"))
    assert [float(dot.get_attribute(name)) for name in ("cx", "cy")] == pytest.approx([x + width, y + height / 2])
    assert float(page.element(f"{speedup} .mark").get_attribute("x1")) == pytest.approx(x + width / 2)
    assert len(page.texts("#time .bar")) == 1 and "Serial fraction" in page.texts("#terms dt")


@pytest.mark.parametrize("width, media, flags", [(390, "screen", []), (1280, "screen", ["--weak"]), (700, "print", [])])
def test_nothing_is_cut_off_on_the_scaling_page(page, width, media, flags):
    open_scaling(page, *flags)
    page.emulate(width, media)
    assert page.cut_off() == [] and len(page.texts("figure svg")) == 6


def test_the_page_of_a_store(page):
    output_of(sys.executable, SOURCE / "bench" / "scale" / "store.py", "store", "--runs=1500")
    for record in Path("store/user000").rglob("row.json"):
        record.write_text(record.read_text().replace('"user000"', json.dumps(HOSTILE_WITH_END_TAG)))
    users = json.loads(output_of(COMMAND, "runs", "store", "--by", "user", "--sort", "gain", "--format", "json"))
    page.open("store", command="runs")
    assert page.texts(".tile strong") == [
        f"{round(sum(user[key] for user in users)):,}" for key in ("core_hours", "core_hours_lost", "gain_core_hours")]
    assert page.column("user", "User") == [user["user"] for user in users] and page.texts("img") == []
    assert users[0]["cure"] in page.texts("#user summary")[0] and page.column("hosts", "Host") == ["node0017"]
    assert page.texts("#changes dt") == ["Library libblas"] and page.tip_over("#time .area")[0].startswith("From 2026-0")
    worst = page.column("runs", "Began")
    page.element("#user .action", HOSTILE_WITH_END_TAG).click()
    assert set(page.column("runs", "User")) == {HOSTILE_WITH_END_TAG} and Path(page.texts("#runs td code")[0]).is_dir()
    page.back()
    assert page.column("runs", "Began") == worst
    for width, media in (390, "screen"), (1280, "screen"), (700, "print"):
        page.emulate(width, media)
        assert page.cut_off() == []
    shutil.rmtree("store")
    Path("store").mkdir()
    page.open("store", command="runs")
    assert page.texts("h1") == ["0 runs"]
