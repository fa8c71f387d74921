'use strict';
// Text from the traced program only ever goes into textContent or a title.
const byId = id => document.getElementById(id);
const report = JSON.parse(byId('data').textContent);

function add(parent, tag, className = '', text = '') {
  return parent.appendChild(Object.assign(document.createElement(tag), {className, textContent: text}));
}

function size(bytes) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${+(bytes / 1024 ** unit).toFixed(1)} ${['bytes', 'KiB', 'MiB', 'GiB', 'TiB'][unit]}`;
}
const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
const objects = count => counted(count, 'object');

// Offers the names, unless there is only one, and shows the one that is chosen.
function choose(select, names, show) {
  for (const name of names) add(select, 'option', '', name);
  select.hidden = names.length < 2;
  select.onchange = () => show(select.selectedIndex);
  if (names.length) show(0);
}

function showHolders(table, holders, most = 8) {
  table.replaceChildren();
  const head = add(table, 'tr');
  for (const heading of ['Size', 'What', 'Where']) add(head, 'th', '', heading);
  const rest = holders.slice(most).reduce((sum, holder) => sum + holder.bytes, 0);
  for (const holder of [...holders.slice(0, most), ...rest ? [{bytes: rest, what: 'from other sites', origin: ''}] : []]) {
    const row = add(table, 'tr');
    add(row, 'td', 'number', size(holder.bytes));
    add(row, 'td', '', holder.what);
    add(row, 'td', 'frame', holder.origin);
  }
}

// "the SYCL runtime, oneMKL and dpnp", as in the terminal.
function librariesOf(frames) {
  const names = [...new Set([frames[0].package || frames[0].runtime, ...frames.map(frame => frame.package)])]
      .filter(Boolean).slice(0, 4);
  return [names.slice(0, -1).join(', '), names.at(-1)].filter(Boolean).join(' and ');
}
