/* exported findingsSection, sourceView */

/** @type {(source: Source, line: number) => HTMLElement} */
const sourceView = (source, line) => html(
    'figure', {class: 'source'},
    html(
        'figcaption', {}, html('code', {}, source.file),
        source.isNewer && html('b', {}, 'changed since the run')),
    ...source.lines.map(
        (text, i) => html(
            'div', source.first + i === line ? {class: 'marked'} : {},
            html('span', {}, String(source.first + i)), html('code', {}, text))));

/** @type {(finding: Finding, data: PageData) => Child[]} */
function evidenceLinks(finding, data) {
  const site = data.sites?.rows[finding.siteRow];
  const wait = data.waits.rows.find((row) => site && row.siteRow === finding.siteRow);
  const zoom = data.zooms.findIndex((each) => site && each.siteRow === finding.siteRow);
  const {late_rank: late, began, ended} = finding;
  const edges = data.timeline?.edges;
  /** @type {(id: string, text: string) => () => void} */
  const showRows = (id, text) => () => filterTable(id, text);
  return [
    late !== null && action(`Rank ${late}`, () => openRanks(data, (row) => row.rank === late)),
    ...finding.hosts.slice(0, 4).map(
        (host) => action(host, () => openRanks(data, (row) => row.host === host))),
    edges && (began !== null || ended !== null) ?
        action(
            ended === null ? `From ${seconds(began ?? 0)} on` :
                             `From ${seconds(began ?? 0)} to ${seconds(ended)}`,
            () => follow('timeline', () => chooseWindow([
                                       cellAt(edges, (began ?? 0) + 1e-3),
                                       ended === null ? edges.length - 1 : cellAt(edges, ended - 1e-3) + 1
                                     ]))) :
        null,
    zoom >= 0 && action('Its longest wait', () => openZoom(zoom)),
    wait ? action('Waiting', showRows('waits', wait.site)) : null,
    site ? action('Site', showRows('sites', siteLabel(site))) : null,
    site && data.callers.paths.some((path) => path.siteRow === finding.siteRow) ?
        action('Callers', showRows('callers', siteLabel(site))) :
        null,
    finding.kind.endsWith('io') && data.files.total > 0 && action('Files', () => follow('files')),
  ];
}

/** @type {(finding: Finding, data: PageData) => HTMLElement} */
function findingItem(finding, data) {
  // The gain is shown in seconds, since a second percentage would seem to contradict the one in the text.
  const gain = finding.gain ? finding.gain_seconds ?? finding.gain_limit_seconds : 0;
  const loss = html(
      'div', {class: 'loss'},
      gain ? html('strong', {}, (finding.gain_seconds === null ? '\u2264' : '\u2248') + seconds(gain)) : null,
      html('span', {}, gain ? 'to gain' : finding.kind.replace(/_/g, ' ')));
  /** @type {(label: string, ...content: Child[]) => HTMLElement} */
  const entry = (label, ...content) => html('p', {}, html('b', {}, label), ...content);
  const links = evidenceLinks(finding, data).filter(Boolean);
  const words = html(
      'div', {}, html('p', {class: 'claim'}, finding.text),
      entry('Evidence', `${finding.evidence} Confidence: ${finding.confidence}.`),
      finding.path ? entry('Path', html('code', {}, finding.path)) : null, entry('Next', finding.next_step),
      finding.gain ? entry('Gain', `${finding.gain}.`) : null,
      entry('Manual', html('code', {}, finding.manual)),
      links.length > 0 && html('p', {class: 'links'}, html('b', {}, 'Show'), ...links),
      finding.source && sourceView(finding.source, finding.line));
  return html('li', {class: 'finding'}, loss, words);
}

/** @param {PageData} data */
function findingsSection(data) {
  const items = data.findings.map((finding) => findingItem(finding, data));
  return section(
      'findings', 'Findings',
      data.isBeforeStall && items.length > 0 ?
          data.verdict :
          wholeRunHint(items.length > 1 ? 'The most rewarding first.' : ''),
      items.length > 0 ? html('ol', {}, ...items) :
                         html('p', {class: data.healthy ? 'verdict healthy' : 'verdict'}, data.verdict),
      items.length > 0 && data.unexplained ? html('p', {class: 'verdict'}, data.unexplained) : null);
}
