/* exported viewCharts */

/** @type {(view: View, end: number) => number[]} */
const edgesOf = (view, end) => [0, ...view.intervals.map((interval) => interval.end / end)];

/** @type {(view: View, interval: ViewInterval) => number} */
function startOf(view, interval) {
  const before = view.intervals[view.intervals.indexOf(interval) - 1];
  return before ? before.end : 0;
}

/** @type {(view: View, interval: ViewInterval) => string} */
const spanOf = (view, interval) => `${seconds(startOf(view, interval))} to ${seconds(interval.end)}`;

/** @type {(view: View, end: number, top: number, room: number) => SVGElement} */
function spreadChart(view, end, top, room) {
  const plot = newPlot(room, 230, `${view.name} over time`);
  addYAxis(plot, ticksUpTo(top, 5).map((share) => [share / top, `${Number((100 * share).toPrecision(3))}%`]));
  /** @param {(interval: ViewInterval) => number} of */
  const steps = (of) => view.intervals.flatMap(
      (interval) => [startOf(view, interval), interval.end].map(
          (time) => `${plot.left + plot.width * time / end},${
              plot.top + plot.height * (1 - Math.min(1, of(interval) / top))}`));
  plot.svg.append(
      svg('polygon', {
        class: 'band',
        points: [...steps((each) => each.max), ...steps((each) => each.min).reverse()].join(' ')
      }),
      svg('polyline', {class: 'mean', points: steps((each) => each.mean).join(' ')}));
  addTimeAxis(plot, 0, end);
  addCursor(plot, edgesOf(view, end), [0, 1], (column) => {
    const interval = view.intervals[column];
    return [
      spanOf(view, interval), `max ${percent(interval.max, 1)}`, `mean ${percent(interval.mean, 1)}`,
      `min ${percent(interval.min, 1)}`
    ];
  });
  return plot.svg;
}

/** @type {(view: View, end: number, top: number, worldSize: number, room: number) => SVGElement} */
function rankTimeChart(view, end, top, worldSize, room) {
  const plot = newPlot(room, 230, `${view.name} by rank over time`);
  const rows = view.intervals[0].bins.length;
  const columns = 1000;
  heatMap(plot, columns, rows, (paint) => view.intervals.forEach((interval) => {
    const [from, to] =
        [startOf(view, interval), interval.end].map((time) => Math.round(columns * time / end));
    interval.bins.forEach(
        (share, row) => share === null || paint(from, row, heatColour(share / top), to - from));
  }));
  addYAxis(
      plot, rankTicks(worldSize, rows * view.width, 4).map(([place, label]) => [1 - place, label]), 'rank');
  addTimeAxis(plot, 0, end);
  addCursor(plot, edgesOf(view, end), evenEdges(rows), (column, row) => {
    const interval = view.intervals[column];
    const share = interval.bins[row];
    return [
      rankRange(row, view.width, worldSize), spanOf(view, interval),
      share === null ? 'no data' : percent(share, 1)
    ];
  });
  return plot.svg;
}

/** @type {(view: View, worldSize: number) => HTMLElement} */
function viewCharts(view, worldSize) {
  const end = view.intervals[view.intervals.length - 1].end;
  // A very short last round can show any share, so it does not set the scale.
  const longEnough = view.intervals.filter((interval) => interval.end - startOf(view, interval) > end / 1000);
  const top = Math.max(0.001, ...longEnough.map((interval) => interval.max));
  const spread = html(
      'figure', {}, html('figcaption', {}, swatch('mean', 'mean over ranks'), swatch('band', 'min to max')),
      fitted((room) => spreadChart(view, end, top, room)));
  const byRank = html(
      'figure', {}, html('figcaption', {}, heatScale('0%', percent(top, top < 0.1 ? 1 : 0))),
      fitted((room) => rankTimeChart(view, end, top, worldSize, room)));
  return html(
      'div', {class: 'view'}, html('h3', {}, 'Share of time in ', html('code', {}, view.name)),
      html('div', {class: 'pair'}, spread, byRank));
}
