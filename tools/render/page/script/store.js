/* exported drawStorePage */
// The page of `taushim runs`.

/** @type {(value: number) => string} */
const hours = (value) =>
    value >= 99.5 || value === 0 ? count(Math.round(value)) : String(Number(value.toPrecision(3)));

/** @type {(time: number | string, withTime?: boolean) => string} */
const utcDate = (time, withTime = false) => new Date(typeof time === 'number' ? 1000 * time : time)
                                                .toISOString()
                                                .slice(0, withTime ? 16 : 10)
                                                .replace('T', ' ');

/** @type {(plot: Plot, from: number, until: number) => void} */
function addDateAxis(plot, from, until) {
  const least = (until - from) / Math.max(2.5, plot.width / 110);
  const step =
      [60, 300, 900, 3600, 10800, 21600].find((each) => each >= least) ?? 86400 * Math.ceil(least / 86400);
  const first = step < 86400 ? step * Math.ceil(from / step) : 86400 * Math.ceil(from / 86400);
  const times = Array.from({length: Math.floor((until - first) / step) + 1}, (_, i) => first + i * step);
  addXAxis(
      plot,
      times.filter((time) => (until - time) / (until - from) * plot.width > 20)
          .map(
              (time) =>
                  [(time - from) / (until - from),
                   step < 86400 ? utcDate(time, true).slice(11) : utcDate(time)]),
      step < 86400 ? `UTC, from ${utcDate(from)}` : 'UTC');
}

/** @type {(periods: Periods, room: number) => SVGElement} */
function periodChart({first, seconds: length, totals}, room) {
  const plot = newPlot(room, 250, 'Core-hours over time');
  const {ticks, placeOf} = linearScale(totals.map((each) => each.core_hours));
  addYAxis(
      plot,
      ticks.map(
          (tick) => [placeOf(tick), ticks[1] >= 1e4 && tick > 0 ? `${count(tick / 1000)}k` : hours(tick)]));
  const step = plot.width / totals.length;
  const thickness = Math.min(0.85 * step, 120);
  /** @type {[keyof HourTotals, string][]} */
  const layers = [['core_hours', 'compute'], ['core_hours_lost', 'transfer'], ['gain_core_hours', 'waiting']];
  for (const [key, style] of layers) {
    const bars = totals.map(
        (each, i) => `M${plot.left + (i + 0.5) * step - thickness / 2} ${plot.top + plot.height}h${
            thickness}v${- plot.height * placeOf(each[key])}h${- thickness}z`);
    plot.svg.append(svg('path', {class: style, d: bars.join('')}));
  }
  addDateAxis(plot, first, first + totals.length * length);
  addCursor(
      plot, evenEdges(totals.length), [0, 1],
      (i) =>
          [`From ${utcDate(first + i * length, length < 86400)}: ${plural(totals[i].runs, 'run')}`,
           `used ${hours(totals[i].core_hours)}`, `lost ${hours(totals[i].core_hours_lost)}`,
           `to gain ${hours(totals[i].gain_core_hours)}`]);
  return plot.svg;
}

/** @type {(change: SpeedChange, room: number) => SVGElement} */
function changeChart({points, date, program, seconds_before: before, seconds_after: after}, room) {
  const plot = newPlot(room, 190, `Wall time of ${program}`);
  const {ticks, placeOf} = linearScale([1.3 * before, 1.3 * after]);
  const [from, until] = [points[0][0], points[points.length - 1][0] + 1];
  /** @type {(time: number) => number} */
  const place = (time) => clamp((time - from) / (until - from), 0, 1);
  /** @type {(value: number) => number} */
  const y = (value) => plot.top + plot.height * (1 - placeOf(value));
  addYAxis(plot, ticks.map((tick) => [placeOf(tick), seconds(tick).replace(/\.0+ /, ' ')]));
  addDateAxis(plot, from, until);
  const split = plot.left + plot.width * place(Date.parse(date) / 1000);
  plot.svg.append(
      svg('g', {class: 'series line0'},
          ...points.map(
              ([time, value]) =>
                  svg('circle', {cx: plot.left + plot.width * place(time), cy: y(value), r: 1.2}))),
      svg('path',
          {class: 'level', d: `M${plot.left} ${y(before)}H${split}V${y(after)}H${plot.left + plot.width}`}));
  addCursor(
      plot, [...points.map(([time], i) => i === 0 ? 0 : place((points[i - 1][0] + time) / 2)), 1], [0, 1],
      (i) => [utcDate(points[i][0], true), seconds(points[i][1])]);
  return plot.svg;
}

/**
 * The rows that lead to runs, by the names that the address has for them.
 * @type {Map<string, {title: string, listed: number[]}>}
 */
const runChoices = new Map();
let drawRuns = () => {};

/** @type {(key: string, label: string, title: string, listed: number[]) => HTMLElement} */
function runsLink(key, label, title, listed) {
  runChoices.set(key, {title, listed});
  return action(label, () => follow('runs', () => {
                         remember('of', key);
                         remember('runs', '');
                         drawRuns();
                       }));
}

/** @type {(kind: string | null, runs: string, text: string | null, cure: string | null) => Child} */
const causeCell = (kind, runs, text, cure) => kind &&
    html('div', {class: 'cause'}, html('code', {}, kind), html('small', {}, runs),
         html(
             'details', {}, html('summary', {}, cure || 'No cure is known.'),
             html('p', {}, `For example: ${text}`)));

/** @type {(field: string, title: string, list: List<GroupRow>) => HTMLElement} */
function groupTable(field, title, list) {
  const links = new Map(list.rows.map((row) => {
    const name = row.name || '(none)';
    return [
      row,
      runsLink(
          `${field}:${row.name}`, name,
          `The ${count(row.listed.length)} that lost the most, of ${plural(row.runs, 'run')} of the ${
              field} ${name}.`,
          row.listed)
    ];
  }));
  const most = largest(list.rows.map((row) => row.core_hours)) || 1;
  return table(field, list, [
    {title, key: (row) => row.name, show: (row) => html('code', {}, links.get(row) ?? null)},
    numberColumn('Runs', (row) => row.runs, count),
    {
      title: 'Used',
      key: (row) => row.core_hours,
      show: (row) => html(
          'span', {class: 'share'},
          html(
              'span', {class: 'track'},
              ...[['waiting', row.gain_core_hours], ['transfer', row.core_hours_lost - row.gain_core_hours],
                  ['compute', row.core_hours - row.core_hours_lost]]
                  .map(([style,
                         part]) => html('i', {class: style, style: `width:${100 * Number(part) / most}%`}))),
          hours(row.core_hours))
    },
    numberColumn('Lost', (row) => row.core_hours_lost, hours),
    numberColumn('To gain', (row) => row.gain_core_hours, hours),
    {
      title: field === 'finding' ? 'Cure' : 'Commonest cause, and its cure',
      key: (row) => `${row.finding ?? ''} ${row.costliest_finding ?? ''}`,
      show: (row) => html(
          'div', {},
          causeCell(row.finding, ` in ${plural(row.finding_runs, 'run')}`, row.finding_text, row.cure),
          row.costliest_finding !== row.finding &&
              causeCell(
                  row.costliest_finding, ` costs more, in ${plural(row.costliest_finding_runs, 'run')}`,
                  row.costliest_finding_text, row.costliest_cure))
    },
  ]);
}

/** @param {List<SlowHost>} list */
function slowHostTable(list) {
  const links = new Map(list.rows.map(
      (row) =>
          [row,
           runsLink(
               `host:${row.host}`, row.host, `The last runs in which ${row.host} was slow.`, row.listed)]));
  return table('hosts', list, [
    {title: 'Host', key: (row) => row.host, show: (row) => html('code', {}, links.get(row) ?? null)},
    numberColumn('Takes', (row) => row.pace, (pace) => `${pace.toFixed(2)}\u00d7`),
    {
      title: 'Slow in',
      key: (row) => row.slow_runs,
      show: (row) => `${count(row.slow_runs)} of ${plural(row.runs, 'run')}`
    },
    numberColumn('Users', (row) => row.users, count),
    {
      title: 'When',
      key: (row) => [row.first, row.last].map((date) => date ? utcDate(date) : '?').join(' to ')
    },
    numberColumn('Runs since', (row) => row.runs_since, count),
  ]);
}

/** @param {SpeedChange} change */
const changeFigure = (change) => html(
    'figure', {class: 'change'},
    html(
        'h3', {},
        `${change.program} of ${change.user} on ${plural(change.ranks, 'rank')}, ${utcDate(change.date)}`),
    html('p', {}, change.text), fitted((room) => changeChart(change, room)),
    change.differences.length > 0 ?
        pairList(change.differences.map(
            ({what, before, after}) => [what, `${before ?? 'none'} \u2192 ${after ?? 'none'}`])) :
        html('p', {class: 'absent'}, 'The build, libraries, variables and hosts are the same.'),
    html(
        'p', {class: 'links'},
        runsLink(
            `change:${change.run}`, 'Its runs', `The runs of ${change.program} around that change.`,
            change.listed)));

/** @param {StoreData} data */
function runSection(data) {
  const [hint, box] = [html('span'), html('div')];
  drawRuns = () => {
    const choice = runChoices.get(viewState.get('of') ?? '');
    const rows = (choice?.listed ?? data.worst).map((index) => data.runs[index]);
    hint.replaceChildren(
        choice?.title ?? `The ${count(rows.length)} that lost the most.`, ' ',
        choice ? action('All runs', () => follow('runs', () => {
                                      remember('of', '');
                                      drawRuns();
                                    })) : '');
    box.replaceChildren(table('runs', {rows, total: rows.length}, [
      {
        title: 'Run, for taushim report',
        key: (row) => row.run,
        show: (row) =>
            html('span', {}, html('code', {}, row.run), row.pruned && html('small', {}, ' (pruned)'))
      },
      {title: 'Began', key: (row) => row.date ? utcDate(row.date, true) : ''},
      {title: 'User', key: (row) => row.user ?? ''},
      {title: 'Program', key: (row) => row.program ?? ''},
      numberColumn('Ranks', (row) => row.ranks ?? 0, count),
      numberColumn('Used', (row) => row.core_hours ?? 0, hours),
      numberColumn('Lost', (row) => row.core_hours_lost ?? 0, hours),
      numberColumn('To gain', (row) => row.gain_core_hours ?? 0, hours),
      {
        title: 'Cause',
        key: (row) => row.cause || row.ended,
        show: (row) =>
            row.text ? html('details', {}, html('summary', {}, row.cause || row.ended), row.text) : '\u2013'
      },
    ]));
  };
  onRestore(drawRuns);
  drawRuns();
  return section('runs', 'Runs', hint, box);
}

/** @param {StoreData} data */
function drawStorePage(data) {
  const {totals, periods, groups, hosts, changes} = data;
  /** @type {(part: number) => string} */
  const ofUsed = (part) => `${percent(part / (totals.core_hours || 1))} of those used`;
  const lengths =
      new Map([[60, 'minute'], [600, '10 minutes'], [3600, 'hour'], [86400, 'day'], [604800, 'week']]);
  /** @type {(field: keyof typeof groups, title: string, hint: string) => Child} */
  const groupSection = (field, title, hint) => groups[field].rows.some((row) => row.name) &&
      section(field, `${title}s`, hint, groupTable(field, title, groups[field]));
  const sections = [
    periods &&
        section(
            'time', 'Over time',
            `Core-hours of the runs that began in each ${
                lengths.get(periods.seconds) ?? `${periods.seconds / 604800} weeks`}.`,
            html(
                'figure', {},
                html(
                    'figcaption', {}, swatch('compute', 'did work'),
                    swatch('transfer', 'lost, with no known cure'),
                    swatch('waiting', 'lost, and to be gained')),
                fitted((room) => periodChart(periods, room)))),
    groupSection(
        'user', 'User', 'In core-hours. Whom to help first is at the top. A name leads to its runs.'),
    groupSection('account', 'Account', ''),
    groupSection('program', 'Program', ''),
    groupSection(
        'finding', 'Cause',
        'Each run counts once: under its failure, or the finding whose cure gains the most.'),
    section(
        'hosts', 'Slow hosts',
        'They take longer for their ranks\u2019 work than the other hosts of the same jobs.',
        hosts.total > 0 ? slowHostTable(hosts) : html('p', {class: 'absent'}, data.noHosts)),
    section(
        'changes', 'Changes of speed',
        `In runs with the same user, ranks and arguments.${
            changes.total > changes.rows.length ?
                ` The costliest ${changes.rows.length} of ${changes.total}.` :
                ''}`,
        changes.total > 0 ? html('div', {class: 'pair'}, ...changes.rows.map(changeFigure)) :
                            html('p', {class: 'absent'}, data.noChanges)),
  ].flatMap((each) => each instanceof HTMLElement ? [each] : []);
  sections.push(runSection(data));
  document.title = `${plural(totals.runs, 'run')} \u2013 taushim`;
  document.body.append(
      navigation(sections),
      html(
          'main', {},
          html('header', {}, html('h1', {}, plural(totals.runs, 'run')), html('p', {}, data.choice)),
          data.damaged > 0 && note(`${plural(data.damaged, 'run')} cannot be read, and count for nothing`),
          html(
              'div', {class: 'tiles'},
              tile('Used', hours(totals.core_hours), 'core-hours that the jobs held'),
              tile('Lost', hours(totals.core_hours_lost), ofUsed(totals.core_hours_lost)),
              tile(
                  'To gain', hours(totals.gain_core_hours),
                  `at most, by the advice: ${ofUsed(totals.gain_core_hours)}`)),
          ...sections, html('footer', {}, `taushim ${data.version}`)));
}
