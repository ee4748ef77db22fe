/** @type {(id: string, title: string, hint: string, ...content: Child[]) => HTMLElement} */
const section = (id, title, hint, ...content) => html(
    'section', {id}, html('div', {class: 'heading'}, html('h2', {}, title), html('p', {}, hint)), ...content);

/** @param {PageData} data */
function overview(data) {
  /** @type {(label: string, value: string, hint: string, meter?: Child) => HTMLElement} */
  const tile = (label, value, hint, meter = null) =>
      html('div', {class: 'tile', title: hint}, html('span', {}, label), html('strong', {}, value), meter);
  /** @type {(style: string, share: number) => HTMLElement} */
  const meter = (style, share) =>
      html('span', {class: 'track'}, html('i', {class: style, style: `width:${100 * share}%`}));
  /** @type {(label: string, share: number, hint: string) => HTMLElement} */
  const efficiency = (label, share, hint) =>
      tile(label, percent(share), hint, meter(share >= 0.795 ? 'good' : 'waiting', share));
  const inMpi = data.mpiSeconds / (data.rankSeconds || 1);
  return html(
      'div', {class: 'tiles'},
      tile('Run time', seconds(data.seconds), 'From the end of MPI_Init to the start of MPI_Finalize'),
      tile('Time in MPI', percent(inMpi), 'Of all ranks\u2019 time', meter('mpi', inMpi)),
      efficiency(
          'Parallel efficiency', data.efficiency.parallel, 'Load balance times communication efficiency'),
      efficiency('Load balance', data.efficiency.load_balance, 'The mean time outside MPI over the largest'),
      efficiency(
          'Communication efficiency', data.efficiency.communication,
          'The largest time outside MPI over the run time'));
}

/** @type {(finding: Finding, allSeconds: number) => HTMLElement} */
function findingItem(finding, allSeconds) {
  const share = (finding.estimated ? '\u2248' : '') + percent(Math.min(1, finding.seconds / allSeconds));
  const loss =
      html('div', {class: 'loss'}, html('strong', {}, share), html('span', {}, 'of all ranks\u2019 time'));
  const claim = html('p', {class: 'claim'}, finding.text);
  const evidence =
      html('p', {}, html('b', {}, finding.estimated ? 'Estimate' : 'Evidence'), finding.evidence);
  const next = html('p', {}, html('b', {}, 'Next'), finding.next_step);
  return html('li', {class: 'finding'}, loss, html('div', {}, claim, evidence, next));
}

/** @param {PageData} data */
function findingsSection(data) {
  if (data.findings.length === 0) {
    return section(
        'findings', 'Findings', '',
        html('p', {class: data.healthy ? 'verdict healthy' : 'verdict'}, data.verdict));
  }
  const items = data.findings.map((finding) => findingItem(finding, data.seconds * data.worldSize));
  return section(
      'findings', 'Findings', items.length > 1 ? 'The costliest first.' : '', html('ol', {}, ...items));
}

/** @param {PageData} data */
function messageSection(data) {
  const {traffic} = data;
  const hasSizes = [...traffic.messageSizes, ...traffic.otherSizes].some((amount) => amount > 0);
  const links = traffic.links.total;
  if (links === 0 && !hasSizes) return null;
  const messages = plural(traffic.messages, 'point-to-point message');
  const hint = links === 0 ? '' : `${messages} with ${bytes(traffic.bytes)}, over ${plural(links, 'link')}.`;
  const busiest =
      links > 0 && html('div', {id: 'links'}, html('h3', {}, 'Busiest links'), linkTable(traffic.links));
  const details = html('div', {}, hasSizes && sizeChart(traffic), busiest);
  return section(
      'messages', 'Messages', hint, html('div', {class: 'pair'}, links > 0 && matrixChart(data), details));
}

/** @param {Samples} samples */
const sampleSection = (samples) => section(
    'samples', 'CPU time',
    `Estimated from ${
        plural(samples.count, 'stack sample')}. Click a frame to zoom. The tables leave out time in MPI.`,
    flameGraph(samples.flame),
    html(
        'div', {class: 'pair'}, samples.functions.total > 0 && hotTable('Function', samples.functions),
        samples.lines.total > 0 && hotTable('Line', samples.lines)),
    samples.contrast.total > 0 &&
        html(
            'div', {id: 'contrast'}, html('h3', {}, 'Where the slowest rank computes longer than the others'),
            contrastTable(samples)));

/** @param {PageData['metadata']} metadata */
function metadataSection({differing, shared}) {
  /** @type {(pairs: [string, Child][]) => HTMLElement} */
  const list = (pairs) =>
      html('dl', {}, ...pairs.flatMap(([key, value]) => [html('dt', {}, key), html('dd', {}, value)]));
  /** @param {DifferingKey} key */
  const valuesOf = ({values, total}) => total > values.length ?
      [html(
          'span', {}, html('small', {}, plural(total, 'value')),
          `${values.map((pair) => pair[1]).join(', ')}, \u2026`)] :
      values.map(([ranks, value]) => html('span', {}, html('small', {}, ranks), value));
  /** @param {DifferingKey[]} keys */
  const differences = (keys) =>
      list(keys.map((each) => [each.key, html('div', {class: 'values'}, ...valuesOf(each))]));
  /** @type {(amount: number, label: string, content: HTMLElement) => Child} */
  const folded = (amount, label, content) =>
      amount > 0 && html('details', {}, html('summary', {}, `${plural(amount, 'key')} ${label}`), content);
  const telling = differing.filter((key) => !key.alwaysDiffers);
  const routine = differing.filter((key) => key.alwaysDiffers);
  return section(
      'metadata', 'Metadata', telling.length > 0 ? 'What differs between ranks.' : 'The ranks are alike.',
      differences(telling), folded(routine.length, 'with process ids and times', differences(routine)),
      folded(shared.length, 'with one value on every rank', list(shared)));
}

/** @param {PageData} data */
function sectionsOf(data) {
  const perRank = 'Min, mean and max are over the ranks.';
  return [
    findingsSection(data),
    section('ranks', 'Time by rank', '', rankChart(data)),
    data.waits.total > 0 &&
        section(
            'waits', 'Waiting',
            data.waitsAreEstimates ? 'Estimated from the profile. TAU_TRACE=1 measures it, with its cause.' :
                                     'From the trace.',
            waitTable(data)),
    data.calls.total > 0 && section('calls', 'Calls', perRank, callTable(data, data.calls)),
    data.sites && section('sites', 'Sites', perRank, callTable(data, data.sites)),
    data.timers.total > 0 &&
        section(
            'timers', 'Timers', `In exclusive time. ${perRank}`,
            timerTable(data)),
    data.events.total > 0 &&
        section('events', 'Events', 'The application\u2019s own, over all ranks.', eventTable(data.events)),
    messageSection(data),
    data.views.length > 0 &&
        section(
            'views', 'Over time', 'From the periodic views.',
            ...data.views.map((view) => viewCharts(view, data.worldSize))),
    data.samples && sampleSection(data.samples),
    metadataSection(data.metadata),
  ].flatMap((each) => each ? [each] : []);
}

/** @param {PageData} data */
function drawPage(data) {
  const program = data.program || 'MPI job';
  const sections = sectionsOf(data);
  const facts = [
    plural(data.worldSize, 'rank') + (data.hosts > 0 ? ` on ${plural(data.hosts, 'host')}` : ''),
    data.started.replace(/T(.*)Z$/, ' $1 UTC'), data.run
  ];
  document.title = `${program} on ${plural(data.worldSize, 'rank')} \u2013 taushim`;
  document.body.append(
      html(
          'nav', {},
          html(
              'div', {}, html('b', {}, 'taushim'),
              ...sections.map(
                  (each) =>
                      html('a', {href: `#${each.id}`}, each.getElementsByTagName('h2')[0].textContent)))),
      html(
          'main', {},
          html(
              'header', {}, html('h1', {}, program),
              html('p', {}, facts.filter((fact) => fact).join(' \u00b7 '))),
          ...data.notes.map((note) => html('p', {class: 'note'}, html('b', {}, 'Note'), note)),
          overview(data), ...sections, html('footer', {}, `taushim ${data.version}`)));
}

drawPage(JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById('data')).textContent)));
