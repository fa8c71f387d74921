// Flame graphs of anything that has a stack and a call. Each run of runtime frames is one box, so that the user's own
// frames stay in view.
function flameTree(items, weight) {
  const node = (name, own, parent) => ({name, own, parent, value: 0, items: [], children: new Map()});
  const nameOf = frame => frame.name ? frame.name + (frame.line ? `:${frame.line}` : '') : frame.place;
  const root = node('all', false, null);
  for (const item of items.filter(each => each[weight])) {
    const frames = item.stack.map(index => report.frames[index]).reverse();
    const firstOwn = frames.findIndex(frame => !frame.runtime);
    const runs = [];
    for (const frame of frames.slice(Math.max(firstOwn, 0))) {
      if (firstOwn >= 0 && frame.runtime && runs.at(-1)[0].runtime) runs.at(-1).unshift(frame); else runs.push([frame]);
    }
    const path = runs.map(run => [!run[0].runtime || firstOwn < 0 ? nameOf(run[0]) : `(${librariesOf(run)})`, !run[0].runtime]);
    let at = root;
    for (const [name, own] of [...path, [item.call, false]]) {
      if (!at.children.has(name)) at.children.set(name, node(name, own, at));
      at = at.children.get(name);
    }
    for (; at; at = at.parent) {
      at.value += item[weight];
      at.items.push(item);
    }
  }
  return root;
}

// Zooms to `focus`, whose callers stay above it. `onZoom` gets that node. Only one box is in the order of Tab.
function drawFlame(flame, focus, label, onZoom, takesFocus = false) {
  const boxes = new Map();
  const zoom = node => drawFlame(flame, node, label, onZoom, true);
  const childrenOf = node => [...node.children.values()].sort((a, b) => b.value - a.value);
  let rows = 0;
  const draw = (node, left, width, row) => {
    const box = add(flame, 'div', node.own ? 'own' : '', `${node.name} (${label(node.value)})`);
    Object.assign(box, {title: box.textContent, role: 'button', tabIndex: node === focus ? 0 : -1});
    box.style.cssText = `left: ${left}%; width: ${width}%; top: ${22 * row}px`;
    box.onclick = () => zoom(node === focus ? node.parent ?? node : node);
    box.onkeydown = event => {
      const beside = step => node.parent && childrenOf(node.parent)[childrenOf(node.parent).indexOf(node) + step];
      const moves = {ArrowUp: node.parent, ArrowDown: childrenOf(node)[0], ArrowLeft: beside(-1), ArrowRight: beside(1)};
      if (event.key in moves) boxes.get(moves[event.key])?.focus();
      else if (event.key === 'Enter' || event.key === ' ') zoom(node);
      else if (event.key === 'Escape') zoom(boxes.keys().next().value);
      else return;
      event.preventDefault();
    };
    boxes.set(node, box);
    rows = Math.max(rows, row + 1);
  };
  const drawWithCallees = (node, left, row) => {
    const width = 100 * node.value / focus.value;
    if (width < 0.3) return;  // under two pixels, which also bounds the number of boxes
    draw(node, left, width, row);
    for (const child of childrenOf(node)) {
      drawWithCallees(child, left, row + 1);
      left += 100 * child.value / focus.value;
    }
  };
  flame.replaceChildren();
  const callers = [];
  for (let node = focus.parent; node; node = node.parent) callers.unshift(node);
  callers.forEach((node, row) => draw(node, 0, 100, row));
  if (focus.value) drawWithCallees(focus, 0, callers.length); else add(flame, 'p', 'faint', 'Nothing.');
  flame.style.height = `${22 * Math.max(rows, 1) + 4}px`;
  if (takesFocus) boxes.get(focus).focus({preventScroll: true});
  onZoom(focus);
}
