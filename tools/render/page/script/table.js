/* exported PRINTED_ROWS, table, leftOffPaper, track, shareColumn, numberColumn, nameColumn */

/** The style sheet leaves later rows off paper. */
const PRINTED_ROWS = 25;

/**
 * Each table's sort order, by its id. It outlasts the redrawing for a new time window.
 * @type {Map<string, {title: string, ascends: boolean}>}
 */
const tableOrders = new Map();

/** @type {(shown: number, total: number, noun: string, filter: string) => string} */
const leftOffPaper =
    (shown, total, noun,
     filter) => [shown < total && `${count(total - shown)} of ${plural(total, noun)} are left out.`,
                 filter && `The filter is "${filter}".`]
                    .filter(Boolean)
                    .join(' ');

/**
 * A table that a click on a heading sorts. Its rows scroll under the headings and none is folded away, so the
 * browser's Find sees them.
 * @template Row
 * @param {string} id
 * @param {List<Row>} list
 * @param {Column<Row>[]} columns
 * @param {number} mostRows how many are drawn; sorting and the filter reach the others
 */
function table(id, list, columns, mostRows = 1000) {
  if (list.rows.length === 0)
    return html('p', {class: 'absent'}, chosenWindow ? 'Nothing in this window.' : 'None.');
  const state = tableOrders.get(id) || {title: '', ascends: false};
  tableOrders.set(id, state);
  const isText = columns.map((column) => typeof column.key(list.rows[0]) === 'string');
  const searched = columns.filter((column, i) => isText[i] && !column.ranks);
  const hasRanks = columns.some((column) => column.ranks);
  const body = html('tbody');
  const status = html('span', {class: 'on-screen'});
  const printed = html('p', {class: 'on-paper'});
  const scroller = html('div', {class: 'rows'});
  let [matching, filter] = [list.rows, ''];

  /** @type {(row: Row, column: Column<Row>, i: number) => HTMLElement} */
  const cell = (row, {key, show, title}, i) => html(
      'td', {class: isText[i] ? 'text' : 'number', 'data-title': title}, show ? show(row) : String(key(row)));
  const headings = columns.map(
      (column, i) =>
          html('th', {class: isText[i] ? 'text' : 'number'}, html('button', {type: 'button'}, column.title)));
  const collator = new Intl.Collator('en', {numeric: true});

  const draw = () => {
    const by = columns.findIndex((column) => column.title === state.title);
    const rows = matching.slice();
    headings.forEach((heading) => heading.removeAttribute('aria-sort'));
    if (by >= 0) {
      const {key} = columns[by];
      headings[by].setAttribute('aria-sort', state.ascends ? 'ascending' : 'descending');
      rows.sort(
          (a, b) => (state.ascends ? 1 : -1) *
              (isText[by] ? collator.compare(String(key(a)), String(key(b))) :
                            Number(key(a)) - Number(key(b))));
    }
    body.replaceChildren(...rows.slice(0, mostRows)
                             .map((row) => html('tr', {}, ...columns.map((each, i) => cell(row, each, i)))));
    const all = plural(list.total, 'row');
    const kept = list.rows.length < list.total ? `; the page has the top ${count(list.rows.length)}` : '';
    const shown = Math.min(rows.length, mostRows);
    status.textContent = (shown < list.total ? `${count(shown)} of ${all}` : all) + kept;
    printed.textContent = leftOffPaper(Math.min(shown, PRINTED_ROWS), list.total, 'row', filter);
    scroller.scrollTop = 0;
  };
  headings.forEach((heading, i) => heading.addEventListener('click', () => {
    state.ascends = state.title === columns[i].title ? !state.ascends : isText[i];
    state.title = columns[i].title;
    draw();
  }));

  const isLong = list.rows.length > 8 || viewState.has(id);
  const field = isLong && filterField(id, (matches, typed) => {
                  /** @param {Row} row */
                  const isShown = (row) => matches(
                      searched.map(({key}) => key(row)).join(' '),
                      hasRanks ? columns.map(({ranks}) => ranks?.(row) ?? '').join(' ') : undefined);
                  [matching, filter] = [typed ? list.rows.filter(isShown) : list.rows, typed];
                  draw();
                });
  if (!isLong) draw();
  scroller.append(html('table', {}, html('thead', {}, html('tr', {}, ...headings)), body));
  return html(
      'div', {class: columns.length > 4 ? 'table wide' : 'table'},
      isLong && html('div', {class: 'tools'}, field, status), scroller, printed);
}

/** @type {(style: string, share: number) => HTMLElement} */
const track = (style, share) =>
    html('span', {class: 'track'}, html('i', {class: style, style: `width:${100 * share}%`}));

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
  const most = largest(list.rows.map(shareOf)) || 1;
  return {
    title,
    key: shareOf,
    show: (row) => html(
        'span', {class: 'share'}, track(style, shareOf(row) / most),
        (isEstimate(row) ? '~' : '') + percent(shareOf(row), 1))
  };
}

/**
 * @type {<Row>(title: string, key: (row: Row) => number, format: (value: number) => string) => Column<Row>}
 */
const numberColumn = (title, key, format) => ({title, key, show: (row) => format(key(row))});

/** @type {(title: string) => Column<{name: string}>} */
const nameColumn = (title) => ({title, key: (row) => row.name, show: (row) => html('code', {}, row.name)});
