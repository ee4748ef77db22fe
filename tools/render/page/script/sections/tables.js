/* exported siteLabel, callTable, timerTable, eventTable, waitTable, criticalTable, linkTable, fileTable,
 * hotTable, contrastTable */
// The columns of each table.

/**
 * The rows that were measured in the window, with their time there, the costliest first. The others' time is
 * known only in all, so they share the last row.
 * @template {DatedRow} Row
 * @param {List<Row>} list
 * @returns {List<Row>}
 */
function restricted(list) {
  if (!chosenWindow) return list;
  const columns = chosenWindow;
  const all = list.rows.map((row) => ({...row, seconds: row.seconds * windowShare(row.overTime)}))
                  .filter((row) => row.seconds > 0);
  /** @param {Row} row */
  const isListed = (row) => row.listed.slice(...columns).includes('1');
  const rows = all.filter(isListed).sort((a, b) => b.seconds - a.seconds);
  const rest = all.filter((row) => !isListed(row));
  if (rest.length > 0)
    rows.push({
      ...rest[0],
      name: '(all others)',
      caller: '',
      line: '',
      source: '',
      estimated: true,
      seconds: sum(rest.map((row) => row.seconds))
    });
  return {rows, total: rows.length};
}

const shareTitle = () => chosenWindow ? 'Of window' : 'Of run';

/** @param {CallRow} row */
const siteLabel = (row) => `${row.name} ${row.caller} ${row.line}`.trim();

/** @type {Column<TimeRow>[]} */
const TIME_COLUMNS = [
  numberColumn('Min', (row) => row.min, seconds),
  numberColumn('Mean', (row) => row.mean, seconds),
  numberColumn('Max', (row) => row.max, seconds),
  {title: 'On rank', key: (row) => row.rank},
  numberColumn('Calls', (row) => row.calls, count),
];

/** @type {(data: PageData, id: string, whole: List<CallRow>) => HTMLElement} */
function callTable(data, id, whole) {
  const list = restricted(whole);
  const base = windowBase(data);
  /** @type {(value: number) => string} */
  const volume = (value) => value === 0 ? '\u2013' : bytes(value);
  /** @type {Column<CallRow>[]} */
  const columns =
      [{title: 'Call', key: (row) => row.name, show: (row) => html('code', {class: 'call'}, row.name)}];
  if (whole === data.sites) {
    columns.push({
      title: 'Called from',
      key: (row) => `${row.caller} ${row.line}`,
      show: (row) =>
          html('code', {title: row.source}, `${row.caller} `, html('small', {class: 'place'}, row.line))
    });
  }
  columns.push(
      shareColumn(shareTitle(), list, (row) => row.seconds / base, 'transfer', (row) => row.estimated));
  // Intervals record only times, so a window has no counts or bytes.
  if (chosenWindow)
    return table(
        id, list, [...columns, numberColumn('Mean', (row) => row.seconds / data.measuredRanks, seconds)]);
  return table(id, list, [
    ...columns,
    ...TIME_COLUMNS,
    numberColumn('Sent', (row) => row.sent, volume),
    numberColumn('Received', (row) => row.received, volume),
  ]);
}

/** @param {PageData} data */
const timerTable = (data) => table('timers', data.timers, [
  nameColumn('Timer'),
  shareColumn('Of run', data.timers, (row) => row.seconds / (data.shareBase || 1), 'compute'),
  ...TIME_COLUMNS,
  numberColumn('Mean inclusive', (row) => row.inclusive, seconds),
]);

/** @param {List<EventRow>} list */
function eventTable(list) {
  /** @type {(title: string, of: (row: EventRow) => number | null) => Column<EventRow>} */
  const valueColumn = (title, of) => ({
    title,
    key: (row) => Number(of(row)),
    show: (row) => of(row) === null ? 'not finite' : String(Number(Number(of(row)).toPrecision(5)))
  });
  return table('events', list, [
    nameColumn('Event'),
    numberColumn('Values', (row) => row.count, count),
    valueColumn('Min', (row) => row.min),
    valueColumn('Mean', (row) => row.mean),
    valueColumn('Max', (row) => row.max),
  ]);
}

/** @param {PageData} data */
function waitTable(data) {
  const base = windowBase(data);
  // Intervals do not say who waited for whom.
  if (chosenWindow) {
    const dated = restricted(data.datedWaits);
    return table('waits', dated, [
      nameColumn('Waiting in'), shareColumn('Of window', dated, (row) => row.seconds / base, 'waiting'),
      numberColumn('Total', (row) => row.seconds, totalTime)
    ]);
  }
  const list = data.waits;
  /** @type {Column<WaitRow>[]} */
  const columns = [
    {title: 'Waiting in', key: (row) => row.site, show: (row) => html('code', {}, row.site)},
    shareColumn('Of run', list, (row) => row.seconds / base, 'waiting'),
    numberColumn('Total', (row) => row.seconds, totalTime),
    {title: 'Kind', key: (row) => row.kind.replace(/_/g, '\u00a0')},
    {title: 'Who waits', key: (row) => row.ranks, ranks: (row) => row.rankRanges},
    {
      title: 'Most for',
      key: (row) => row.lateRank,
      ranks: (row) => row.lateRank,
      show: (row) => `${row.lateRank} (${percent(row.lateShare)})`
    },
  ];
  if (!data.waitsAreEstimates) columns.push({title: 'Which was', key: (row) => row.cause});
  return table('waits', list, columns);
}

/** @param {List<CriticalRow>} list */
const criticalTable = (list) => table('critical', list, [
  nameColumn('What'),
  {title: 'Rank', key: (row) => row.rank, ranks: (row) => String(row.rank)},
  shareColumn('Of run', list, (row) => row.share, 'compute'),
  numberColumn('Time', (row) => row.seconds, seconds),
]);

/** @param {List<LinkRow>} list */
const linkTable = (list) => table('links', list, [
  {title: 'From rank', key: (row) => row.sender, ranks: (row) => String(row.sender)},
  {title: 'To rank', key: (row) => row.receiver, ranks: (row) => String(row.receiver)},
  numberColumn('Messages', (row) => row.messages, count),
  numberColumn('Bytes', (row) => row.bytes, bytes),
]);

/** @type {(id: string, title: string, whole: List<DatedRow>, samples: Samples) => HTMLElement} */
function hotTable(id, title, whole, samples) {
  const list = restricted(whole);
  const base = samples.seconds * windowShare(samples.overTime) || 1;
  return html('div', {id}, table(id, list, [
                nameColumn(title),
                shareColumn('Share', list, (row) => row.seconds / base, 'compute'),
                numberColumn('Mean', (row) => row.seconds / samples.ranks, seconds),
              ]));
}

/** @param {Samples} samples */
const contrastTable = (samples) => table('contrast', samples.contrast, [
  nameColumn('Function'),
  numberColumn(`Rank ${samples.slowestRank}`, (row) => row.slowest, seconds),
  numberColumn('Mean of the others', (row) => row.others, seconds),
  numberColumn('Excess', (row) => row.slowest - row.others, seconds),
]);

/** @param {List<FileRow>} list */
const fileTable = (list) => table('files', list, [
  nameColumn('File'),
  numberColumn('Total', (row) => row.seconds, totalTime),
  numberColumn('Read', (row) => row.read, bytes),
  numberColumn('Written', (row) => row.written, bytes),
]);
