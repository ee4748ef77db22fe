/* exported chooseWindow, goToWindow, onWindow, followingWindow, inWindow, windowShare, windowBase,
 * wholeRunHint, windowBar */
// The stretch of time that the reader has chosen on the timeline.

/**
 * The first column and the one after the last, or null for the whole run.
 * @type {Columns | null}
 */
let chosenWindow = null;
/** @type {(() => void)[]} */
const windowListeners = [];

/** @param {Columns | null} columns */
function chooseWindow(columns) {
  if (String(columns) === String(chosenWindow)) return;
  chosenWindow = columns;
  remember('window', columns?.join('-') ?? '');
  windowListeners.forEach((listener) => listener());
}

/**
 * Entering or leaving a window is a step in the browser's history, but adjusting it is not.
 * @param {Columns | null} columns
 */
function goToWindow(columns) {
  if (Boolean(columns) === Boolean(chosenWindow))
    chooseWindow(columns);
  else
    follow('', () => chooseWindow(columns));
}
onEscape(() => {
  const hadWindow = chosenWindow !== null;
  goToWindow(null);
  return hadWindow;
});

/**
 * Calls `listener` now and after each change.
 * @param {() => void} listener
 */
function onWindow(listener) {
  windowListeners.push(listener);
  listener();
}

/** @type {(draw: () => Child[], tag?: string) => HTMLElement} */
function followingWindow(draw, tag = 'div') {
  const box = html(tag);
  onWindow(() => {
    box.replaceChildren();
    fill(box, {}, draw());
  });
  return box;
}

/** @type {(byColumn: number[]) => number} */
const inWindow = (byColumn) => sum(byColumn.slice(...chosenWindow || []));

/**
 * The part of something's time that lies in the window.
 * @type {(byColumn: number[] | undefined) => number}
 */
const windowShare = (byColumn) => !chosenWindow ? 1 :
    byColumn                                    ? inWindow(byColumn) / (sum(byColumn) || 1) :
                                                  0;

/**
 * The seconds of all ranks that shares are taken of.
 * @param {PageData} data
 */
const windowBase = (data) => data.shareBase * windowShare(data.timeline?.measured) || 1;

/**
 * For a section that the window does not restrict.
 * @type {(hint: string) => HTMLElement}
 */
const wholeRunHint = (hint) =>
    followingWindow(() => [hint, chosenWindow && html('b', {}, ' For the whole run.')], 'span');

/**
 * The bar that names the chosen window. It stays in view, since it changes what most figures mean.
 * @param {Timeline} timeline
 */
function windowBar({edges}) {
  const bar = followingWindow(() => {
    if (!chosenWindow) return [];
    const [from, until] = chosenWindow.map((column) => edges[column]);
    /** @type {(time: number) => number} */
    const typed = (time) => Number(time.toFixed(3));
    return [html(
        'div', {}, html('b', {}, `${seconds(from)} to ${seconds(until)}`),
        action('Whole run', () => goToWindow(null)),
        html(
            'span', {}, 'Rounded to intervals. For its findings: ',
            html('code', {}, `taushim report --from ${typed(from)}s --until ${typed(until)}s`)))];
  });
  bar.id = 'window';
  onRestore(() => {
    const [first, end] = (viewState.get('window') ?? '').split('-').map((text) => parseInt(text));
    chooseWindow(first < end && end < edges.length ? [first, end] : null);
  });
  return bar;
}
