/* exported viewState, restoreView, onRestore, remember, follow */
// The page's address holds the view, as in `#sites&window=24-48&sites=irecv`. So Back returns to the view
// before, and a view can be sent to someone.

/** The window and the filters. */
let viewState = new URLSearchParams();
let shownSection = '';
let isRestoring = false;
/** @type {(() => void)[]} */
const restorers = [];

function readAddress() {
  const [first, ...rest] = location.hash.slice(1).split('&');
  [shownSection, viewState] = [first, new URLSearchParams(rest.join('&'))];
}
readAddress();

const addressOfView = () => `#${shownSection}${String(viewState) && '&'}${viewState}`;

/**
 * An empty value leaves the key out.
 * @type {(key: string, value: string) => void}
 */
function remember(key, value) {
  if (isRestoring || (viewState.get(key) ?? '') === value) return;
  if (value)
    viewState.set(key, value);
  else
    viewState.delete(key);
  history.replaceState(null, '', addressOfView());
}

/**
 * Changes the view as one step in the browser's history, and goes to a section if one is named.
 * @param {string} id
 * @param {() => void} [change]
 */
function follow(id, change) {
  shownSection = id || shownSection;
  history.pushState(null, '', addressOfView());
  change?.();
  goTo(id);
}

/**
 * `restorer` makes a part of the page agree with `viewState`.
 * @param {() => void} restorer
 */
function onRestore(restorer) {
  restorers.push(restorer);
}

function restoreView() {
  readAddress();
  isRestoring = true;
  restorers.forEach((restorer) => restorer());
  isRestoring = false;
  return shownSection;
}
addEventListener('popstate', restoreView);
