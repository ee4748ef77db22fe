/* exported endingSection */

/** @param {Ending} ending */
function endingSection(ending) {
  const isRunning = ending.kind === 'running';
  const card = section(
      'ending', isRunning ? 'Now' : 'Ending', '', html('p', {class: 'verdict'}, ending.text),
      ending.details.length > 0 && html('pre', {}, ending.details.join('\n')),
      ending.source && sourceView(ending.source, ending.line ?? 0),
      ending.next_step ? html('p', {}, html('b', {}, 'Next '), ending.next_step) : null);
  card.classList.toggle('failed', !isRunning);
  return card;
}
