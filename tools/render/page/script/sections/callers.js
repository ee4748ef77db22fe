/* exported callerSection */

/** What time at a place went to, as a style and a label, in the order of the analysis's `TimePart`. */
const TREE_PARTS = [
  ['compute', 'computing'], ['blocked', 'asleep'], ['kernel', 'kernel'], ['file_io', 'files'],
  ['transfer', 'MPI'], ['cpu_wait', 'no CPU'], ['outside_run', 'before and after MPI'],
  ['device_wait', 'device']
];

/**
 * Merges the paths from their outermost frames inward. The root's `calls` is the number of paths.
 * @type {(data: PageData, matches: Matcher) => CallerNode}
 */
function callerTree(data, matches) {
  /** @type {(name: string, isCall: boolean) => CallerNode} */
  const newNode = (name, isCall) => ({
    name,
    isCall,
    seconds: 0,
    parts: TREE_PARTS.map(() => 0),
    calls: 0,
    isEstimate: false,
    callees: new Map()
  });
  const root = newNode('', false);
  for (const path of data.callers.paths) {
    const site = data.sites?.rows[path.siteRow];
    const time = path.seconds;
    const names = path.steps.map((step) => data.callers.names[step]);
    if (time === 0 || !matches(`${names.join(' ')} ${site ? siteLabel(site) : ''}`)) continue;
    let node = root;
    ++root.calls;
    names.forEach((name, depth) => {
      const callee = node.callees.get(name) || newNode(name, path.calls > 0 && depth === names.length - 1);
      node.callees.set(name, callee);
      node = callee;
      node.seconds += time;
      node.parts[path.part] += time;
      node.calls += path.calls;
      node.isEstimate = node.isEstimate || path.estimated;
    });
  }
  return root;
}

/** @type {(parts: number[], all: number) => HTMLElement} */
const partsTrack = (parts, all) => html(
    'span', {class: 'track'},
    ...TREE_PARTS.map(
        ([style], i) => parts[i] > 0 && html('i', {class: style, style: `width:${100 * parts[i] / all}%`})));

/** @param {PageData} data */
function callerView(data) {
  const base = data.callers.seconds || 1;
  const tree = html('div', {class: 'rows tree'});
  /** @type {(node: CallerNode, depth: number, all: number) => HTMLElement[]} */
  const branches =
      (node, depth, all) => [...node.callees.values()].sort((a, b) => b.seconds - a.seconds).map((first) => {
        // A frame whose time is all in one callee shares a row with it, which keeps deep stacks short.
        const chain = [first];
        /** @type {(caller: CallerNode) => CallerNode | undefined} */
        const soleCallee = (caller) => [...caller.callees.values()].find(
            (each) => caller.callees.size === 1 && each.seconds > 0.995 * caller.seconds);
        for (let next = soleCallee(first); next; next = soleCallee(next)) chain.unshift(next);
        const last = chain[0];
        const names = chain.reverse().flatMap(
            (each, i) => [i > 0 && ' \u203a ', each.isCall ? html('b', {}, each.name) : each.name]);
        const cells = [
          html('code', {style: `padding-left:${Math.min(depth, 8) * 12 + 14}px`}, ...names),
          html(
              'span', {class: 'share'}, partsTrack(first.parts, all),
              (first.isEstimate ? '~' : '') + percent(first.seconds / base, 1)),
          html('span', {}, seconds(first.seconds / data.measuredRanks)),
          html('span', {}, first.calls === 0 ? '' : count(first.calls))
        ];
        if (last.callees.size === 0) return html('div', {class: 'branch'}, ...cells);
        return html(
            'details', first.seconds > 0.1 * all ? {open: ''} : {},
            html('summary', {class: 'branch'}, ...cells), ...branches(last, depth + 1, all));
      });
  const {paths, total} = data.callers;
  const [status, printed] = [html('span', {class: 'on-screen'}), html('p', {class: 'on-paper'})];
  let filter = '';
  const field = filterField('callers', (matches, typed) => {
    const root = callerTree(data, matches);
    const titles = ['Path', data.wallSeconds === null ? 'Of run' : 'Of job', 'Mean', 'MPI calls'];
    tree.replaceChildren(
        html('div', {class: 'branch titles'}, ...titles.map((title) => html('span', {}, title))),
        ...branches(root, 0, sum([...root.callees.values()].map((each) => each.seconds))));
    tree.scrollTop = 0;
    filter = typed;
    status.textContent = (root.calls < total ? `${count(root.calls)} of ` : '') + plural(total, 'path');
  });
  addEventListener('beforeprint', () => {
    const rows = Array.from(tree.querySelectorAll('.branch:not(.titles)'));
    const open = rows.filter(
        (row) => !(row.matches('summary') ? row.parentElement : row)
                      ?.parentElement?.closest('details:not([open])'));
    open.forEach((row, i) => row.classList.toggle('on-screen', i >= PRINTED_ROWS));
    printed.textContent = leftOffPaper(Math.min(open.length, PRINTED_ROWS), rows.length, 'row', filter);
  });
  return [
    html('div', {class: 'tools'}, field, status),
    html(
        'figcaption', {},
        ...TREE_PARTS.map(
            ([style, label], i) => paths.some((path) => path.part === i) && swatch(style, label))),
    tree, printed
  ];
}

/** @param {PageData} data */
const callerSection = (data) =>
    section('callers', 'Callers', wholeRunHint('All time, by the path that led there.'), ...callerView(data));
