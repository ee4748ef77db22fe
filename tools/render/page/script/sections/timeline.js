/* exported timelineSection */

/** A row lower than this many pixels is too thin for stacked bars, so it blends their colours. */
const LEAST_STACK_HEIGHT = 9;

/** @type {(row: TimelineRow) => string} */
const nameOfRow = ({first, last}) => first === last ? `rank ${first}` : `ranks ${first}\u2013${last}`;

/**
 * One path for each part, stacked from the bottom. What no part fills was not measured.
 * @type {(row: TimelineRow, edges: number[], x: (time: number) => number, top: number, height: number) =>
 *     SVGElement[]}
 */
function stackedRow(row, edges, x, top, height) {
  const paths = PARTS.map(() => '');
  row.cells.forEach((parts, column) => {
    const length = Math.max(sum(parts), edges[column + 1] - edges[column]);
    let y = top + height;
    parts.forEach((time, part) => {
      const next = y - height * time / length;
      if (time > 0)
        paths[part] += `M${x(edges[column])} ${y}H${x(edges[column + 1])}V${next}H${x(edges[column])}z`;
      y = next;
    });
  });
  return paths.map((d, part) => svg('path', {class: PARTS[part].key, d}));
}

/** @type {(plot: Plot, rows: TimelineRow[], edges: number[]) => void} */
function mixedRows(plot, rows, edges) {
  const style = getComputedStyle(document.body);
  const colours = PARTS.map(({key}) => parseInt(style.getPropertyValue(`--${key}`).trim().slice(1), 16));
  const pixels = Math.round(plot.width);
  const xs =
      edges.map((time) => Math.round(pixels * (time - edges[0]) / (edges[edges.length - 1] - edges[0])));
  heatMap(
      plot, pixels, rows.length, (paint) => rows.forEach(({cells}, row) => cells.forEach((parts, column) => {
        if (sum(parts) === 0) return;
        const mix = [16, 8, 0].map(
            (shift) => sum(parts.map((time, i) => time * (colours[i] >> shift & 255))) / sum(parts));
        paint(
            xs[column], row, `rgba(${mix},${sum(parts) / (edges[column + 1] - edges[column])})`,
            xs[column + 1] - xs[column]);
      })));
}

/**
 * @type {(data: PageData, timeline: Timeline, room: number) => {picture: SVGElement, shade: (columns:
 *     Columns | null) => void}}
 */
function drawTimeline(data, timeline, room) {
  const {edges, rows, singled, timers, marks} = timeline;
  const rowHeight = Math.min(44, (rows.length > 32 ? 256 : 320) / rows.length);
  const isStacked = rowHeight >= LEAST_STACK_HEIGHT;
  /** @type {Lane[]} */
  const lanes = [];
  let bottom = 0;
  /** @type {(lane: Omit<Lane, 'top'>, gap: number) => void} */
  const add = (lane, gap) => {
    lanes.push({...lane, top: bottom});
    bottom += lane.height + gap;
  };
  const depths = timers.length === 0 ? 0 : largest(timers.map((span) => span.depth)) + 1;
  for (let depth = 0; depth < depths; ++depth)
    add({label: depth === 0 ? 'timers' : '', height: 17, depth}, depth === depths - 1 ? 8 : 1);
  if (rows.length > 1) add({label: 'all', height: 56, row: timeline.all}, 8);
  singled.forEach(
      (row, i) => add({label: String(row.first), height: 22, row}, i === singled.length - 1 ? 8 : 2));
  const firstOfRows = lanes.length;
  const labelled = 2 ** Math.max(0, Math.ceil(Math.log2(24 / rowHeight)));
  rows.forEach(
      (row, i) => add(
          {label: i % labelled === 0 ? String(row.first) : '', height: rowHeight, row}, isStacked ? 1 : 0));

  const plot = newPlot(room, bottom + 50, 'Timeline of ranks');
  const [from, until] = [edges[0], edges[edges.length - 1]];
  /** @type {(time: number) => number} */
  const x = (time) => plot.left + plot.width * (clamp(time, from, until) - from) / (until - from);
  lanes.forEach(({row, top, height}, i) => {
    if (!row || (!isStacked && i >= firstOfRows)) return;
    plot.svg.append(
        svg('rect', {...areaOf(plot), class: 'empty', y: plot.top + top, height}),
        ...stackedRow(row, edges, x, plot.top + top, height));
  });
  if (!isStacked)
    mixedRows(
        {...plot, top: plot.top + lanes[firstOfRows].top, height: rows.length * rowHeight}, rows, edges);
  for (const {name, depth, start, end} of timers)
    plot.svg.append(labelledBox('timer', name, x(start), plot.top + lanes[depth].top, x(end) - x(start), 17));
  for (const time of marks)
    plot.svg.append(
        svg('line', {class: 'mark', x1: x(time), x2: x(time), y1: plot.top - 6, y2: plot.top + bottom}));
  addYAxis(
      plot, lanes.flatMap(({label, top, height}) => label ? [[1 - (top + height / 2) / bottom, label]] : []),
      ' ');
  addTimeAxis(plot, from, until);

  const shades = svg('path', {class: 'shade'});
  plot.svg.append(shades);
  /** @param {Columns | null} columns */
  const shade = (columns) => {
    const outside = columns ? [[from, edges[columns[0]]], [edges[columns[1]], until]] : [];
    shades.setAttribute(
        'd', outside.map(([a, b]) => `M${x(a)} ${plot.top}H${x(b)}v${bottom}H${x(a)}z`).join(''));
  };
  shade(chosenWindow);

  /** @type {(column: number, lane: number) => string[]} */
  const linesAt = (column, lane) => {
    const {row, depth} = lanes[lane];
    const [start, end] = [edges[column], edges[column + 1]];
    const span = `${seconds(start)} to ${seconds(end)}`;
    const control = marks.filter((time) => time >= start && time < end)
                        .slice(0, 3)
                        .map((time) => `MPI_Pcontrol at ${seconds(time)}`);
    if (!row) {
      const open = timers.filter((each) => each.depth === depth && each.end > start && each.start < end);
      return [
        `Timers of rank ${timeline.timerRank}, ${span}`, ...new Set(open.map((each) => each.name)), ...control
      ];
    }
    const rest = end - start - sum(row.cells[column]);
    return [
      `${nameOfRow(row)}${row === timeline.all ? '' : hostsOfRanks(data, row.first, row.last)}`,
      row.first === row.last ? span : `${span}, mean of a rank`, ...partLines(row.cells[column]),
      ...(rest > 0.05 * (end - start) ? [`paused or ended: ${seconds(rest)}`] : []), ...control
    ];
  };
  addCursor(
      plot, edges.map((time) => (time - from) / (until - from)), [...lanes.map(({top}) => top / bottom), 1],
      linesAt, {
        choose: (column, lane) => {
          const {row} = lanes[lane];
          if (row) openRanks(data, ({rank}) => rank >= row.first && rank <= row.last);
        },
        select: (columns) => goToWindow(columns[1] - columns[0] === edges.length - 1 ? null : columns),
        preview: (columns) => shade(columns || chosenWindow)
      });
  return {picture: plot.svg, shade};
}

/** @type {(data: PageData, timeline: Timeline) => HTMLElement} */
function timelineSection(data, timeline) {
  /** @type {((columns: Columns | null) => void) | undefined} */
  let shade;
  onWindow(() => shade?.(chosenWindow));
  const picture = fitted((room) => {
    const drawn = drawTimeline(data, timeline, room);
    shade = drawn.shade;
    return drawn.picture;
  });
  const {first, last} = timeline.rows[0];
  const hasGaps = timeline.measured.some(
      (time, i) => time < 0.95 * data.measuredRanks * (timeline.edges[i + 1] - timeline.edges[i]));
  const inside = followingWindow(() => {
    const parts = PARTS.map((_, part) => inWindow(timeline.all.cells.map((cell) => cell[part])));
    return [
      chosenWindow &&
      html(
          'p', {id: 'window-budget'}, html('b', {}, 'The mean rank in this window: '),
          partLines(parts).join(' \u00b7 '))
    ];
  });
  return section(
      'timeline', 'Timeline',
      html(
          'span', {class: 'on-screen'},
          'Drag, or use Shift and the arrow keys, to choose a window. Click a rank for its figures.'),
      html(
          'figure', {},
          html(
              'figcaption', {}, ...partSwatches(data), hasGaps && swatch('empty', 'paused or ended'),
              timeline.marks.length > 0 && swatch('peak', 'MPI_Pcontrol'),
              last > first && html('span', {}, `The lower rows are means of ${last - first + 1} ranks.`)),
          picture),
      inside);
}
