/* exported PARTS, partLines, budgetBar, partSwatches, overview, budgetSection */

/**
 * The parts of the budget, in the order in which they are stacked. Every list of parts has this order.
 * @type {{key: keyof Budget, label: string, meaning: string}[]}
 */
const PARTS = [
  {key: 'compute', label: 'computing', meaning: 'running outside MPI'},
  {key: 'file_io', label: 'file I/O', meaning: 'reading and writing files'},
  {key: 'device_wait', label: 'device', meaning: 'in a GPU\u2019s runtime'},
  {key: 'cpu_wait', label: 'no CPU', meaning: 'ready to run, without a CPU'},
  {key: 'blocked', label: 'blocked', meaning: 'asleep outside MPI'},
  {key: 'transfer', label: 'transfer', meaning: 'in MPI, moving data'},
  {key: 'waiting', label: 'waiting', meaning: 'in MPI, for another rank'},
];

/**
 * A line of text for each part that is large enough to see.
 * @type {(parts: number[]) => string[]}
 */
const partLines = (parts) => PARTS.flatMap(
    ({label}, i) => parts[i] > 0.0005 * sum(parts) ?
        [`${label}: ${seconds(parts[i])}, ${percent(parts[i] / sum(parts))}`] :
        []);

/** @type {(parts: number[]) => HTMLElement} */
const budgetBar = (parts) => html(
    'span', {class: 'track'},
    ...PARTS.map(
        ({key}, i) =>
            parts[i] > 0 && html('i', {class: key, style: `width:${100 * parts[i] / sum(parts)}%`})));

/** @param {PageData} data */
const partSwatches = (data) => PARTS.map(({key, label}) => Boolean(data.budget[key]) && swatch(key, label));

/** @param {PageData} data */
function overview(data) {
  /** @type {(label: string, share: number, hint: string) => HTMLElement} */
  const factor = (label, share, hint) =>
      tile(label, percent(share), hint, track(share >= 0.795 ? 'good' : 'waiting', share));
  const {efficiency} = data;
  const {serialisation, transfer, threads} = efficiency;
  const hasThreads = typeof threads === 'number' && threads < 0.995;
  return html(
      'div', {class: 'tiles'},
      tile(
          'Run time', seconds(data.seconds),
          `${percent(data.mpiSeconds / (data.rankSeconds || 1))} of it in MPI${
              data.wallSeconds === null ? '' : `; wall time ${seconds(data.wallSeconds)}`}`),
      factor('Parallel efficiency', efficiency.parallel, 'load balance \u00d7 communication'),
      factor('Load balance', efficiency.load_balance, 'mean over largest time outside MPI'),
      factor(
          'Communication', efficiency.communication,
          `serialisation ${percent(serialisation)} \u00d7 transfer ${percent(transfer)}`),
      hasThreads && factor('Threads', threads, `overall efficiency ${percent(efficiency.overall ?? 0)}`));
}

/** @param {PageData} data */
function budgetSection(data) {
  const parts = PARTS.map(({key}) => data.budget[key] ?? 0);
  const entries = PARTS.map(({key, label, meaning}, i) => {
    if (key === 'device_wait' && !data.budget[key]) return null;
    const figures = data.budget[key] === null ?
        [html('small', {}, 'not measured')] :
        [html('strong', {}, percent(parts[i] / (sum(parts) || 1), 1)), html('span', {}, totalTime(parts[i]))];
    return html(
        'li', {'data-part': key}, swatch(key, label), html('div', {}, ...figures),
        html('small', {}, meaning));
  });
  return section(
      'budget', 'Budget', wholeRunHint('Every second of every rank is in one part.'), budgetBar(parts),
      html('ul', {}, ...entries));
}
