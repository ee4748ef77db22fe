/* exported fitted, newPlot, ticksUpTo, linearScale, logarithmicScale, rankTicks, addYAxis, addXAxis,
   addTimeAxis, heatColour, heatMap, heatScale */

/** The width of A4 or Letter within its margins, in CSS pixels. */
const PAPER_WIDTH = 680;
const darkScheme = matchMedia('(prefers-color-scheme: dark)');
let isPrinting = false;

/** @type {Map<Element, () => void>} */
const redrawings = new Map();
const resizes = new ResizeObserver((entries) => requestAnimationFrame(() => {
                                     for (const {target} of entries) redrawings.get(target)?.();
                                   }));
const redrawAll = () => redrawings.forEach((redraw) => redraw());
darkScheme.addEventListener('change', redrawAll);
for (const type of ['beforeprint', 'afterprint']) {
  addEventListener(type, () => {
    isPrinting = type === 'beforeprint';
    redrawAll();
  });
}

/**
 * Returns a box whose picture is drawn again when its width or the colour scheme changes. Scaling the picture
 * would scale its text too. The picture replaces any earlier one in `box`.
 * @param {(width: number) => Element} draw
 */
function fitted(draw, box = html('div', {class: 'picture'})) {
  let drawnFor = '';
  const redraw = () => {
    const width = isPrinting ? PAPER_WIDTH : box.clientWidth;
    const wanted = `${width} ${darkScheme.matches}`;
    if (width > 0 && wanted !== drawnFor) {
      // A picture that is replaced never sees the pointer leave it.
      if (box.matches(':hover')) hideTip();
      box.replaceChildren(draw(width));
    }
    drawnFor = wanted;
  };
  redrawings.set(box, redraw);
  resizes.observe(box);
  // The box has no width until the caller has put it on the page.
  queueMicrotask(redraw);
  return box;
}

/** @type {(width: number, height: number, label: string) => Plot} */
function newPlot(width, height, label) {
  const [left, top, right, bottom] = [62, 10, 18, 40];
  return {
    svg: svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': label}),
    label,
    left,
    top,
    width: width - left - right,
    height: height - top - bottom
  };
}

/**
 * Round values from zero, at most `most` steps of them.
 * @type {(limit: number, most: number) => number[]}
 */
function ticksUpTo(limit, most) {
  if (!(limit > 0)) return [0];
  const power = 10 ** Math.floor(Math.log10(limit / most));
  const step = power * ([1, 2, 5].find((factor) => factor * power * most >= limit) || 10);
  return Array.from(
      {length: Math.floor(limit / step + 1e-9) + 1}, (_, i) => Number((i * step).toPrecision(12)));
}

/**
 * An axis from zero to a round value that encloses `values`.
 * @type {(values: number[]) => Scale}
 */
function linearScale(values) {
  const most = largest(values) || 1;
  const step = ticksUpTo(most, 6)[1];
  const ticks = Array.from({length: Math.ceil(0.9999 * most / step) + 1}, (_, i) => i * step);
  return {ticks, placeOf: (value) => clamp(value / largest(ticks), 0, 1)};
}

/**
 * An axis between two powers of two that enclose `values`, which must be positive.
 * @type {(values: number[]) => Scale}
 */
function logarithmicScale(values) {
  const low = Math.floor(Math.log2(Math.min(...values)));
  const span = Math.max(1, Math.ceil(Math.log2(largest(values))) - low);
  const step = Math.ceil(span / 6);
  const steps = Math.ceil(span / step);
  const ticks = Array.from({length: steps + 1}, (_, i) => 2 ** (low + i * step));
  return {ticks, placeOf: (value) => clamp((Math.log2(Math.max(0, value)) - low) / (steps * step), 0, 1)};
}

/**
 * Ticks at the middles of ranks, on an axis that ends with the last bin.
 * @type {(worldSize: number, span: number, most: number) => [number, string][]}
 */
function rankTicks(worldSize, span, most) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(worldSize / most)));
  return Array.from(
      {length: Math.ceil(worldSize / step)}, (_, i) => [(i * step + 0.5) / span, String(i * step)]);
}

/**
 * @param {Plot} plot
 * @param {[number, string][]} ticks each a place from 0 at the bottom to 1 at the top, and its label
 * @param {string} [title] an axis with a title gets no grid lines
 */
function addYAxis(plot, ticks, title) {
  for (const [place, label] of ticks) {
    const y = plot.top + (1 - place) * plot.height;
    if (!title)
      plot.svg.append(svg('line', {class: 'grid', x1: plot.left, x2: plot.left + plot.width, y1: y, y2: y}));
    plot.svg.append(svg('text', {x: plot.left - 8, y: y + 4, 'text-anchor': 'end'}, label));
  }
  if (!title) return;
  plot.svg.append(svg(
      'text', {transform: `translate(12 ${plot.top + plot.height / 2}) rotate(-90)`, 'text-anchor': 'middle'},
      title));
}

/** @type {(plot: Plot, ticks: [number, string][], title: string) => void} */
function addXAxis(plot, ticks, title) {
  const bottom = plot.top + plot.height;
  for (const [place, label] of ticks) {
    plot.svg.append(
        svg('text', {x: plot.left + place * plot.width, y: bottom + 17, 'text-anchor': 'middle'}, label));
  }
  plot.svg.append(
      svg('text', {x: plot.left + plot.width / 2, y: bottom + 35, 'text-anchor': 'middle'}, title));
}

/** @param {Plot} plot */
const areaOf = (plot) => ({x: plot.left, y: plot.top, width: plot.width, height: plot.height});

/** @type {(plot: Plot, from: number, until: number, title?: string) => void} */
function addTimeAxis(plot, from, until, title = 'seconds since MPI_Init') {
  const step = ticksUpTo(until - from, Math.max(5, plot.width / 90))[1] || 1;
  const first = Math.ceil(from / step);
  const times = Array.from({length: Math.floor(until / step) - first + 1}, (_, i) => (first + i) * step);
  addXAxis(
      plot, times.map((time) => [(time - from) / (until - from), String(Number(time.toPrecision(12)))]),
      title);
}

/**
 * Lightness moves evenly away from the background's, so the order shows without colour too. The style sheet's
 * `--ramp` has the same stops.
 * @param {number} level from 0 to 1
 */
function heatColour(level) {
  const stops = [[254, 240, 178], [252, 178, 92], [232, 96, 72], [160, 38, 108], [62, 18, 96]];
  if (darkScheme.matches && !isPrinting) stops.reverse()[0] = [84, 52, 140];
  const place = clamp(level, 0, 0.999999) * (stops.length - 1);
  const [from, to] = stops.slice(Math.floor(place));
  return `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (place % 1)))})`;
}

/**
 * Draws cells as one image, which stays quick where thousands of elements would not.
 * @param {Plot} plot
 * @param {number} columns
 * @param {number} rows
 * @param {(paint: (column: number, row: number, colour: string, span?: number) => void) => void} paintAll
 */
function heatMap(plot, columns, rows, paintAll) {
  const canvas = Object.assign(document.createElement('canvas'), {width: columns, height: rows});
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  paintAll((column, row, colour, span = 1) => {
    context.fillStyle = colour;
    context.fillRect(column, row, span, 1);
  });
  plot.svg.append(
      svg('rect', {...areaOf(plot), class: 'empty'}),
      svg('image', {...areaOf(plot), href: canvas.toDataURL(), preserveAspectRatio: 'none'}));
}

/** @type {(low: string, high: string) => HTMLElement} */
const heatScale = (low, high) => html('span', {}, low, html('i', {class: 'ramp'}), high);
