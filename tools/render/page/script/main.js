/** @param {PageData} data */
function sectionsOf(data) {
  const {sites, timeline, files} = data;
  const perRank = 'Min, mean and max are over the ranks.';
  /** @type {(id: string, title: string, list: List<CallRow>) => HTMLElement} */
  const callSection = (id, title, list) => section(
      id, title,
      followingWindow(
          () => [chosenWindow ? 'Those that the window\u2019s intervals list.' : perRank], 'span'),
      followingWindow(() => [callTable(data, id, list)]));
  const waitSource = data.waitsAreEstimates ?
      'Estimated from the profile. TAU_TRACE=1 measures it, with its cause.' :
      'From the trace.';
  const waitHint = followingWindow(
      () =>
          [chosenWindow ? 'For who waits for whom in this window, run the command in the bar.' :
                          `${waitSource} A finding has only the part of a row that its cause explains. ${
                              data.waitNote}`],
      'span');
  const fileHint =
      'Calls outside MPI, on all threads. The budget has only what held up the main thread, and MPI\u2019s file calls.';
  return [
    budgetSection(data),
    findingsSection(data),
    timeline && timelineSection(data, timeline),
    data.zooms.length > 0 && zoomSection(data.zooms),
    rankSection(data),
    data.waits.total > 0 && section('waits', 'Waiting', waitHint, followingWindow(() => [waitTable(data)])),
    data.criticalPath.total > 0 &&
        section(
            'critical', 'Critical path',
            wholeRunHint('The chain of work and messages that decides the length of the run.'),
            criticalTable(data.criticalPath)),
    data.calls.total > 0 && callSection('calls', 'Calls', data.calls),
    sites && callSection('sites', 'Sites', sites),
    data.callers.total > 0 && callerSection(data),
    data.samples && sampleSection(data.samples),
    files.total > 0 && section('files', 'Files', wholeRunHint(fileHint), fileTable(files)),
    data.timers.total > 0 &&
        section('timers', 'Timers', wholeRunHint(`In exclusive time. ${perRank}`), timerTable(data)),
    data.events.total > 0 &&
        section(
            'events', 'Events', wholeRunHint('The application\u2019s own, over all ranks.'),
            eventTable(data.events)),
    messageSection(data),
    data.views.length > 0 &&
        section(
            'views', 'Views',
            'From the periodic views. Their "compute" is all time outside MPI, which the budget divides further.',
            ...data.views.map((view) => viewCharts(view, data.worldSize))),
    data.absent.length > 0 &&
        section('absent', 'Not recorded', 'What this run lacks, and what brings it.', pairList(data.absent)),
    metadataSection(data.metadata),
  ].flatMap((each) => each ? [each] : []);
}

/** @param {PageData} data */
function drawPage(data) {
  const program = data.program || 'MPI job';
  const ending = data.ending ? [endingSection(data.ending)] : [];
  const sections = sectionsOf(data);
  const facts = [
    plural(data.worldSize, 'rank') + (data.hosts > 0 ? ` on ${plural(data.hosts, 'host')}` : ''),
    data.started.replace(/T(.*)Z$/, ' $1 UTC'), data.run
  ];
  document.title = `${program} on ${plural(data.worldSize, 'rank')} \u2013 taushim`;
  document.body.append(
      navigation([...ending, ...sections], data.timeline && windowBar(data.timeline)),
      html(
          'main', {},
          html(
              'header', {}, html('h1', {}, program),
              html('p', {}, facts.filter((fact) => fact).join(' \u00b7 '))),
          ...ending, ...data.notes.map(note), overview(data), ...sections,
          html('footer', {}, `taushim ${data.version}`)),
      rankPanel);
  onEscape(escapePanel);
}

const embedded = JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById('data')).textContent));
('points' in embedded ? drawScalingPage : 'groups' in embedded ? drawStorePage : drawPage)(embedded);
const firstSection = restoreView();
// The charts above it have their sizes only after this script.
requestAnimationFrame(() => goTo(firstSection));
