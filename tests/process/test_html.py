"""The HTML report, in headless Chromium."""

import html
import json
import os
import re

import pytest
from harness import BUILD, SCENARIOS, ZELEAK, tool

HOSTILE = "</script><img src=x onerror=document.title='owned'><!--"


def evaluate(lab, page, script, dark=False, width=1280):
    """The value of `script`, which runs in the page after the page's own."""
    probe = f"""<script>(async () => {{
      const all = selector => [...document.querySelectorAll(selector)];
      const set = (id, value, event) => Object.assign(byId(id), {{value}}).dispatchEvent(new Event(event));
      const open = row => new Promise(done => {{ row.addEventListener('toggle', done); row.open = true; }});
      document.documentElement.style.width = '{width}px';
      {script}
    }})().then(value => add(document.body, 'output', '', JSON.stringify(value)));</script>"""
    path = lab.write("probed.html", (lab.dir / page).read_text() + probe)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", f"--user-data-dir={lab.dir}/profile",
             f"--blink-settings=preferredColorScheme={int(not dark)}", "--virtual-time-budget=5000", "--dump-dom"]
    shown = lab.plain(tool("chromium"), *flags, *(["--no-sandbox"] if os.geteuid() == 0 else []), path.as_uri(),
                      env={"TMPDIR": None})
    return json.loads(html.unescape(re.search(r"<output[^>]*>(.*)</output>", shown.out)[1]))


@pytest.mark.unsanitized
def test_the_page_of_a_run(lab):
    lab.run("sh", "-c", f'{SCENARIOS} leak_named "$0"; sleep 2 | {SCENARIOS} leak_and_end_by waiting', HOSTILE,
            flags=["--html=r.html"])
    seen = evaluate(lab, "r.html", """
      const flame = all('#flame div').map(box => box.textContent);
      const names = all('#list summary.row').map(row => row.textContent);
      set('search', 'COMMAND QUEUE', 'input');
      await open(all('#list details')[0]);
      return {verdict: byId('verdict').textContent, table: byId('table').textContent, flame, names,
              found: all('#list > details').length, source: all('#list pre').map(line => line.textContent),
              lines: all('#charts polyline').length, images: all('img').length, title: document.title,
              fetched: performance.getEntriesByType('resource').length};""")
    assert (seen["verdict"], seen["found"], seen["fetched"]) == ("findings", 1, 0)
    assert (seen["images"], seen["title"], HOSTILE in seen["names"][0]) == (0, "zeleak report", True)
    assert "---> LEAK = 1" in seen["table"]
    assert seen["lines"] == 1, "of objects; there is no memory to chart"
    assert {"all (3 objects)", "zeKernelCreate (1 object)"} <= set(seen["flame"])
    assert any(re.fullmatch(r"leak_named:\d+ \(1 object\)", name) for name in seen["flame"])
    assert any("@before_the_end" in line for line in seen["source"])


@pytest.mark.unsanitized
@pytest.mark.parametrize("command, words", [
    (f"{SCENARIOS} clean", "passed"), (f"{SCENARIOS} clean; exit 3", "failed"), ("true", "failed"),
])
def test_the_headline_is_the_exit_status(lab, command, words):
    status = lab.run("sh", "-c", command, flags=["--html=r.html"]).status
    seen = evaluate(lab, "r.html", "return [byId('outcome').textContent, byId('headline').className];")
    assert (seen, status == 0) == ([words] * 2, words == "passed")


@pytest.mark.unsanitized
def test_a_peak_between_two_samples(lab):
    report = lab.run(SCENARIOS, "spike", "kill").report
    (process,) = report["processes"]

    def page_with(samples):
        process["timeline"] = process["timeline"][-1:] * samples
        process["timeline"] = [[50 * (i + 1), *moment[1:]] for i, moment in enumerate(process["timeline"])]
        process["bands"] = [band | {"bytes": band["bytes"][-1:] * samples} for band in process["bands"]]
        lab.zeleak("report", lab.write("stored.json", json.dumps(report)), "--html=r.html")

    page_with(2)
    assert evaluate(lab, "r.html", "return [all('svg').length, byId('peaks').hidden];") == [0, False]
    page_with(5)
    seen = evaluate(lab, "r.html", """
      const texts = selector => all(selector).map(node => node.textContent);
      const seen = [texts('figcaption')[0], texts('svg text'), texts('#peak-flame div')[0], texts('#peak-sites td')[0]];
      all('svg')[0].dispatchEvent(new PointerEvent('pointermove', {clientX: 5000}));
      return [...seen, texts('figcaption')[0], texts('#legend li')];""")
    assert (seen[0].split(",")[0], "1 GiB" in seen[1], seen[2], seen[3]) == (
        "Peak 2.1 GiB",
        True,
        "all (2.1 GiB)",
        "2 GiB",
    )
    assert seen[4].startswith("68 MiB at ") and all("peaks.cpp" in name for name in seen[5])


def test_a_sycl_leak_is_one_row_with_its_runtime_folded(lab, owners):
    outcome = lab.run(owners, "second_queue", "forget", flags=["--html=r.html"])
    seen = evaluate(lab, "r.html", """
      await new Promise(done => setTimeout(done, 100));
      const copied = [];
      navigator.clipboard.writeText = async text => copied.push(text);
      all('.actions button')[0].click();
      return [all('#list > details').length, all('.child').length, all('.fold summary')[0].textContent, copied[0],
              all('.actions a')[0].hash];""")
    assert (seen[0], seen[1], seen[4]) == (1, len(outcome.findings) - 1, "#finding-1")
    assert re.fullmatch(r"\d+ frames in the SYCL runtime", seen[2]) and re.fullmatch(r"/.*\.cpp:\d+", seen[3])


@pytest.mark.unsanitized
def test_zooming_by_keyboard_filters_the_findings(lab):
    lab.run("sh", "-c", f"{SCENARIOS} leak; {SCENARIOS} leak_named scale", flags=["--html=r.html"])
    seen = evaluate(lab, "r.html", """
      const press = key => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key}));
      const rows = () => all('#list > details').length;
      set('weight', 'count', 'change');
      all('#flame [tabindex="0"]')[0].focus();
      const seen = [rows()];
      for (let i = 0; i < 9 && !document.activeElement.textContent.startsWith('leak_named'); ++i) press('ArrowDown');
      press('Enter');
      seen.push(rows());
      press('Escape');
      seen.push(rows());
      for (const words of ['scale  LEAKS.cpp', 'scale nowhere']) set('search', words, 'input'), seen.push(rows());
      return seen;""")
    assert seen == [2, 1, 2, 1, 0]


@pytest.mark.unsanitized
def test_long_names_do_not_widen_the_page(lab):
    program = lab.dir / ("program" * 20)
    program.symlink_to(SCENARIOS)
    lab.run("sh", "-c", f"{program} leak; {program} leak_named {'name' * 50}", flags=["--html=r.html"])
    seen = evaluate(lab, "r.html", """
      for (const row of all('#list > details:not([open])')) await open(row);
      document.body.style.width = '390px';
      return [document.body.textContent.includes('programprogram'), document.body.scrollWidth];""")
    assert seen == [True, 390]


def test_light_and_dark(lab):
    lab.run(SCENARIOS, "clean", flags=["--html=r.html"])
    script = "const style = getComputedStyle(document.body); return [style.backgroundColor, style.color];"
    for dark in False, True:
        page, ink = (int(re.search(r"\d+", colour)[0]) for colour in evaluate(lab, "r.html", script, dark))
        assert (ink - page if dark else page - ink) > 150


@pytest.mark.unsanitized
def test_ten_thousand_findings_make_a_small_page(lab):
    report = lab.run(SCENARIOS, "leak").report
    (one,) = report["findings"]
    report["findings"] = [one | {"bytes": 10_000 - i, "count": 1 + i, "counts": [1 + i],
                                 "stack": [one["stack"][0] | {"function": f"site_{i}_"}, *one["stack"][1:]]}
                          for i in range(10_000)]
    lab.plain(ZELEAK, "report", lab.write("many.json", json.dumps(report)), "--html=r.html")
    seen = evaluate(lab, "r.html", """
      const first = () => all('#list .frame')[0].textContent.split(' ')[0];
      const seen = [all('*').length < 5000, byId('shown').textContent, first()];
      set('sort', 'count', 'change');
      byId('more').click();
      seen.push(first(), byId('shown').textContent);
      location.hash = 'finding-5000';
      await new Promise(done => setTimeout(done, 100));
      seen.push(first(), byId('finding-5000').open);
      set('search', 'site_4711_', 'input');
      return [...seen, first(), byId('shown').textContent];""")
    assert seen == [True, "100 shown of 10000", "site_0_", "site_9999_", "200 shown of 10000", "site_4999_", True,
                    "site_4711_", "1 shown of 1"]


@pytest.mark.unsanitized
def test_a_page_with_warnings_is_not_green(lab):
    report = lab.run(SCENARIOS, "leak").report
    report["findings"][0]["type"] = "growth"
    assert lab.zeleak("report", lab.write("stored.json", json.dumps(report)), "--html=r.html").status == 0
    assert evaluate(lab, "r.html", "return [byId('outcome').textContent, byId('headline').className];") == [
        "passed, with warnings", "warning"]


@pytest.mark.parametrize("adapter, width", [("v1", 1280), ("v1", 390)])
def test_the_first_screen_says_what_is_wrong_and_where(lab, sycl, kernel_cache, width):
    examples = BUILD / "examples"
    report = lab.run("sh", "-c", f"{examples}/sycl_leak; {examples}/sycl_blur", flags=["--simulate-kernels"]).report
    next(each for each in report["findings"] if each["type"] == "leak")["held_by"] = "train.KEPT[0]"
    lab.zeleak("report", lab.write("stored.json", json.dumps(report)), "--html=r.html")
    error, leak, bottom, chart = evaluate(lab, "r.html", """
      const cards = all('#worst .card');
      return [...cards.map(card => card.textContent), cards[0].getBoundingClientRect().bottom,
              all('#flame')[0].getBoundingClientRect().top > cards[1].getBoundingClientRect().bottom];""", width=width)
    for words in "out-of-bounds in kernel", "sycl_blur.cpp:4", "data[i] *= 2;", "launched at sycl_blur.cpp:12", "Hint":
        assert words in error
    assert ("held by train.KEPT[0]" in leak, bottom < 660, chart) == (True, True, True)
