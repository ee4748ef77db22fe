/* exported table, filterTable, track, shareColumn, numberColumn, nameColumn */

/** The style sheet leaves later rows off paper. */
const PRINTED_ROWS = 25;

/**
 * Each table's filter and sort order, by its id. They outlast the redrawing for a new time window.
 * @type {Map<string, {filter: string, title: string, ascends: boolean}>}
 */
const tableStates = new Map();

/**
 * Shows the rows of a section's table that have `text`.
 * @type {(id: string, text: string) => void}
 */
function filterTable(id, text) {
  const input = /** @type {HTMLInputElement | null} */ (document.querySelector(`#${id} input`));
  if (input) {
    input.value = text;
    input.dispatchEvent(new Event('input'));
  }
  goTo(id);
}

/**
 * A field that calls back with a test of whether a text has all its words.
 * @type {(id: string, apply: (matches: (text: string) => boolean, isEmpty: boolean) => void) => HTMLElement}
 */
function filterField(id, apply) {
  const state = stateOfTable(id);
  const input = /** @type {HTMLInputElement} */ (html(
      'input', {type: 'search', placeholder: 'Filter', 'aria-label': `Filter ${id}`, value: state.filter}));
  const update = () => {
    state.filter = input.value;
    const words = input.value.toLowerCase().split(' ').filter(Boolean);
    apply((text) => words.every((word) => text.toLowerCase().includes(word)), words.length === 0);
  };
  input.addEventListener('input', update);
  update();
  return input;
}

/** @param {string} id */
function stateOfTable(id) {
  const state = tableStates.get(id) || {filter: '', title: '', ascends: false};
  tableStates.set(id, state);
  return state;
}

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
  if (list.rows.length === 0) return html('p', {class: 'absent'}, 'Nothing in this window.');
  const state = stateOfTable(id);
  const isText = columns.map((column) => typeof column.key(list.rows[0]) === 'string');
  const searched = columns.filter((column, i) => isText[i] || column.isSearched);
  const body = html('tbody');
  const status = html('span', {class: 'on-screen'});
  const printed = html('p', {class: 'on-paper'});
  let matching = list.rows;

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
    const onPaper = Math.min(shown, PRINTED_ROWS);
    printed.textContent = onPaper === list.total ? '' :
                                                   `${count(list.total - onPaper)} of ${all} are left out${
                                                       state.filter && `; the filter is "${state.filter}"`}.`;
  };
  headings.forEach((heading, i) => heading.addEventListener('click', () => {
    state.ascends = state.title === columns[i].title ? !state.ascends : isText[i];
    state.title = columns[i].title;
    draw();
  }));

  const isLong = list.rows.length > 8 || state.filter !== '';
  const field = isLong && filterField(id, (matches, isEmpty) => {
                  matching = isEmpty ?
                      list.rows :
                      list.rows.filter((row) => matches(searched.map(({key}) => key(row)).join(' ')));
                  draw();
                });
  if (!isLong) draw();
  return html(
      'div', {class: columns.length > 4 ? 'table wide' : 'table'},
      isLong && html('div', {class: 'tools'}, field, status),
      html('div', {class: 'rows'}, html('table', {}, html('thead', {}, html('tr', {}, ...headings)), body)),
      printed);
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
