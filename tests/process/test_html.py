"""The HTML report, in headless Chromium."""

import html
import json
import os
import re

import pytest
from harness import SCENARIOS, ZELEAK, tool

HOSTILE = "</script><img src=x onerror=document.title='owned'><!--"


def evaluate(lab, page, script, dark=False):
    """The value of `script`, which runs in the page after the page's own."""
    probe = f"""<script>(async () => {{
      const all = selector => [...document.querySelectorAll(selector)];
      const set = (id, value, event) => Object.assign(byId(id), {{value}}).dispatchEvent(new Event(event));
      const open = row => new Promise(done => {{ row.addEventListener('toggle', done); row.open = true; }});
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
    lab.run("sh", "-c", f'{SCENARIOS} leak_named "$0"; sleep 0.5 | {SCENARIOS} leak_and_end_by waiting', HOSTILE,
            flags=["--html=r.html"])
    seen = evaluate(lab, "r.html", """
      const flame = all('#flame div').map(box => box.textContent);
      const names = all('#list summary').map(row => row.textContent);
      set('search', 'COMMAND QUEUE', 'input');
      await open(all('#list details')[0]);
      return {verdict: byId('verdict').textContent, table: byId('table').textContent, flame, names,
              found: all('#list details').length, source: all('#list pre').map(line => line.textContent),
              lines: all('#charts polyline').length, images: all('img').length, title: document.title,
              fetched: performance.getEntriesByType('resource').length};""")
    assert (seen["verdict"], seen["found"], seen["fetched"]) == ("findings", 1, 0)
    assert (seen["images"], seen["title"], HOSTILE in seen["names"][0]) == (0, "zeleak report", True)
    assert "---> LEAK = 1" in seen["table"]
    assert seen["lines"] >= 2
    assert {"all (3 objects)", "leak_named (2 objects)", "zeKernelCreate (1 object)"} <= set(seen["flame"])
    assert any("@before_the_end" in line for line in seen["source"])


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
      set('search', 'site_4711_', 'input');
      return [...seen, first(), byId('shown').textContent];""")
    assert seen == [True, "100 shown of 10000", "site_0_", "site_9999_", "200 shown of 10000", "site_4711_",
                    "1 shown of 1"]
