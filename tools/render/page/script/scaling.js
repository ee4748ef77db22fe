/* exported drawScalingPage */
// The page of `taushim scaling`.

/** @type {[string, string][]} */
const SCALING_TERMS = [
  ['Speed-up', 'How many times as much work is done in a second as at the smallest size.'],
  ['Pays', 'Twice the ranks pay if they are 1.41 times as fast.'],
  [
    'Serial fraction',
    'The share of the work that would have to be serial to explain the speed-up. None is shown if no share would.'
  ],
  [
    'Computation',
    'The time outside MPI with perfect scaling, over the measured one. Repeated work and slow memory lower it.'
  ],
  ['Parallel', 'The mean rank\u2019s share of time outside MPI: load balance \u00d7 communication.'],
  ['Load balance', 'The mean time outside MPI, over the largest.'],
  ['Communication', 'The busiest rank\u2019s share of time outside MPI: serialisation \u00d7 transfer.'],
  ['Serialisation', 'What stays of that share after the waiting for other ranks.'],
  ['Transfer', 'What stays of it after moving data.'],
  [
    'Threads',
    'The share of the compute threads\u2019 time outside MPI that is work. Overall is parallel \u00d7 threads.'
  ],
];

/**
 * Draws some figures against the number of ranks, which has a logarithmic axis.
 * @type {(points: ScalingPoint[], chart: ScalingChart, room: number) => SVGElement}
 */
function drawScalingChart(points, {title, lines, format, isLogarithmic}, room) {
  const plot = newPlot(room, 260, title);
  // The axis leaves room for the error bars, unless they are longer than the figures themselves.
  const all = lines.flatMap(
      ({values, margins}) => values.flatMap(
          (value, i) =>
              [Math.max(value / 2, value - (margins?.[i] ?? 0)),
               Math.min(2 * value, value + (margins?.[i] ?? 0))]));
  const {ticks, placeOf} = isLogarithmic ? logarithmicScale(all) : linearScale(all);
  const sizes = points.map(({ranks}) => Math.log(ranks / points[0].ranks));
  const xs = sizes.map((size) => size / largest(sizes));
  /** @type {(i: number) => number} */
  const x = (i) => plot.left + plot.width * xs[i];
  /** @type {(value: number) => number} */
  const y = (value) => plot.top + plot.height * (1 - placeOf(value));
  addYAxis(plot, ticks.map((tick) => [placeOf(tick), format(tick)]));
  // Where sizes lie close together, some labels are left out so that none overlap.
  let labelledAt = -Infinity;
  addXAxis(
      plot, points.flatMap(({ranks}, i) => {
        if (x(i) - labelledAt < 8 * String(ranks).length + 4) return [];
        labelledAt = x(i);
        return [[xs[i], String(ranks)]];
      }),
      'ranks');
  const best = x(points.filter((point) => point.pays).length - 1);
  plot.svg.append(svg('line', {class: 'mark', x1: best, x2: best, y1: plot.top, y2: plot.top + plot.height}));
  for (const line of lines.slice().reverse()) {
    const bars = (line.margins || []).flatMap((margin, i) => {
      const [low, high] = [y(line.values[i] - margin), y(line.values[i] + margin)];
      return margin > 0 ? [svg('path', {class: 'bar', d: `M${x(i) - 5} ${low}h10h-5V${high}h-5h10`})] : [];
    });
    const dots =
        line.isIdeal ? [] : line.values.map((value, i) => svg('circle', {cx: x(i), cy: y(value), r: 2.5}));
    const polyline =
        svg('polyline', {points: line.values.map((value, i) => `${x(i)},${y(value)}`).join(' ')});
    plot.svg.append(svg('g', {class: styleOfLine(line, lines)}, polyline, ...bars, ...dots));
  }
  addCursor(
      plot, [...xs.map((place, i) => i === 0 ? 0 : (xs[i - 1] + place) / 2), 1], [0, 1],
      (i) => [plural(points[i].ranks, 'rank'), ...lines.map(({name,
                                                              values}) => `${name}: ${format(values[i])}`)]);
  return plot.svg;
}

/** @type {(line: ScalingLine, lines: ScalingLine[]) => string} */
const styleOfLine = (line, lines) => `series ${line.isIdeal ? 'ideal' : `line${lines.indexOf(line)}`}`;

/**
 * The cells are the text report's strings, so this table cannot be sorted.
 * @type {(rows: string[][], endsWithName?: boolean) => HTMLElement}
 */
function scalingTable([titles, ...rows], endsWithName = false) {
  /** @type {(tag: string, row: string[]) => HTMLElement} */
  const line = (tag, row) => html('tr', {}, ...row.map((text, i) => {
    const isName = endsWithName && i === row.length - 1;
    return html(
        tag, {class: isName ? 'text' : 'number', 'data-title': titles[i]},
        isName && tag === 'td' ? html('code', {}, text) : text);
  }));
  return html(
      'div', {class: 'wide unsorted'},
      html(
          'table', {}, html('thead', {}, line('th', titles)),
          html('tbody', {}, ...rows.map((row) => line('td', row)))));
}

/** @param {ScalingData} data */
function drawScalingPage(data) {
  const {points, isWeak} = data;
  /** @type {(...list: ScalingChart[]) => HTMLElement} */
  const charts = (...list) => html(
      'div', {class: 'pair'},
      ...list.map(
          (chart) => html(
              'figure', {}, html('h3', {}, chart.title),
              fitted((room) => drawScalingChart(points, chart, room)),
              html(
                  'figcaption', {},
                  ...chart.lines.map((line) => swatch(styleOfLine(line, chart.lines), line.name))))));
  /**
   * The line of one figure, unless some size lacks it.
   * @type {(key: keyof ScalingPoint, name?: string) => ScalingLine[]}
   */
  const figure = (key, name = key.replace('_', ' ')) => points.some((point) => point[key] === null) ?
      [] :
      [{name, values: points.map((point) => Number(point[key]))}];
  /** @type {(of: (point: ScalingPoint) => number) => ScalingLine} */
  const ideal = (of) => ({name: 'ideal', values: points.map(of), isIdeal: true});
  /** @type {(value: number) => string} */
  const plain = (value) => String(Number(value.toPrecision(5)));
  /** @type {(value: number) => string} */
  const share = (value) => `${Number((100 * value).toPrecision(3))}%`;

  const times = [
    {...figure('seconds', 'measured')[0], margins: points.map((point) => point.seconds_margin ?? 0)},
    ideal((point) => points[0].seconds / (isWeak ? 1 : point.ideal_speedup))
  ];
  const speedups = [...figure('speedup', 'measured'), ideal((point) => point.ideal_speedup)];
  const whole = [
    figure('scaling_efficiency', 'of the ideal speed-up'), figure('computation'), figure('parallel'),
    figure('threads')
  ].flat();
  const factors =
      [figure('load_balance'), figure('communication'), figure('serialisation'), figure('transfer')].flat();
  /** @type {(id: string, title: string, losses: ScalingLosses) => Child} */
  const lossSection = (id, title, losses) => {
    // The style sheet has five colours.
    const lines = losses.lines.slice(0, 5);
    const shares =
        lines.map(({name, values}) => ({name, values: values.map((time, i) => time / points[i].seconds)}));
    const more = losses.total - losses.lines.length;
    return losses.total > 0 &&
        section(
               id, `${title} that stop scaling`, '',
               charts(
                   {title: 'Mean time per rank', lines, format: seconds},
                   {title: 'Share of the run', lines: shares, format: share}),
               scalingTable(losses.table, true),
               more > 0 && html('p', {}, `and ${more} more (--top N shows them)`));
  };
  document.title = data.title;
  document.body.append(html(
      'main', {}, html('header', {}, html('h1', {}, data.title)), ...data.notes.map(note),
      html('section', {}, ...data.verdict.map((sentence) => html('p', {class: 'verdict'}, sentence))),
      section(
          'time', 'Time',
          'The dashed rule marks the last size that pays. Bars and +/- are 98% intervals of repeated runs.',
          charts(
              {title: 'Run time', lines: times, format: seconds, isLogarithmic: !isWeak},
              {title: 'Speed-up', lines: speedups, format: plain, isLogarithmic: true}),
          scalingTable(data.timeTable)),
      data.findingTable.length > 1 &&
          section(
              'findings', 'Findings', 'The first one, where most runs of a size agree on it.',
              pairList(data.findingTable.slice(1).map(
                  ([ranks, , text]) => [plural(Number(ranks), 'rank'), text]))),
      section(
          'efficiency', 'Efficiency', '',
          charts(
              {title: 'Scaling efficiency', lines: whole, format: share},
              {title: 'Factors of parallel efficiency', lines: factors, format: share}),
          scalingTable(data.factorTable)),
      lossSection('sites', 'Sites', data.sites), lossSection('functions', 'Functions', data.functions),
      section('terms', 'Terms', '', pairList(SCALING_TERMS)), html('footer', {}, `taushim ${data.version}`)));
}
