// The charts of one process: its memory, stacked by site, and its objects.
const COLOURS = ['#4477aa', '#ee7733', '#228833', '#cc3377', '#66ccee', '#ccbb44', '#aa3377'];
const OTHER_COLOUR = '#99a0aa';

function shape(parent, tag, attributes, text = '') {
  const node = parent.appendChild(document.createElementNS('http://www.w3.org/2000/svg', tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// Round values from 0 to the highest, at most five steps apart.
function ticks(highest, isBinary) {
  const power = 10 ** Math.floor(Math.log10(highest / 5));
  const step = isBinary ? 2 ** Math.ceil(Math.log2(highest / 5)) :
      [1, 2, 5, 10].map(factor => factor * power).find(each => 5 * each >= highest);
  return Array.from({length: Math.floor(highest / Math.max(step, 1)) + 1}, (_, i) => i * Math.max(step, 1));
}
const seconds = milliseconds => `${+(milliseconds / 1000).toFixed(3)} s`;

// `layers` lie on top of each other. `describe` is called with the sample under the pointer, or with none.
function drawChart(figure, {times, totals, layers, highest, label, describe}) {
  const heading = `Peak ${label(highest)}`;
  const caption = add(figure, 'figcaption', '', heading);
  const width = figure.clientWidth;
  const chart = shape(figure, 'svg', {viewBox: `0 0 ${width} 170`, role: 'img', tabindex: 0, 'aria-label': heading});
  const end = Math.max(1, times.at(-1));
  const x = time => 66 + (width - 86) * time / end;
  const y = value => 148 - 136 * value / (highest || 1);
  const path = values => values.map((value, i) => [x(times[i]), y(value)]);
  for (const value of ticks(highest || 1, label === size)) {
    shape(chart, 'line', {x1: x(0), x2: x(end), y1: y(value), y2: y(value)});
    shape(chart, 'text', {x: 60, y: y(value) + 4, 'text-anchor': 'end'}, label === size ? size(value) : value.toLocaleString('en'));
  }
  for (const time of ticks(end)) shape(chart, 'text', {x: x(time), y: 164, 'text-anchor': 'middle'}, seconds(time));
  let below = times.map(() => 0);
  for (const layer of layers) {
    const above = below.map((value, i) => value + layer.values[i]);
    shape(chart, 'polygon', {points: [...path(above), ...path(below).reverse()].join(' '), fill: layer.colour});
    below = above;
  }
  shape(chart, 'polyline', {points: path(totals).join(' ')});
  if (highest > Math.max(...totals)) {
    shape(chart, 'line', {class: 'exact', x1: x(0), x2: x(end), y1: y(highest), y2: y(highest)});
    caption.textContent += ', between two samples';
  }

  const resting = caption.textContent;
  const cursor = shape(chart, 'line', {class: 'cursor', y1: y(0), y2: y(highest), visibility: 'hidden'});
  let shown = times.length - 1;
  const show = index => {
    shown = Math.min(Math.max(index, 0), times.length - 1);
    for (const name of ['x1', 'x2']) cursor.setAttribute(name, x(times[shown]));
    cursor.setAttribute('visibility', 'visible');
    caption.textContent = `${label(totals[shown])} at ${seconds(times[shown])}`;
    describe?.(shown);
  };
  chart.onpointermove = event => {
    const distances = times.map(time => Math.abs(x(time) - event.clientX + chart.getBoundingClientRect().left));
    show(distances.indexOf(Math.min(...distances)));
  };
  chart.onkeydown = event => show(shown + ({ArrowLeft: -1, ArrowRight: 1}[event.key] ?? 0));
  chart.onpointerleave = chart.onblur = () => {
    cursor.setAttribute('visibility', 'hidden');
    caption.textContent = resting;
    describe?.();
  };
}

// A process starts with nothing, which also gives a run with one sample a line.
function showTimeline(timeline) {
  const column = index => [0, ...timeline.points.map(point => point[index])];
  const [times, counts, totals] = [0, 1, 2].map(column);
  const layers = timeline.bands.map((band, i) => ({name: band.name, values: [0, ...band.bytes], colour: COLOURS[i]}));
  const others = totals.map((total, i) => Math.max(0, layers.reduce((left, layer) => left - layer.values[i], total)));
  if (others.some(Boolean)) layers.push({name: 'other sites', values: others, colour: OTHER_COLOUR});
  const legend = Object.assign(document.createElement('ul'), {id: 'legend'});
  const describe = index => {
    legend.replaceChildren();
    for (const layer of layers) {
      const item = add(legend, 'li');
      add(item, 'i').style.background = layer.colour;
      add(item, 'span', '', layer.name);
      add(item, 'span', 'faint', index === undefined ? ` up to ${size(Math.max(...layer.values))}` : ` ${size(layer.values[index])}`);
    }
  };
  describe();

  const highest = Math.max(timeline.peak, ...totals);
  const charts = [{times, totals: counts, layers: [], highest: Math.max(...counts), label: objects}];
  if (highest) charts.unshift({times, totals, layers, highest, label: size, describe});
  byId('charts').replaceChildren();
  charts.map(() => add(byId('charts'), 'figure')).forEach((figure, i) => drawChart(figure, charts[i]));
  byId('charts').firstChild.append(legend);
}
