// The list of findings. As in the terminal, what leaked with an object, or is held by it, is folded under that.
const directFindings = [];
report.findings.forEach((finding, index) => {
  Object.assign(finding, {id: `finding-${index + 1}`, family: [finding]});
  const root = finding.under === null ? finding : report.findings[finding.under].root;
  finding.root = root;
  (root === finding ? directFindings : root.family).push(finding);
});
const totalOf = (direct, key) => direct.family.reduce((sum, each) => sum + (each.held ? 0 : each[key]), 0);

function addFrame(parent, frame, number) {
  const line = add(parent, 'div', frame.runtime ? 'frame faint' : 'frame', `#${number} ${frame.name} ${frame.place}`);
  if (frame.kernel) add(line, 'span', 'faint', ' (in the kernel)');
  if (frame.source) add(line, 'pre', '', frame.source);
}

// A stack with none of the user's frames is shown whole.
function addStack(parent, title, stack) {
  const frames = stack.map(index => report.frames[index]);
  const folds = frames.some(frame => !frame.runtime);
  if (frames.length) add(parent, 'p', '', title);
  for (let start = 0, end = 1; start < frames.length; start = end++) {
    if (!folds || !frames[start].runtime) {
      addFrame(parent, frames[start], start);
      continue;
    }
    while (frames[end]?.runtime) ++end;
    const fold = add(parent, 'details', 'fold');
    add(fold, 'summary', 'frame faint', `${counted(end - start, 'frame')} in ${librariesOf(frames.slice(start, end))}`);
    for (let number = start; number < end; ++number) addFrame(fold, frames[number], number);
  }
}

// Its content is made when it is first opened.
function addFolded(parent, className, fill) {
  const details = add(parent, 'details', className);
  details.addEventListener('toggle', () => fill(details), {once: true});
  return details;
}

function addDetails(parent, finding) {
  if (finding.heldBy) add(parent, 'p', 'holder', finding.heldBy);
  for (const remark of finding.remarks) add(parent, 'p', 'faint', remark);
  if (finding.hint) add(parent, 'p', '', `Hint: ${finding.hint}.`);
  if (finding.holders.length) showHolders(add(parent, 'table', 'holders'), finding.holders);
  for (const [title, stack] of [[finding.call, finding.stack], ...finding.related]) addStack(parent, title, stack);
}

function expand(row, direct) {
  const actions = add(row, 'p', 'actions');
  const copy = add(actions, 'button', '', 'Copy place');
  Object.assign(copy, {title: direct.place, hidden: !direct.place});
  // Where the browser refuses, as in a frame of a CI service, the place is left selected.
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(direct.place);
      copy.textContent = 'Copied';
    } catch {
      getSelection().selectAllChildren(actions.querySelector('.frame') ?? add(actions, 'span', 'frame', direct.place));
    }
  };
  add(actions, 'a', '', 'Link').href = `#${direct.id}`;
  addDetails(row, direct);
  for (const [title, isHeld] of [['With it', false], ['It holds', true]]) {
    const members = direct.family.slice(1).filter(each => each.held === isHeld);
    if (members.length) add(row, 'p', '', title);
    for (const member of members) {
      const child = addFolded(row, 'child', details => addDetails(details, member));
      add(child, 'summary', '', member.headline.replace(/^(leak of|still live:|live when it ended:) /, '') + (isHeld ? '' : `, in ${member.origin}`));
    }
  }
}

// Rows are made a page at a time, so the size of the report hardly matters.
const PAGE = 100;
let matching = [];
let zoomedTo = null;  // the direct findings under the frame that the flame graph shows, or null for all

function addRow(direct) {
  const row = addFolded(byId('list'), direct.open ? '' : 'closed', details => expand(details, direct));
  row.id = direct.id;
  const summary = add(row, 'summary', 'row');
  const words = add(summary, 'span');
  add(words, 'span', `title ${direct.severity}`, direct.headline + (direct.open ? '' : ' (accepted)'));
  if (direct.family.length > 1) add(words, 'span', 'faint', ` and ${direct.family.length - 1} more under it`);
  add(words, 'div', 'frame', direct.origin);
  add(summary, 'span', 'number', totalOf(direct, 'count').toLocaleString('en'));
  add(summary, 'span', 'number', totalOf(direct, 'bytes') ? size(totalOf(direct, 'bytes')) : '');
}

function showMore() {
  const shown = () => byId('list').childElementCount;
  matching.slice(shown(), shown() + PAGE).forEach(addRow);
  byId('shown').textContent = `${shown()} shown of ${matching.length}`;
  byId('more').hidden = shown() >= matching.length;
}

// Each word must be somewhere in the direct finding or in what is under it.
function withWord(candidates, word) {
  const has = text => text.toLowerCase().includes(word);
  const hits = report.frames.map(frame => has(`${frame.name} ${frame.place}`));
  const matches = finding => [finding.headline, finding.call, finding.place, finding.heldBy, ...finding.remarks].some(has) ||
      [finding.stack, ...finding.related.map(([, stack]) => stack)].some(stack => stack.some(index => hits[index]));
  return candidates.filter(direct => direct.family.some(matches));
}

function showFindings() {
  const words = byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);
  matching = words.reduce(withWord, directFindings.filter(direct => zoomedTo?.has(direct) ?? true));
  const key = byId('sort').value;
  if (key === 'origin') matching.sort((a, b) => a.origin.localeCompare(b.origin));
  else if (key === 'order') matching.sort((a, b) => b.open - a.open);
  else matching.sort((a, b) => totalOf(b, key) - totalOf(a, key));
  byId('list').replaceChildren();
  showMore();
}

// One that is far down the list goes to its top.
function showLinked() {
  const direct = report.findings.find(finding => `#${finding.id}` === location.hash)?.root;
  if (!direct) return;
  if (!byId(direct.id)) {
    matching = [direct, ...matching.filter(each => each !== direct)];
    byId('list').replaceChildren();
    showMore();
  }
  Object.assign(byId(direct.id), {open: true}).scrollIntoView({block: 'nearest'});
}
