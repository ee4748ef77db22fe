/* exported filterField, filterTable */
// A filter understands what the report itself writes: `rank 5`, `ranks 0-3,7`, `MPI_Wait at a.c:3`, `main >
// solve`.

const FILLER_WORDS = ['rank', 'ranks', 'at', 'in', 'on', '>', '\u203a'];
const RANGES = /^\d+(-\d+)?(,\d+(-\d+)?)*$/;

/** @type {(text: string) => string} */
const plainText = (text) => text.toLowerCase().replace(/\u2013/g, '-').replace(/\u00a0/g, '_');

/** @type {(text: string) => number[][]} */
const rangesIn = (text) => (text.match(/\d+(-\d+)?/g) || [])
                               .map((range) => range.split('-').map(Number))
                               .map(([first, last]) => [first, last ?? first]);

/**
 * Line 3 is not line 31.
 * @type {(text: string, word: string) => boolean}
 */
function hasWord(text, word) {
  if (!/(^|:)\d+$/.test(word)) return text.includes(word);
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1))
    if (!/\d/.test(text.charAt(at + word.length)) && !(/^\d/.test(word) && /\d/.test(text.charAt(at - 1))))
      return true;
  return false;
}

/** @type {(typed: string) => Matcher} */
function matcherOf(typed) {
  const words = plainText(typed)
                    .split(/\s+/)
                    .map((word) => word.replace(/^[(`"]+|[)`",.;:]+$/g, ''))
                    .filter((word) => word && !FILLER_WORDS.includes(word));
  return (text, ranks) => words.every(
             (word) => ranks !== undefined && RANGES.test(word) ?
                 rangesIn(word).some(([a, b]) => rangesIn(ranks).some(([c, d]) => a <= d && c <= b)) :
                 hasWord(plainText(text), word));
}

/** @type {(input: HTMLInputElement, text: string) => void} */
function typeInto(input, text) {
  if (input.value === text) return;
  input.value = text;
  input.dispatchEvent(new Event('input'));
}

/**
 * Shows the rows of a section's table that have `text`.
 * @type {(id: string, text: string) => void}
 */
function filterTable(id, text) {
  follow(id, () => {
    const input = /** @type {HTMLInputElement | null} */ (document.querySelector(`input[name=${id}]`));
    if (input) typeInto(input, text);
  });
}

/**
 * A field that calls back with its text and a test of whether a row has all its words.
 * @type {(id: string, apply: (matches: Matcher, typed: string) => void) => HTMLElement}
 */
function filterField(id, apply) {
  const input = /** @type {HTMLInputElement} */ (html('input', {
    type: 'search',
    name: id,
    autocomplete: 'off',
    placeholder: 'Filter',
    'aria-label': `Filter ${id}`,
    value: viewState.get(id) ?? ''
  }));
  const update = () => {
    remember(id, input.value);
    apply(matcherOf(input.value), input.value.trim());
  };
  input.addEventListener('input', update);
  update();
  return input;
}

onRestore(
    () => document.querySelectorAll('input').forEach(
        (input) => typeInto(input, viewState.get(input.name) ?? '')));
