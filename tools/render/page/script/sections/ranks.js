/* exported hostsOfRanks, openRanks, escapePanel, rankSection */

/** @type {RankRow[] | undefined} */
let allRankRows;

/** @type {(data: PageData) => RankRow[]} */
const rankRows = ({ranks}) => allRankRows = allRankRows ||
    ranks.numbers.map(
        (rank, index) => ({rank, index, host: ranks.hosts[ranks.hostOf[index]], parts: ranks.parts[index]}));

/** @type {(rows: RankRow[]) => Map<string, RankRow[]>} */
function byHost(rows) {
  const hosts = new Map();
  for (const row of rows) {
    if (!hosts.has(row.host)) hosts.set(row.host, []);
    hosts.get(row.host).push(row);
  }
  return hosts;
}

/** @type {(rows: RankRow[]) => number[]} */
const meanParts = (rows) => PARTS.map((_, part) => sum(rows.map((row) => row.parts[part])) / rows.length);

/** @type {(parts: number[]) => number} */
const outsideMpi = (parts) => sum(parts.slice(0, -2));

/** @type {(rows: RankRow[]) => RankRow} */
const busiestOf = (rows) => rows.reduce((a, b) => outsideMpi(b.parts) > outsideMpi(a.parts) ? b : a);

/**
 * " on node7", to follow the name of some ranks; empty if their hosts are not known.
 * @type {(data: PageData, first: number, last: number) => string}
 */
function hostsOfRanks(data, first, last) {
  const hosts = [...byHost(rankRows(data).filter(({rank}) => rank >= first && rank <= last)).keys()];
  return !hosts[0] ? '' : hosts.length > 2 ? ` on ${hosts.length} hosts` : ` on ${hosts.join(' and ')}`;
}

const rankPanel =
    html('aside', {id: 'panel', tabindex: -1, role: 'dialog', 'aria-label': 'Figures of ranks', hidden: ''});
/** @type {Element | null} */
let panelOpener = null;

function closePanel() {
  rankPanel.hidden = true;
  /** @type {HTMLElement | null} */ (panelOpener)?.focus({preventScroll: true});
}

/** Returns whether it was open. */
function escapePanel() {
  const wasOpen = !rankPanel.hidden;
  if (wasOpen) closePanel();
  return wasOpen;
}

/**
 * Shows the figures of a rank, or the means of several, beside those of the job.
 * @type {(data: PageData, isWanted: (row: RankRow) => boolean) => void}
 */
function openRanks(data, isWanted) {
  const all = rankRows(data);
  const rows = all.filter(isWanted);
  if (rows.length === 0) return;
  const hosts = [...byHost(rows).keys()].filter(Boolean);
  const [own, usual] = [meanParts(rows), meanParts(all)];
  /** @type {(label: Child, ...figures: string[]) => HTMLElement} */
  const line = (label, ...figures) => html(
      'tr', {}, html('td', {class: 'text'}, label),
      ...figures.map((text) => html('td', {class: 'number'}, text)));
  const metrics = data.ranks.metrics.map(({name, unit, values}) => {
    /** @param {RankRow[]} some */
    const mean = (some) => {
      const known = some.flatMap(({index}) => values[index] ?? []);
      const value = sum(known) / known.length;
      return known.length === 0 ? '\u2013' :
          unit === 'seconds'    ? seconds(value) :
          unit === 'bytes'      ? bytes(Math.round(value)) :
                                  count(Number(value.toFixed(1)));
    };
    return line(name.replace(/_/g, ' '), mean(rows), mean(all));
  });
  const sites = rows.length > 1 ? [] : data.ranks.topSites[rows[0].index].flatMap(([siteRow, time]) => {
    const site = data.sites?.rows[siteRow];
    return site ? [line(html('code', {}, siteLabel(site)), seconds(time), seconds(site.mean))] : [];
  });
  const busiest = busiestOf(rows);
  const members = rows.length === 1 ? [] : rows.length <= 64 ? rows : [busiest];
  const links = [
    ...members.map(
        ({rank}) => action(
            rank === busiest.rank ? `Rank ${rank}, the busiest` : String(rank),
            () => openRanks(data, (row) => row.rank === rank))),
    ...hosts.slice(0, 16).map((host) => action(host, () => openRanks(data, (row) => row.host === host)))
  ];
  const title = rankList(rows.map(({rank}) => rank)) + (hosts.length === 1 ? ` on ${hosts[0]}` : '');
  rankPanel.replaceChildren(
      html('div', {class: 'tools'}, html('h3', {}, `R${title.slice(1)}`), action('Close', closePanel)),
      budgetBar(own),
      html(
          'table', {},
          html(
              'thead', {},
              html(
                  'tr', {}, html('th', {class: 'text'}, 'Whole run'),
                  ...[rows.length > 1 ? 'Mean' : 'This rank', 'Job\u2019s mean'].map(
                      (text) => html('th', {class: 'number'}, text)))),
          html(
              'tbody', {},
              ...PARTS.map(
                  ({key, label}, i) => Boolean(data.budget[key]) &&
                      line(swatch(key, label), seconds(own[i]), seconds(usual[i]))),
              ...metrics, ...sites)),
      html('p', {class: 'links'}, ...links));
  if (!rankPanel.contains(document.activeElement) && document.activeElement !== document.body)
    panelOpener = document.activeElement;
  rankPanel.hidden = false;
  rankPanel.focus({preventScroll: true});
}

/** @type {(data: PageData, room: number) => SVGElement} */
function rankChart(data, room) {
  const plot = newPlot(room, 220, 'Time by rank');
  const width = 2 ** Math.max(0, Math.ceil(Math.log2(data.worldSize / (plot.width / 3))));
  /** @type {RankRow[][]} */
  const bins = Array.from({length: Math.ceil(data.worldSize / width)}, () => []);
  for (const row of rankRows(data)) bins[Math.floor(row.rank / width)].push(row);
  const longest = data.seconds || 1;
  addYAxis(plot, ticksUpTo(longest, 5).map((time) => [time / longest, seconds(time).replace(/\.0+ /, ' ')]));
  const step = plot.width / bins.length;
  const thickness = step > 8 ? Math.min(0.8 * step, 160) : step;
  /** @type {(time: number) => number} */
  const y = (time) => plot.top + plot.height * (1 - Math.min(1, time / longest));
  const paths = PARTS.map(() => '');
  let peaks = '';
  bins.forEach((rows, bin) => {
    if (rows.length === 0) return;
    const x = plot.left + (bin + 0.5) * step - thickness / 2;
    const parts = meanParts(rows);
    parts.forEach((time, i) => {
      const below = sum(parts.slice(0, i));
      paths[i] += `M${x} ${y(below)}h${thickness}V${y(below + time)}H${x}z`;
    });
    // A mean would hide one slow rank among its neighbours.
    if (width > 1) peaks += `M${x} ${y(outsideMpi(busiestOf(rows).parts)) - 1}h${thickness}v2H${x}z`;
  });
  plot.svg.append(
      ...paths.map((d, i) => svg('path', {class: PARTS[i].key, d})), svg('path', {class: 'peak', d: peaks}));
  const slowest = busiestOf(rankRows(data));
  if (width > 1) {
    const x = plot.left + (Math.floor(slowest.rank / width) + 0.5) * step;
    const isLeft = x < plot.left + plot.width / 2;
    plot.svg.append(
        svg('text', {
          class: 'callout',
          x: x + (isLeft ? 6 : -6),
          y: Math.max(24, y(outsideMpi(slowest.parts)) + 4),
          'text-anchor': isLeft ? 'start' : 'end'
        },
            slowest.host.split('.')[0].slice(0, 20) || `rank ${slowest.rank}`));
  }
  addXAxis(
      plot, rankTicks(data.worldSize, bins.length * width, plot.width / 60),
      width === 1 ? 'rank' : `rank, in means of ${width}; a line marks the busiest`);
  /** @param {number} bin */
  const linesAt = (bin) => {
    const name =
        rankRange(bin, width, data.worldSize) + hostsOfRanks(data, bin * width, (bin + 1) * width - 1);
    if (bins[bin].length === 0) return [name, 'no data'];
    const {rank, host, parts} = busiestOf(bins[bin]);
    const busiest =
        `busiest: rank ${rank}${host && ` on ${host}`}, ${seconds(outsideMpi(parts))} outside MPI`;
    return [name, ...partLines(meanParts(bins[bin])), ...(width > 1 ? [busiest] : [])];
  };
  addCursor(
      plot, evenEdges(bins.length), [0, 1], linesAt,
      {choose: (bin) => openRanks(data, ({rank}) => Math.floor(rank / width) === bin)});
  return plot.svg;
}

/** @type {(data: PageData, showsHosts: boolean) => HTMLElement} */
function rankTable(data, showsHosts) {
  const all = rankRows(data);
  const rows = showsHosts ?
      [...byHost(all).values()].map(
          (members) => ({...members[0], parts: meanParts(members), members: members.map(({rank}) => rank)})) :
      all.slice();
  if (rows.length > 8) rows.sort((a, b) => outsideMpi(b.parts) - outsideMpi(a.parts));
  /** @type {Column<RankRow>} */
  const host = {
    title: 'Host',
    key: (row) => row.host,
    show: (row) => row.host && action(row.host, () => openRanks(data, (each) => each.host === row.host))
  };
  /** @type {Column<RankRow>} */
  const rank = {
    title: 'Rank',
    key: (row) => row.rank,
    ranks: (row) => String(row.rank),
    show: (row) => action(String(row.rank), () => openRanks(data, (each) => each === row))
  };
  /** @type {Column<RankRow>[]} */
  const columns = showsHosts ?
      [
        host,
        {title: 'Mean of', key: (row) => rankList(row.members || []), ranks: (row) => String(row.members)}
      ] :
      [rank, host];
  PARTS.forEach(
      ({key, label}, i) => data.budget[key] &&
          columns.push(
              numberColumn(label[0].toUpperCase() + label.slice(1), (row) => row.parts[i], seconds)));
  return table(showsHosts ? 'hosts' : 'ranks', {rows, total: rows.length}, columns, 100);
}

/** @param {PageData} data */
function rankSection(data) {
  const list = html('div');
  /** @param {boolean} showsHosts */
  const show = (showsHosts) => list.replaceChildren(rankTable(data, showsHosts));
  const choice = data.ranks.hosts.length > 1 && toggle(['hosts', 'ranks'], (index) => show(index === 0));
  if (!choice) show(false);
  const listed = data.ranks.numbers.length;
  return section(
      'ranks', 'Ranks',
      wholeRunHint(
          listed < data.measuredRanks ?
              `The page holds ${count(listed)}: the busiest of each group of neighbours.` :
              ''),
      html(
          'figure', {}, html('figcaption', {}, ...partSwatches(data)),
          fitted((room) => rankChart(data, room))),
      choice, list);
}
