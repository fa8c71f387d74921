// What is wrong, and where: a card for each of the worst findings, above all charts.
function addCard(parent, finding) {
  const card = add(parent, 'article', `card ${finding.severity}`);
  add(card, 'h3', '', finding.headline);
  const blamed = report.frames[finding.stack[finding.blamed]];
  const showFrame = (title, frame) => {
    const line = add(card, 'p', 'frame', title);
    add(line, 'b', '', frame.place);
    line.append(frame.name && ` in ${frame.name}`);
    if (frame.source) add(card, 'pre', 'quote', frame.source);
  };
  const firstOwn = stack => stack.map(index => report.frames[index]).find(frame => !frame.runtime && !frame.kernel);
  if (blamed) showFrame('', blamed);
  for (const [title, stack] of [...blamed?.kernel ? [['launched at', finding.stack]] : [], ...finding.related]) {
    const frame = firstOwn(stack);
    if (frame) showFrame(`${title} `, {...frame, source: ''});
  }
  if (finding.heldBy) add(card, 'p', 'holder', finding.heldBy);
  for (const remark of finding.remarks) add(card, 'p', 'faint', remark);
  if (finding.holders.length) showHolders(add(card, 'table', 'holders'), finding.holders, 3);
  const last = add(card, 'p', '', finding.hint && `Hint: ${finding.hint}. `);
  add(last, 'a', '', 'Full stacks').href = `#${finding.id}`;
}

// Leaks have a flame graph, so the largest few do here.
function showWorst() {
  const [MOST, MOST_LEAKS] = [20, 3];
  const open = directFindings.filter(each => each.open && each.type !== 'live').sort((a, b) => a.urgency - b.urgency);
  const [leaks, others] = [true, false].map(wanted => open.filter(each => (each.type === 'leak') === wanted));
  const chosen = new Set([...others.slice(0, MOST), ...leaks.slice(0, MOST_LEAKS)]);
  for (const finding of open.filter(each => chosen.has(each))) addCard(byId('worst'), finding);
  if (open.length > chosen.size) {
    add(add(byId('worst'), 'p'), 'a', '', `${counted(open.length - chosen.size, 'more finding')} below`).href = '#all';
  }
}
