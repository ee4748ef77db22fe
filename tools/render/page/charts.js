/* exported newPlot, ticksUpTo, rankTicks, addYAxis, addXAxis, addTips, heatMap, heatScale, rankChart */

/** @type {(width: number, height: number, label: string) => Plot} */
function newPlot(width, height, label) {
  const [left, top, right, bottom] = [62, 10, 14, 40];
  return {
    svg: svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label}),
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
 * @param {string} [title] an axis with one has no grid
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

/** @type {(plot: Plot, linesAt: (x: number, y: number) => string[]) => void} */
const addTips = (plot, linesAt) =>
    plot.svg.append(withTip(svg('rect', {...areaOf(plot), fill: 'transparent'}), linesAt));

/**
 * Lightness moves evenly away from the background's, so the order shows without colour too.
 * @param {number} level from 0 to 1
 */
function heatColour(level) {
  const stops = [[254, 240, 178], [252, 178, 92], [232, 96, 72], [160, 38, 108], [62, 18, 96]];
  if (matchMedia('(prefers-color-scheme: dark)').matches) stops.reverse()[0] = [84, 52, 140];
  const place = Math.max(0, Math.min(0.999999, level)) * (stops.length - 1);
  const [from, to] = stops.slice(Math.floor(place));
  return `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (place % 1)))})`;
}

/**
 * Draws cells as one image, which stays quick where thousands of elements would not.
 * @param {Plot} plot
 * @param {number} columns
 * @param {number} rows
 * @param {(paint: (column: number, row: number, level: number, span?: number) => void) => void} paintAll
 */
function heatMap(plot, columns, rows, paintAll) {
  const canvas = Object.assign(document.createElement('canvas'), {width: columns, height: rows});
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  paintAll((column, row, level, span = 1) => {
    context.fillStyle = heatColour(level);
    context.fillRect(column, row, span, 1);
  });
  plot.svg.append(
      svg('rect', {...areaOf(plot), class: 'empty'}),
      svg('image', {...areaOf(plot), href: canvas.toDataURL(), preserveAspectRatio: 'none'}));
}

/** @type {(low: string, high: string) => HTMLElement} */
const heatScale = (low, high) => html(
    'span', {}, low, html('i', {
      class: 'ramp',
      style: `background:linear-gradient(90deg,${[0, 0.25, 0.5, 0.75, 1].map(heatColour)})`
    }),
    high);

/** @param {PageData} data */
function rankChart(data) {
  const {width, bars} = data.ranks;
  const plot = newPlot(1100, 230, 'Time by rank');
  const longest = data.seconds || 1;
  addYAxis(plot, ticksUpTo(longest, 5).map((time) => [time / longest, seconds(time).replace(/\.0+ /, ' ')]));
  const step = plot.width / bars.length;
  const thickness = step > 8 ? Math.min(0.8 * step, 160) : step;
  /** @type {(time: number) => number} */
  const y = (time) => plot.top + plot.height * (1 - time / longest);
  bars.forEach((bar, bin) => {
    if (!bar) return;
    const x = plot.left + (bin + 0.5) * step - thickness / 2;
    const edges = [0, bar.compute, bar.compute + bar.mpi - bar.waiting, bar.compute + bar.mpi].map(y);
    ['compute', 'mpi', 'waiting'].forEach((style, i) => plot.svg.append(svg('rect', {
      class: style,
      x,
      width: thickness,
      y: edges[i + 1],
      height: Math.max(0, edges[i] - edges[i + 1])
    })));
    // A mean would hide one slow rank among its neighbours.
    if (width > 1)
      plot.svg.append(
          svg('rect', {class: 'peak', x, width: thickness, y: y(bar.mostCompute) - 1, height: 2}));
  });
  addXAxis(
      plot, rankTicks(data.worldSize, bars.length * width, 16),
      width === 1 ? 'rank' : `rank, in means of ${width}`);
  const waiting = data.waitsAreEstimates ? 'waiting in MPI, estimated' : 'waiting in MPI';
  addTips(plot, (x) => {
    const bin = Math.floor(x * bars.length);
    const bar = bars[bin];
    const name = rankRange(bin, width, data.worldSize);
    if (!bar) return [name, 'no data'];
    return [
      name, `computing: ${seconds(bar.compute)}`, `${waiting}: ${seconds(bar.waiting)}`,
      `other time in MPI: ${seconds(bar.mpi - bar.waiting)}`,
      ...(width > 1 ? [`busiest: rank ${bar.busiest}, ${seconds(bar.mostCompute)}`] : [])
    ];
  });
  return html(
      'figure', {},
      html(
          'figcaption', {}, swatch('compute', 'computing'), swatch('waiting', waiting),
          swatch('mpi', 'other time in MPI'),
          width > 1 && swatch('peak', 'computing on the busiest rank of each bar')),
      plot.svg);
}
