/* exported seconds, totalTime, bytes, count, percent, plural, rankRange, rankList, sum, largest, clamp */
// Figures are spelt as the text report spells them.

/** @type {(value: number) => string} */
const threeDigits = (value) => value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);

/** @param {number} value */
function seconds(value) {
  if (value <= 0) return '0 s';
  if (value < 0.9995e-6) return `${(value * 1e9).toFixed(0)} ns`;
  if (value < 0.9995e-3) return `${threeDigits(value * 1e6)} us`;
  return value < 0.9995 ? `${threeDigits(value * 1e3)} ms` : `${threeDigits(value)} s`;
}

/** @param {number} value */
function bytes(value) {
  const unit = value < 1024 ? 0 : Math.floor(Math.log2(value) / 10);
  const amount = value / 1024 ** unit;
  return `${unit === 0 ? amount : threeDigits(amount)} ${
          ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][unit]}`;
}

/** @type {(value: number) => string} */
const count = (value) => value.toLocaleString('en-US');

/** @type {(share: number, digits?: number) => string} */
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** @type {(amount: number, noun: string) => string} */
const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** @type {(bin: number, width: number, worldSize: number) => string} */
function rankRange(bin, width, worldSize) {
  const last = Math.min((bin + 1) * width, worldSize) - 1;
  return last === bin * width ? `rank ${last}` : `ranks ${bin * width}\u2013${last}`;
}

/**
 * Seconds summed over ranks, in hours once there are many.
 * @type {(value: number) => string}
 */
const totalTime = (value) => value < 3600 ? seconds(value) : `${(value / 3600).toFixed(1)} h`;

/**
 * "ranks 0-3,7" for sorted ranks.
 * @param {number[]} ranks
 */
function rankList(ranks) {
  const starts = ranks.filter((rank, i) => ranks[i - 1] !== rank - 1);
  const ends = ranks.filter((rank, i) => ranks[i + 1] !== rank + 1);
  const runs = starts.map((start, i) => start === ends[i] ? start : `${start}-${ends[i]}`);
  return `rank${ranks.length === 1 ? '' : 's'} ${runs.slice(0, 6).join(',')}${
      runs.length > 6 ? ',\u2026' : ''}`;
}

/** @type {(values: number[]) => number} */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @type {(values: number[]) => number} */
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
