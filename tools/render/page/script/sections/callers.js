/* exported callerSection */

/**
 * Merges the paths from their outermost frames inward, with their time in the window.
 * @type {(data: PageData, matches: (text: string) => boolean) => CallerNode}
 */
function callerTree(data, matches) {
  /** @type {(name: string, isCall: boolean) => CallerNode} */
  const newNode = (name, isCall) =>
      ({name, isCall, seconds: 0, calls: 0, isEstimate: false, callees: new Map()});
  const root = newNode('', false);
  for (const path of data.callers.paths) {
    const site = data.sites?.rows[path.siteRow];
    const time = path.seconds * windowShare(site?.overTime);
    if (!site || time === 0) continue;
    const names = [...path.steps.map((step) => data.callers.names[step]), site.name];
    if (!matches(`${names.join(' ')} ${siteLabel(site)}`)) continue;
    let node = root;
    names.forEach((name, depth) => {
      const callee = node.callees.get(name) || newNode(name, depth === names.length - 1);
      node.callees.set(name, callee);
      node = callee;
      node.seconds += time;
      node.calls += path.calls;
      node.isEstimate = node.isEstimate || path.estimated;
    });
  }
  return root;
}

/** @param {PageData} data */
function callerView(data) {
  const base = windowBase(data);
  const tree = html('div', {class: 'rows tree'});
  /** @type {(node: CallerNode, depth: number, all: number) => HTMLElement[]} */
  const branches =
      (node, depth, all) => [...node.callees.values()].sort((a, b) => b.seconds - a.seconds).map((first) => {
        // A frame with a single callee shares a row with it, which keeps deep stacks short.
        const chain = [first];
        while (chain[0].callees.size === 1) chain.unshift([...chain[0].callees.values()][0]);
        const last = chain[0];
        const names = chain.reverse().flatMap(
            (each, i) => [i > 0 && ' \u203a ', each.isCall ? html('b', {}, each.name) : each.name]);
        const cells = [
          html('code', {style: `padding-left:${Math.min(depth, 8) * 12 + 14}px`}, ...names),
          html(
              'span', {class: 'share'}, track('transfer', first.seconds / all),
              (first.isEstimate ? '~' : '') + percent(first.seconds / base, 1)),
          html('span', {}, seconds(first.seconds / data.measuredRanks)),
          html('span', {}, chosenWindow ? '' : count(first.calls))
        ];
        if (last.callees.size === 0) return html('div', {class: 'branch'}, ...cells);
        return html(
            'details', first.seconds > 0.1 * all ? {open: ''} : {},
            html('summary', {class: 'branch'}, ...cells), ...branches(last, depth + 1, all));
      });
  const field = filterField('callers', (matches) => {
    const root = callerTree(data, matches);
    const titles =
        ['Path', shareTitle(), 'Mean', chosenWindow ? '' : 'Calls'].map((title) => html('span', {}, title));
    tree.replaceChildren(
        html('div', {class: 'branch titles'}, ...titles),
        ...branches(root, 0, sum([...root.callees.values()].map((each) => each.seconds))));
  });
  const {paths, total} = data.callers;
  const status = paths.length < total ? `The top ${count(paths.length)} of ${plural(total, 'path')}` :
                                        plural(total, 'path');
  return [
    html('div', {class: 'tools'}, field, html('span', {}, status)), tree,
    html('p', {class: 'on-paper'}, 'Closed branches are left out.')
  ];
}

/** @param {PageData} data */
const callerSection = (data) => section(
    'callers', 'Callers', 'Time in MPI, by the path that led there.',
    followingWindow(() => callerView(data)));
