"""The HTML report, in headless Chromium."""
import json
import shutil
from pathlib import Path

import pytest

from jobs import BUILD, COMMAND, line_of, output_of

webdriver = pytest.importorskip("selenium.webdriver")
HOSTILE = "<img src=x onerror=document.title=1><!--<script>\"'&amp;\\u003c PAGE_DATA é"
HOSTILE_WITH_END_TAG = "</script>" + HOSTILE


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if driver is None:
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for option in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1200,900",
                   "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options) as chromium:
        chromium.set_page_load_timeout(60)
        yield chromium


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, run):
        output_of(COMMAND, "report", run, "--format", "html", "-o", "page.html")
        self.browser.get(Path("page.html").resolve().as_uri())

    def texts(self, selector):
        return self.browser.execute_script(
            "return Array.from(document.querySelectorAll(arguments[0]), (each) => each.textContent)", selector)

    def element(self, selector, text=None):
        found = self.browser.find_elements("css selector", selector)[self.texts(selector).index(text) if text else 0]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def column(self, section, title):
        return self.texts(f"#{section} td:nth-child({self.texts(f'#{section} th').index(title) + 1})")

    def tip_over(self, selector):
        webdriver.ActionChains(self.browser, duration=0).move_to_element(self.element(selector)).perform()
        return self.texts("#tip:not([hidden]) div")


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.fixture(scope="module")
def large_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("large") / "run"
    output_of(BUILD / "bench" / "scale" / "synthesize", run, "--ranks=4096", "--sites=12", "--everything")
    return run


def test_a_large_job_is_binned_and_can_be_explored(page, large_run):
    page.open(large_run)
    assert page.texts("h2") == ["Findings", "Time by rank", "Waiting", "Calls", "Sites", "Timers", "Events", "Messages",
                                "Over time", "CPU time", "Metadata"]
    assert Path("page.html").stat().st_size < 500_000 and len(page.texts("body *")) < 5000
    assert "in MPI_Allreduce at solver.c:88 for ranks 2720-2735" in page.texts(".claim")[0]
    assert page.column("contrast", "Function")[0] == "sea_ice" and "ranks 2720-27351500.000" in page.texts(".values span")

    assert len(page.column("sites", "Call")) == 10
    page.element("#sites .more").click()
    names = page.column("sites", "Call")
    assert len(names) == 12 and names != sorted(names)
    page.element("#sites th", "Call").click()
    assert page.column("sites", "Call") == sorted(names)
    page.element("#sites th", "Call").click()
    assert page.column("sites", "Call") == sorted(names, reverse=True)
    # By value, though the texts have different units.
    page.element("#calls th", "Mean").click()
    page.element("#calls th", "Mean").click()
    means = [float(text.split()[0]) * {"s": 1, "ms": 1e-3}[text.split()[1]] for text in page.column("calls", "Mean")]
    assert means == sorted(means) and means[0] < 1 < means[-1]

    page.element("#matrix button", "messages").click()
    assert page.tip_over("#matrix rect[fill]")[0].startswith("ranks 20")
    assert page.tip_over("#ranks rect[fill]")[1].startswith("computing: 6")
    assert len(page.tip_over("#views rect[fill]")) == 4
    page.element("#flame button", "advect").click()
    assert page.texts("#flame button") == ["all", "main", "time_step", "advect", "flux_limiter"]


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
    assert page.column("waits", "Waiting in")[0] == f"MPI_Wait at faults.c:{line_of('faults.c', 'wait')}"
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
