"""Runs the commands that the manual shows. A block marked `dpnp` needs that package, so tests/clients runs it."""

import re
import shutil

from harness import BUILD, LIBRARY, SOURCE, TOOLCHAINS, ZELEAK, need

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
TRANSCRIPT = re.compile(r"^```console(.*)\n((?:.*\n)*?)```", re.M)


def blocks_of(page, dpnp=False):
    return [(mark, block) for mark, block in TRANSCRIPT.findall(page.read_text()) if ("dpnp" in mark) == dpnp]


def steady(line, timed):
    """Without what differs from run to run. In a block marked `timed`, that is every figure and trend."""
    if timed:
        line = re.sub(r"[\d.]+|[_:=+*#-]+|[KM]iB", "", line)
    return " ".join(
        re.sub(r"#\d+(?=.*\.py:)|(pid |zeleak\[)\d+|0x[0-9a-f]+|\d+ (ms|frames)|\S*/(?=\w+\.supp)", "", line).split()
    )


def check_transcripts(lab, blocks):
    """The commands run in one shell, among the examples, and print the lines shown, in that order."""
    script, shown = "exec 2>&1\n", []
    for mark, block in blocks:
        for line in block.splitlines():
            if line.startswith("$ "):
                script += line[2:] + "\n"
            elif line.strip() not in ("", "..."):
                shown.append((line, "timed" in mark))
    need("sycl_" not in script or (BUILD / "examples/sycl_leak").exists(), "SYCL 2025")
    for example in (BUILD / "examples").iterdir():
        if f"-o {example.name}" not in script:
            (lab.dir / example.name).symlink_to(example)
    for source in [*SOURCE.glob("examples/*.cpp"), SOURCE / "examples/job.py"]:
        shutil.copy(source, lab.dir)
    (lab.dir / "lib").symlink_to(LIBRARY.parent)
    prefix = TOOLCHAINS / ("dpnp" if "job.py" in script else "sycl-2025")
    activated = f"{prefix}/bin:" if "job.py" in script or "icpx" in script else ""
    variables = {"PATH": f"{ZELEAK.parent}:{activated}/usr/bin:{lab.env['PATH']}:/usr/lib/llvm-14/bin",
                 "CONDA_PREFIX": prefix, "LD_LIBRARY_PATH": LIBRARY.parent}
    out = lab.plain("bash", "-c", script, env=variables).out
    printed = iter(out.splitlines())
    assert shown
    for line, timed in shown:
        assert any(steady(each, timed) == steady(line, timed) for each in printed), f"{line}\nis not in\n{out}"
