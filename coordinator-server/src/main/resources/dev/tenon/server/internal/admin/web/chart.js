// A line chart of the node's recent samples.

import {h, number, svg} from './dom.js';

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [380, 150, 44, 8, 22];

/** The least round number whose half is round too. */
function ceiling(value) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [1, 2, 4, 6, 8, 10].map(step => step * magnitude).find(top => top >= Math.max(value, 2));
}

/** Each of the series is a name, a field of the samples and a colour. A sample with no value breaks the line. */
export function chart(title, samples, series) {
  const top = ceiling(Math.max(0, ...samples.flatMap(sample => series.map(([, key]) => sample[key] ?? 0))));
  const end = Date.parse(samples.at(-1)?.at);
  const minutes = samples.length > 60 ? 5 : samples.length > 30 ? 2 : 1;
  const x = sample => Math.max(LEFT, WIDTH - 2 - (end - Date.parse(sample.at)) / (minutes * 60000) * (WIDTH - LEFT));
  const y = value => TOP + (1 - value / top) * (HEIGHT - TOP - BOTTOM);
  const path = key => samples
    .map((sample, i) => sample[key] == null ? '' : `${samples[i - 1]?.[key] == null ? 'M' : 'L'}${x(sample)} ${y(sample[key])}h0`)
    .join('');
  const latest = key => samples.at(-1)?.[key];
  return h('section', {class: 'card chart'},
    h('h2', {}, title),
    h('div', {class: 'row legend'}, series.map(([name, key, colour]) =>
      h('span', {}, h('i', {class: colour}), `${name} `, h('b', {}, latest(key) == null ? '–' : number(latest(key)))))),
    svg('svg', {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'img', 'aria-label': title},
      [0, top / 2, top].map(value => [
        svg('line', {class: 'grid', x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value)}),
        svg('text', {x: LEFT - 7, y: y(value) + 4, 'text-anchor': 'end'}, number(value))]),
      svg('text', {x: LEFT, y: HEIGHT - 4}, `${minutes} min ago`),
      svg('text', {x: WIDTH, y: HEIGHT - 4, 'text-anchor': 'end'}, 'now'),
      series.toReversed().map(([, key, colour]) => svg('path', {class: `series ${colour}`, d: path(key)}))));
}
