// Puts the page together.
const warns = report.findings.some(finding => finding.open && finding.severity !== 'live');
const [outcome, colour] = !report.passed ? ['failed', 'failed'] : warns ? ['passed, with warnings', 'warning'] : ['passed', 'passed'];
byId('headline').className = colour;
byId('outcome').textContent = outcome;
Object.assign(byId('verdict'), {textContent: report.verdict, hidden: ['clean', 'findings'].includes(report.verdict)});
for (const id of ['trouble', 'summary', 'table']) byId(id).textContent = report[id];
for (const remark of report.remarks) add(byId('remarks'), 'p', '', remark);
showWorst();

report.timelines.sort((a, b) => b.peak - a.peak);
byId('time').hidden = !report.timelines.length;
choose(byId('process'), report.timelines.map(each => each.name), index => showTimeline(report.timelines[index]));
if (report.timelines.length) addEventListener('resize', byId('process').onchange);

byId('peaks').hidden = !report.peaks.length;
if (report.peaks.length === 1) byId('peak-name').textContent = `The ${report.peaks[0].name}`;
choose(byId('device'), report.peaks.map(each => `The ${each.name}`), index => drawFlame(
    byId('peak-flame'), flameTree(report.peaks[index].sites, 'bytes'), size,
    node => showHolders(byId('peak-sites'), node.items)));

const leaks = report.findings.filter(finding => finding.type === 'leak' && finding.open);
byId('leaks-name').textContent = leaks.some(leak => leak.severity === 'leak') ? 'What leaked' : 'What is still live';
byId('leaks').hidden = !leaks.length;
byId('zoom-help').hidden = !leaks.length && !report.peaks.length;
if (!leaks.some(leak => leak.bytes)) byId('weight').value = 'count';
byId('weight').onchange = byId('unzoom').onclick = () => {
  const weight = byId('weight').value;
  drawFlame(byId('flame'), flameTree(leaks, weight), weight === 'bytes' ? size : objects, node => {
    zoomedTo = node.parent && new Set(node.items.map(leak => leak.root));
    Object.assign(byId('unzoom'), {hidden: !zoomedTo, textContent: `Only under ${node.name}: show all`});
    showFindings();
  });
};
byId('weight').onchange();
byId('search').oninput = byId('sort').onchange = showFindings;
byId('more').onclick = showMore;
if (directFindings.length === 1) byId('list').firstChild.open = true;
addEventListener('hashchange', showLinked);
showLinked();
