/* exported siteLabel, callTable, timerTable, eventTable, waitTable, linkTable, fileTable, hotTable,
 * contrastTable */
// The columns of each table.

/**
 * The rows that have time in the window, with that time, the costliest first.
 * @template {{seconds: number}} Row
 * @param {List<Row>} list
 * @param {(row: Row) => number[] | undefined} overTime
 * @returns {List<Row>}
 */
function restricted(list, overTime) {
  if (!chosenWindow) return list;
  const rows = list.rows.map((row) => ({...row, seconds: row.seconds * windowShare(overTime(row))}))
                   .filter((row) => row.seconds > 0)
                   .sort((a, b) => b.seconds - a.seconds);
  return {rows, total: rows.length + list.total - list.rows.length};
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
  const list = restricted(whole, (row) => row.overTime);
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
  const list = restricted(data.waits, (row) => data.sites?.rows[row.siteRow]?.overTime);
  const base = windowBase(data);
  /** @type {Column<WaitRow>[]} */
  const columns = [
    {title: 'Waiting in', key: (row) => row.site, show: (row) => html('code', {}, row.site)},
    shareColumn(shareTitle(), list, (row) => row.seconds / base, 'waiting', () => chosenWindow !== null),
    numberColumn('Total', (row) => row.seconds, totalTime),
    {title: 'Kind', key: (row) => row.kind.replace(/_/g, '\u00a0')},
    {title: 'Who waits', key: (row) => row.ranks},
    {
      title: 'Most for',
      key: (row) => row.lateRank,
      show: (row) => `${row.lateRank} (${percent(row.lateShare)})`
    },
  ];
  if (!data.waitsAreEstimates) columns.push({title: 'Which was', key: (row) => row.cause});
  return table('waits', list, columns);
}

/** @param {List<LinkRow>} list */
const linkTable = (list) => table('links', list, [
  {title: 'From rank', key: (row) => row.sender, isSearched: true},
  {title: 'To rank', key: (row) => row.receiver, isSearched: true},
  numberColumn('Messages', (row) => row.messages, count),
  numberColumn('Bytes', (row) => row.bytes, bytes),
]);

/** @type {(id: string, title: string, whole: List<HotRow>, samples: Samples) => HTMLElement} */
function hotTable(id, title, whole, samples) {
  const list = restricted(whole, (row) => row.overTime);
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
