"""The HTML report in a real browser."""

import json
import platform
import re
from pathlib import Path

import pytest

import browser as webdriver

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="set-up has Firefox for x86-64 only"),
]

SOURCE = Path(__file__).with_name("exports.cu")
NAMES = "#launches .list .mono"
NUMBERS = "#launches .list .row > :first-child"
ARROW_DOWN = "\ue015"
MARKUP = "</script><!--<script><img src=x onerror=\"document.title='run'\">\u2028&amp;"


@pytest.fixture(scope="module")
def browser():
    with webdriver.firefox() as window:
        yield window


@pytest.fixture
def show(warpwise, browser, tmp_path):
    """Return `show(*words)`, which simulates, opens the page and gives the JSON report."""

    def run(*words):
        result = warpwise.run("--html", "r.html", "--set", "sm.count=4", "--quiet", *words)
        browser.open(tmp_path / "r.html")
        assert browser.texts("#failure") == []
        assert not re.search(r"NaN|undefined|Infinity|\[object", markup_of(browser))
        return result.report

    return run


def markup_of(browser):
    return browser.evaluate("return document.getElementById('page').outerHTML")


def chosen(browser):
    return browser.texts("#heading h2")[0]


def line_with(text):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def test_a_launch_shows_the_figures_of_the_json_report(show, browser, program):
    gather = show(program, "streams", 32)["kernels"][2]
    browser.click("#launches .list .row:nth-child(3)")
    assert browser.texts("#heading h3") == [gather["name"]]
    assert f"{gather['cycles']:,} cycles" in browser.texts("#heading .tile")[0]
    # A strided load takes 32 sectors and the store 4.
    assert "18.00 sectors a global request" in browser.texts("#memory .note")[1]
    worst = max(gather["stalls"].values()) / gather["warp_instructions"]
    assert browser.texts("#stalls .bars > :nth-child(3)")[0].startswith(f"{worst:.2f} ")
    assert f"WPS {gather['wps']:.2f}" in browser.texts("#progress .note")[0]

    assert browser.texts("#source-pane .chosen > :first-child") == [str(line_with("2.5f *"))]
    assert any("ld.global" in row for row in browser.texts("#ptx-pane .chosen"))
    shares = [float(cell[:-1]) for cell in browser.texts("#ptx-pane .row > :nth-child(2)") if cell]
    assert sum(shares) == pytest.approx(100, abs=1)


def test_the_table_sorts_filters_and_groups(show, browser, program):
    show(program, "streams")
    browser.click("#launches .head button:nth-child(2)")
    assert browser.texts(NUMBERS) == ["2", "0", "1"]
    browser.type("#launches input", "<SCRIPT")
    assert browser.texts(NAMES) == ["void tagged<script>(float*, int)"] * 2
    browser.click("#launches .list .row")
    browser.type("#launches .list", ARROW_DOWN)
    assert chosen(browser) == "Launch #1"
    browser.click("#launches .bar button:last-child")
    assert browser.texts("#launches .list .row > :nth-child(2)") == ["2"]


def test_a_click_on_the_timeline_chooses_a_launch(show, browser, program, tmp_path):
    show(program, "streams")
    browser.open(tmp_path / "r.html", "#2")
    assert chosen(browser) == "Launch #2"
    box = browser.evaluate("return document.querySelector('canvas').getBoundingClientRect()")
    # The last lane is stream 2, whose kernel takes the middle of the run.
    browser.click_at(box["left"] + 0.6 * box["width"], box["bottom"] - 14)
    assert chosen(browser) == "Launch #1"


def test_launches_are_compared_with_the_baseline(show, browser, program, tmp_path):
    old = show(program, "streams", 32)
    old["kernels"].append(old["kernels"][0] | {"name": MARKUP})
    saved = json.dumps(old, indent=2).replace("\n", "\r\n")
    (tmp_path / "old.json").write_text(saved, encoding="utf-8-sig")
    now = show("--baseline", "old.json", program, "streams", 1)
    assert "1 better, 0 worse. 0 new, 1 missing" in browser.texts("#baseline p")[0]
    assert MARKUP in browser.texts("#baseline p")[1]
    browser.click("#launches .list .row:nth-child(3)")
    before, after = (report["kernels"][2]["cycles"] for report in (old, now))
    change = f"{after / before - 1:.1%}"
    assert browser.texts("#comparison td")[:4] == ["Cycles", f"{before:,}", f"{after:,}", change]


def test_a_fault_leads_to_its_line(show, browser, program):
    finding = show("--mode", "functional", program, "fault")["findings"][0]
    assert browser.texts("#findings .error > p") == [finding["message"]]
    browser.click("#findings .link")
    assert browser.texts("#source-pane .chosen .badge") == ["◂ Out of bounds"]
    assert browser.texts("#stalls, #roofline, #progress") == []


def test_markup_in_names_paths_and_source_stays_text(show, browser, compile_cuda, tmp_path):
    source = tmp_path / "<b>=1.cu"
    text = "__global__ void marker(int* p) { *p = 1; }  // " + MARKUP
    main = b"int main() { int* p; cudaMalloc(&p, 4); marker<<<1, 1>>>(p); cudaFree(p); }"
    plain = tmp_path / "plain.cu"
    plain.write_text(f'#line 1 "{source}"\n{text}\n{main.decode()}')
    source.write_bytes(b"\xef\xbb\xbf" + text.encode() + b"\xff\r\n" + main)
    show(compile_cuda(plain), MARKUP)

    page = tmp_path / "r.html"
    name = json.dumps(MARKUP).replace("<", "\\u003c")
    page.write_text(page.read_text().replace('"marker(int*)"', name))
    browser.open(page)
    assert browser.texts(f"{NAMES}, #heading h3") == [MARKUP] * 2
    assert browser.texts("h1")[0].endswith(MARKUP)
    assert browser.texts("#source option") == [source.name]
    assert browser.texts("#source-pane .row > :last-child")[0].startswith(text + "\ufffd")
    assert browser.texts("#page img, #page script") == []
    assert browser.evaluate("return performance.getEntriesByType('resource').length") == 0


def test_the_page_may_load_nothing(show, browser):
    show("true")
    fetch = "return fetch('data:,x').then(() => 'loaded', () => 'refused')"
    assert browser.evaluate(fetch) == "refused"
    browser.command("POST", "/url", {"url": "data:text/html,A page with no policy"})
    assert browser.evaluate(fetch) == "loaded"


def test_both_themes_fit_a_narrow_window(show, browser, program):
    show(program, "streams")
    colour = "return getComputedStyle(document.body).backgroundColor"
    first = browser.evaluate(colour)
    browser.click("#theme")
    assert browser.evaluate(colour) != first
    browser.resize(500, 900)
    try:
        assert browser.evaluate("return document.documentElement.scrollWidth <= innerWidth")
    finally:
        browser.resize(1366, 900)


def test_ten_thousand_launches_make_few_elements(show, browser, program, tmp_path):
    show("--mode", "functional", program, "many", 10000)
    assert (tmp_path / "r.html").stat().st_size < 4 << 20
    assert browser.evaluate("return document.querySelectorAll('*').length") < 2000
    browser.click("#launches .head button")
    browser.click("#launches .list .row")
    assert chosen(browser) == "Launch #9999"


def test_advice_and_the_roofline_follow_the_json_report(show, browser, program):
    report = show("--advice", "full", "--cache-control", "all", program, "streams", 32)
    gather = report["kernels"][2]
    browser.click("#launches .list .row:nth-child(3)")
    gains = [f"{advice['speedup']:.2f}\u00d7 faster without it" for advice in gather["advice"]]
    assert browser.texts("#advice .good") == gains != []
    assert gather["bound"]["text"] in browser.texts("#heading > p")[0]
    # Each of 4,096 threads multiplies once.
    intensity = 4096 / gather["memory"]["dram_bytes"]
    assert f"DRAM: {intensity:.2f} FLOP/byte" in browser.texts("#roofline p")[0]
    assert len(browser.texts("#roofline circle")) == 2
    browser.click("#advice .link")
    line = str(gather["advice"][0]["line"])
    assert browser.texts("#source-pane .chosen > :first-child") == [line]
