/* exported evenEdges, addCursor */

/** @type {(cells: number) => number[]} */
const evenEdges = (cells) => Array.from({length: cells + 1}, (_, i) => i / cells);

/** @type {(edges: number[], place: number) => number} */
function cellAt(edges, place) {
  const next = edges.findIndex((edge) => edge > place);
  return next < 0 ? edges.length - 2 : Math.max(0, next - 1);
}

/** @type {Record<string, [number, number]>} */
const CURSOR_MOVES = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  PageUp: [0, -10],
  PageDown: [0, 10],
  Home: [-Infinity, 0],
  End: [Infinity, 0]
};

/**
 * Lets a chart's cells be read by pointer, by touch and by the arrow keys.
 * @param {Plot} plot
 * @param {number[]} xs the edges of the columns, from 0 to 1
 * @param {number[]} ys those of the rows, from the top
 * @param {(column: number, row: number) => string[]} linesAt
 * @param {CursorActions} actions
 */
function addCursor(plot, xs, ys, linesAt, {choose, select, preview} = {}) {
  const mark = svg('rect', {class: 'cursor'});
  const area = svg('rect', {
    ...areaOf(plot),
    class: `area${
        select     ? ' draggable' :
            choose ? ' clickable' :
                     ''}`,
    tabindex: 0,
    role: 'application',
    'aria-label': `${plot.label}. The arrow keys read its values.`
  });
  plot.svg.append(area, mark);
  // Browsers ignore `touch-action` on the shapes inside a picture.
  if (select) plot.svg.classList.add('takes-drags');
  let wasDragged = false;
  let [column, row] = [0, 0];
  /** The column and the pixel at which a drag or a selection by keys began. */
  let [anchor, pressedAt] = [-1, 0];

  const show = () => {
    fill(
        mark, {
          x: plot.left + xs[column] * plot.width,
          y: plot.top + ys[row] * plot.height,
          width: (xs[column + 1] - xs[column]) * plot.width,
          height: (ys[row + 1] - ys[row]) * plot.height
        },
        []);
    const box = mark.getBoundingClientRect();
    showTip(linesAt(column, row), box.right - Math.min(box.width / 2, 200), box.top + box.height / 2);
  };
  const hide = () => {
    mark.setAttribute('width', '0');
    hideTip();
  };
  /** @param {PointerEvent} event */
  const follow = (event) => {
    const box = area.getBoundingClientRect();
    column = cellAt(xs, (event.clientX - box.left) / box.width);
    row = cellAt(ys, (event.clientY - box.top) / box.height);
    show();
  };
  /** @type {(event: PointerEvent) => boolean} */
  const isDrag = (event) =>
      area.hasPointerCapture(event.pointerId) && Math.abs(event.clientX - pressedAt) > 5;
  /** @type {() => [number, number]} */
  const span = () => [Math.min(anchor, column), Math.max(anchor, column) + 1];

  area.addEventListener('pointerdown', (event) => {
    follow(event);
    [anchor, pressedAt] = [column, event.clientX];
    if (event.button === 0) area.setPointerCapture(event.pointerId);
  });
  area.addEventListener('pointermove', (event) => {
    follow(event);
    if (preview && isDrag(event)) preview(span());
  });
  area.addEventListener('pointerup', (event) => {
    wasDragged = Boolean(select) && isDrag(event);
    if (wasDragged) select?.(span());
    anchor = -1;
  });
  // A tap's click comes after the finger has left, and would press whatever had opened under it by then.
  area.addEventListener('click', () => wasDragged || choose?.(column, row));
  area.addEventListener('pointercancel', () => preview?.(null));
  area.addEventListener('pointerleave', (event) => event.pointerType === 'touch' || hide());
  area.addEventListener('focus', show);
  area.addEventListener('blur', hide);
  area.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') choose?.(column, row);
    const move = CURSOR_MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    anchor = !event.shiftKey ? -1 : anchor < 0 ? column : anchor;
    column = clamp(column + move[0], 0, xs.length - 2);
    row = clamp(row + move[1], 0, ys.length - 2);
    if (anchor >= 0) select?.(span());
    show();
  });
}
