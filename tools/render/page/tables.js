/* exported callTable, timerTable, eventTable, waitTable, linkTable, hotTable, contrastTable */



/**
 * A table that a click on a heading sorts. It starts with its first few rows, in the list's order.
 * @template Row
 * @param {List<Row>} list is not empty
 * @param {Column<Row>[]} columns
 */
function sortableTable(list, columns, foldedRows = 10) {
  const rows = list.rows.slice();
  const isText = columns.map((column) => typeof column.key(rows[0]) === 'string');
  const body = html('tbody');
  const more = html('button', {type: 'button', class: 'more'});
  let isFolded = true;

  /** @type {(row: Row, column: Column<Row>, i: number) => HTMLElement} */
  const cell = (row, {key, show}, i) =>
      html('td', {class: isText[i] ? 'text' : 'number'}, show ? show(row) : String(key(row)));
  const draw = () => {
    const shown = isFolded ? rows.slice(0, foldedRows) : rows;
    body.replaceChildren(
        ...shown.map((row) => html('tr', {}, ...columns.map((each, i) => cell(row, each, i)))));
    const rest = rows.length < list.total ? `the top ${count(rows.length)} of ${count(list.total)}` :
                                            `all ${count(rows.length)}`;
    more.textContent = isFolded ? `Show ${rest}` : 'Show fewer';
  };
  more.addEventListener('click', () => {
    isFolded = !isFolded;
    draw();
  });

  const headings = columns.map(
      (column, i) =>
          html('th', {class: isText[i] ? 'text' : 'number'}, html('button', {type: 'button'}, column.title)));
  headings.forEach((heading, i) => heading.addEventListener('click', () => {
    const before = heading.getAttribute('aria-sort');
    const ascends = before === null ? isText[i] : before === 'descending';
    headings.forEach((other) => other.removeAttribute('aria-sort'));
    heading.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
    const {key} = columns[i];
    const direction = ascends ? 1 : -1;
    rows.sort(
        (a, b) => direction *
            (isText[i] ? String(key(a)).localeCompare(String(key(b)), 'en', {numeric: true}) :
                         Number(key(a)) - Number(key(b))));
    draw();
  }));
  draw();
  return html(
      'div', {class: 'table'}, html('table', {}, html('thead', {}, html('tr', {}, ...headings)), body),
      rows.length > foldedRows && more);
}

/**
 * A share with a bar, whose full length is the list's largest.
 * @template Row
 * @param {string} title
 * @param {List<Row>} list
 * @param {(row: Row) => number} shareOf
 * @param {string} style
 * @param {(row: Row) => boolean} [isEstimate]
 * @returns {Column<Row>}
 */
function shareColumn(title, list, shareOf, style, isEstimate = () => false) {
  const largest = Math.max(...list.rows.map(shareOf)) || 1;
  return {
    title,
    key: shareOf,
    show: (row) => html(
        'span', {class: 'share'},
        html(
            'span', {class: 'track'},
            html('i', {class: style, style: `width:${100 * shareOf(row) / largest}%`})),
        html('span', {}, (isEstimate(row) ? '~' : '') + percent(shareOf(row), 1)))
  };
}

/**
 * @type {<Row>(title: string, key: (row: Row) => number, format: (value: number) => string) => Column<Row>}
 */
const numberColumn = (title, key, format) => ({title, key, show: (row) => format(key(row))});

/** @type {(title: string) => Column<{name: string}>} */
const nameColumn = (title) => ({title, key: (row) => row.name, show: (row) => html('code', {}, row.name)});

/** @type {(data: PageData) => (row: {seconds: number}) => number} */
const shareOfRun = (data) => (row) => row.seconds / (data.shareBase || 1);

/** @type {Column<TimeRow>[]} */
const TIME_COLUMNS = [
  numberColumn('Min', (row) => row.min, seconds),
  numberColumn('Mean', (row) => row.mean, seconds),
  numberColumn('Max', (row) => row.max, seconds),
  {title: 'On rank', key: (row) => row.rank},
  numberColumn('Calls', (row) => row.calls, count),
];

/** @type {(data: PageData, list: List<CallRow>) => HTMLElement} */
function callTable(data, list) {
  /** @type {(value: number) => string} */
  const volume = (value) => value === 0 ? '\u2013' : bytes(value);
  /** @type {Column<CallRow>} */
  const place = {
    title: 'Called from',
    key: (row) => `${row.caller} ${row.line}`,
    show: (row) => html('code', {title: row.source}, `${row.caller} `, html('small', {}, row.line))
  };
  return sortableTable(list, [
    {title: 'Call', key: (row) => row.name, show: (row) => html('code', {class: 'call'}, row.name)},
    ...(list === data.sites ? [place] : []),
    shareColumn('Of run', list, shareOfRun(data), 'mpi', (row) => row.estimated),
    ...TIME_COLUMNS,
    numberColumn('Sent', (row) => row.sent, volume),
    numberColumn('Received', (row) => row.received, volume),
  ]);
}

/** @param {PageData} data */
const timerTable = (data) => sortableTable(data.timers, [
  nameColumn('Timer'),
  shareColumn('Of run', data.timers, shareOfRun(data), 'compute'),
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
  return sortableTable(list, [
    nameColumn('Event'),
    numberColumn('Values', (row) => row.count, count),
    valueColumn('Min', (row) => row.min),
    valueColumn('Mean', (row) => row.mean),
    valueColumn('Max', (row) => row.max),
  ]);
}

/** @param {PageData} data */
function waitTable(data) {
  /** @type {Column<WaitRow>[]} */
  const columns = [
    {title: 'Waiting in', key: (row) => row.site, show: (row) => html('code', {}, row.site)},
    shareColumn('Of run', data.waits, shareOfRun(data), 'waiting'),
    numberColumn('Mean', (row) => row.seconds / data.worldSize, seconds),
    {title: 'Kind', key: (row) => row.kind.replace(/_/g, '\u00a0')},
    {title: 'Who waits', key: (row) => row.ranks},
    {
      title: 'Most for',
      key: (row) => row.lateRank,
      show: (row) => `rank ${row.lateRank} (${percent(row.lateShare)})`
    },
  ];
  if (!data.waitsAreEstimates) columns.push({title: 'Which was', key: (row) => row.cause});
  return sortableTable(data.waits, columns);
}

/** @param {List<LinkRow>} list */
const linkTable = (list) => sortableTable(
    list,
    [
      {title: 'From rank', key: (row) => row.sender},
      {title: 'To rank', key: (row) => row.receiver},
      numberColumn('Messages', (row) => row.messages, count),
      numberColumn('Bytes', (row) => row.bytes, bytes),
    ],
    5);

/** @type {(title: string, list: List<HotRow>) => HTMLElement} */
const hotTable = (title, list) => sortableTable(list, [
  nameColumn(title),
  shareColumn('Share', list, (row) => row.share, 'compute'),
  numberColumn('Mean', (row) => row.mean, seconds),
]);

/** @param {Samples} samples */
const contrastTable = (samples) => sortableTable(samples.contrast, [
  nameColumn('Function'),
  numberColumn(`Rank ${samples.slowestRank}`, (row) => row.slowest, seconds),
  numberColumn('Mean of the others', (row) => row.others, seconds),
  numberColumn('Excess', (row) => row.slowest - row.others, seconds),
]);
