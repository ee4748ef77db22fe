/** @param {PageData} data */
function sectionsOf(data) {
  const {sites, timeline, files} = data;
  const perRank = 'Min, mean and max are over the ranks.';
  /** @type {(id: string, title: string, list: List<CallRow>) => HTMLElement} */
  const callSection = (id, title, list) => section(
      id, title,
      followingWindow(
          () => [chosenWindow ? 'Intervals hold the costliest sites; the others are estimates.' : perRank],
          'span'),
      followingWindow(() => [callTable(data, id, list)]));
  const waitHint = data.waitsAreEstimates ?
      'Estimated from the profile. TAU_TRACE=1 measures it, with its cause.' :
      'From the trace.';
  return [
    budgetSection(data),
    findingsSection(data),
    timeline && timelineSection(data, timeline),
    data.zooms.length > 0 && zoomSection(data.zooms),
    rankSection(data),
    data.waits.total > 0 && section('waits', 'Waiting', waitHint, followingWindow(() => [waitTable(data)])),
    data.calls.total > 0 && callSection('calls', 'Calls', data.calls),
    sites && callSection('sites', 'Sites', sites),
    data.callers.total > 0 && callerSection(data),
    data.samples && sampleSection(data.samples),
    files.total > 0 &&
        section('files', 'Files', wholeRunHint('Outside MPI, over all ranks.'), fileTable(files)),
    data.timers.total > 0 &&
        section('timers', 'Timers', wholeRunHint(`In exclusive time. ${perRank}`), timerTable(data)),
    data.events.total > 0 &&
        section(
            'events', 'Events', wholeRunHint('The application\u2019s own, over all ranks.'),
            eventTable(data.events)),
    messageSection(data),
    data.views.length > 0 &&
        section(
            'views', 'Views', 'From the periodic views.',
            ...data.views.map((view) => viewCharts(view, data.worldSize))),
    data.absent.length > 0 &&
        section('absent', 'Not recorded', 'What this run lacks, and what brings it.', pairList(data.absent)),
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
  const links = sections.map(
      (each) => html('a', {href: `#${each.id}`}, each.getElementsByTagName('h2')[0].textContent));
  document.body.append(
      html(
          'nav', {}, html('div', {class: 'sections'}, html('b', {}, 'taushim'), ...links),
          data.timeline && windowBar(data.timeline)),
      html(
          'main', {},
          html(
              'header', {}, html('h1', {}, program),
              html('p', {}, facts.filter((fact) => fact).join(' \u00b7 '))),
          ...data.notes.map(note), overview(data), ...sections,
          html('footer', {}, `taushim ${data.version}`)),
      rankPanel);
}

const embedded = JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById('data')).textContent));
('points' in embedded ? drawScalingPage : drawPage)(embedded);
