/* exported sampleSection */

/**
 * A function keeps its shade wherever it appears.
 * @param {FlameFrame} frame
 */
function flameColour(frame) {
  const hash = Array.from(frame.name).reduce((total, letter) => (total * 31 + letter.charCodeAt(0)) % 997, 7);
  return frame.name.startsWith('[') ? '#cfd4db' : `hsl(${196 + hash % 26} 62% ${72 + hash % 13}%)`;
}

/**
 * Each frame's seconds, by itself and with what it calls.
 * @param {Samples} samples
 */
function flameTimes(samples) {
  const own = samples.flame.map((frame) => frame.own);
  const whole = samples.flame.map((frame) => frame.own + frame.thin);
  for (let i = whole.length - 1; i > 0; --i) whole[samples.flame[i].parent] += whole[i];
  return {own, whole, base: samples.seconds || 1};
}

/**
 * Callers stand above what they call. The graph is one stop for Tab, and the arrow keys move within it.
 * @param {Samples} samples
 */
function flameGraph(samples) {
  const [rowHeight, frames] = [21, samples.flame];
  const picture = html('div', {id: 'flame', class: 'picture'});
  const reset = action('Reset', () => zoomTo(0));
  /** @type {number[][]} */
  const callees = frames.map(() => []);
  frames.forEach((frame, index) => index > 0 && callees[frame.parent].push(index));
  let zoomed = 0;

  /** @param {number} room */
  function draw(room) {
    const {own, whole, base} = flameTimes(samples);
    const path = [zoomed];
    while (path[0] !== 0) path.unshift(frames[path[0]].parent);
    const boxes = path.map((index, depth) => ({index, depth, left: 0, width: 1}));
    // The list grows as it is walked.
    for (let at = boxes.length - 1; at < boxes.length; ++at) {
      let {left} = boxes[at];
      for (const index of callees[boxes[at].index].sort((a, b) => whole[b] - whole[a])) {
        const width = whole[index] / whole[zoomed];
        if (width * room >= 2) boxes.push({index, depth: boxes[at].depth + 1, left, width});
        left += width;
      }
    }
    const buttons = boxes.map(({index, depth, left, width}, at) => {
      const frame = frames[index];
      const lines = [
        frame.name,
        `${percent(whole[index] / base, 1)} with what it calls, ${
            seconds(whole[index] / samples.ranks)} a rank`,
        `${percent(own[index] / base, 1)} itself`
      ];
      const box = html(
          'button', {
            type: 'button',
            tabindex: index === zoomed ? 0 : -1,
            'aria-label': lines.join(', '),
            style: `top:${depth * rowHeight}px;left:${100 * left}%;width:${100 * width}%;background:${
                flameColour(frame)}`
          },
          shortened(frame.name, Math.floor((width * room - 6) / 7.3)));
      box.addEventListener('click', () => zoomTo(index));
      box.addEventListener('keydown', (event) => {
        /** @type {Record<string, number>} */
        const targets = {
          ArrowUp: boxes.findIndex((each) => each.index === frame.parent),
          ArrowDown: boxes.findIndex((each) => each.index !== 0 && frames[each.index].parent === index),
          ArrowLeft: boxes[at - 1]?.depth === depth ? at - 1 : at,
          ArrowRight: boxes[at + 1]?.depth === depth ? at + 1 : at
        };
        if (!(event.key in targets)) return;
        event.preventDefault();
        buttons[targets[event.key]]?.focus();
      });
      return withTip(box, () => lines);
    });
    return html('div', {style: `height:${(boxes[boxes.length - 1].depth + 1) * rowHeight}px`}, ...buttons);
  }

  /** @param {number} index */
  function zoomTo(index) {
    zoomed = index;
    fitted(draw, picture);
    queueMicrotask(
        () => /** @type {HTMLElement | null} */ (picture.querySelector('[tabindex="0"]'))?.focus());
  }
  onEscape(() => {
    const undoes = zoomed !== 0 && isInView(picture);
    if (undoes) zoomTo(0);
    return undoes;
  });
  fitted(draw, picture);
  return html(
      'figure', {},
      html('figcaption', {}, reset, wholeRunHint('Click a frame to zoom in. Escape goes back.')), picture);
}

/** @param {Samples} samples */
const sampleSection = (samples) => section(
    'samples', 'CPU time', `Outside MPI, estimated from ${plural(samples.count, 'sample')}.`,
    samples.unsampled && note(samples.unsampled), flameGraph(samples),
    followingWindow(
        () => [html(
            'div', {class: 'pair'}, hotTable('functions', 'Function', samples.functions, samples),
            samples.lines.total > 0 && hotTable('lines', 'Line', samples.lines, samples))]),
    samples.contrast.total > 0 &&
        html(
            'div', {id: 'contrast'},
            html('h3', {}, wholeRunHint('Where the slowest rank computes longer than the others.')),
            contrastTable(samples)));
