"""The HTML report, in headless Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest
from browser import Keys, Page, chromium
from jobs import BUILD, COMMAND, PROGRAMS, SOURCE, Report, line_of, output_of
from made_up_profiles import write_job

HOSTILE = "<img src=x onerror=document.title=1><!--<script>\"'&amp;\\u003c PAGE_DATA é"
HOSTILE_WITH_END_TAG = "</script>" + HOSTILE
# What synthesize makes slow in a job of 1,024 ranks.
SLOW_RANKS = "672-687"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.fixture(scope="module")
def large_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("large") / "run"
    output_of(BUILD / "bench" / "scale" / "synthesize", run, "--ranks=1024", "--sites=40", "--everything")
    return Report(run)


def seconds_in(text):
    number, unit = text.lstrip("≈").split()
    return float(number) * {"h": 3600, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}[unit]


def slow_host_of(report):
    return report["ranks"][int(SLOW_RANKS.split("-")[0])]["host"]


def test_the_figures_are_those_of_the_json(page, large_run):
    page.open(large_run.folder)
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


def test_the_slow_host_is_named_and_its_figures_open(page, large_run):
    page.open(large_run.folder)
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
    page.open(large_run.folder)
    page.emulate(width, media)
    if media == "print":
        page.browser.execute_script("dispatchEvent(new Event('beforeprint'))")
        assert page.element("#sites .on-paper").text == "15 of 40 rows are left out."
    assert page.cut_off() == []
    assert page.texts(".callout") == [slow_host_of(large_run).split(".")[0]]


def test_a_window_restricts_the_tables_as_the_command_does(page, large_run):
    page.open(large_run.folder)
    assert "sea_ice" in page.column("functions", "Function")
    whole = page.column("sites", "Mean")[0]
    page.drag("#timeline .area", 0.51, 0.99)
    flags = page.texts("#window code")[0].split()[2:]
    assert flags == ["--from", "60s", "--until", "120s"]
    part = json.loads(output_of(COMMAND, "report", large_run.folder, "--format", "json", *flags))
    call, mean = page.column("calls", "Call")[0], page.column("calls", "Mean")[0]
    assert seconds_in(mean) == pytest.approx(sum(row["seconds"] for row in part["calls"] if row["function"] == call) / 1024,
                                             rel=0.01)
    assert page.column("sites", "Mean")[0] != whole and "For the whole run" in page.texts("#findings .heading p")[0]

    # The slow host does its extra work only after the first quarter.
    page.drag("#timeline .area", 0.01, 0.2)
    page.element("#flame button", "time_step").click()
    assert "advect" in page.texts("#flame button")
    page.element("#window .action").click()
    assert page.column("sites", "Mean")[0] == whole


def test_tables_sort_and_filter(page, large_run):
    page.open(large_run.folder)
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
    page.open(large_run.folder)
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
    page.open(large_run.folder)
    light = page.element("#matrix image").get_attribute("href")
    page.emulate(scheme="dark")
    assert page.element("#matrix image").get_attribute("href") != light


def test_the_page_of_a_huge_job_stays_small(page):
    output_of(BUILD / "bench" / "scale" / "synthesize", "run", "--ranks=16384", "--sites=5", "--everything")
    page.open("run")
    assert Path("page.html").stat().st_size < 5_000_000 and len(page.texts("body *")) < 10_000
    shutil.rmtree("run")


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
    page.drag("#zoom .area", 0.3, 0.5)
    assert page.texts("#zoom svg > text") != before
    page.open(run, "--no-source")
    assert page.texts(".source") == [] and "onerror" not in Path("page.html").read_text()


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
    assert page.texts(".note") == ["Note1 line of views.jsonl could not be read"]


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
    page.browser.get(Path("page.html").resolve().as_uri())
    page.settle()


def test_the_scaling_page_draws_the_figures_of_its_tables(page):
    open_scaling(page)
    assert page.texts("h2") == ["Time", "Efficiency", "Sites that stop scaling"] and len(page.texts("figure svg")) == 6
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
    bars = page.browser.find_elements("css selector", "#time .line0 line")
    assert [bar.get_attribute("y1") != bar.get_attribute("y2") for bar in bars] == [False, True, False, False]


@pytest.mark.parametrize("width, media, flags", [(390, "screen", []), (1280, "screen", ["--weak"]), (700, "print", [])])
def test_nothing_is_cut_off_on_the_scaling_page(page, width, media, flags):
    open_scaling(page, *flags)
    page.emulate(width, media)
    assert page.cut_off() == [] and len(page.texts("figure svg")) == 6
