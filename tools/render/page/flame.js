/* exported flameGraph */

/**
 * A function keeps its shade wherever it appears.
 * @param {FlameFrame} frame
 */
function flameColour(frame) {
  const hash = Array.from(frame.name).reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 7);
  return frame.isMpi ? 'hsl(38 90% 72%)' : `hsl(${196 + hash % 26} 62% ${72 + hash % 13}%)`;
}

/**
 * Callers stand above what they call, and a click zooms to a frame.
 * @param {FlameFrame[]} frames
 */
function flameGraph(frames) {
  const rowHeight = 21;
  const graph = html('div', {id: 'flame'});
  /** @type {number[][]} */
  const callees = frames.map(() => []);
  frames.forEach((frame, index) => index > 0 && callees[frame.parent].push(index));
  callees.forEach((list) => list.sort((a, b) => frames[b].seconds - frames[a].seconds));

  /** @param {number} focus */
  function zoomTo(focus) {
    const path = [focus];
    while (path[0] !== 0) path.unshift(frames[path[0]].parent);
    const boxes = path.map((index, depth) => ({index, depth, left: 0, width: 1}));
    // The list grows as it is walked.
    for (let at = boxes.length - 1; at < boxes.length; ++at) {
      let {left} = boxes[at];
      for (const index of callees[boxes[at].index]) {
        const width = frames[index].seconds / frames[focus].seconds;
        boxes.push({index, depth: boxes[at].depth + 1, left, width});
        left += width;
      }
    }
    graph.style.height = `${(boxes[boxes.length - 1].depth + 1) * rowHeight}px`;
    graph.replaceChildren(...boxes.map(({index, depth, left, width}) => {
      const frame = frames[index];
      const box = html(
          'button', {
            type: 'button',
            style: `top:${depth * rowHeight}px;left:${100 * left}%;width:${100 * width}%;background:${
                flameColour(frame)}`
          },
          width > 0.025 && frame.name);
      box.addEventListener('click', () => zoomTo(index));
      return withTip(
          box,
          () =>
              [frame.name,
               `${percent(frame.seconds / frames[0].seconds, 1)}, ${seconds(frame.seconds)} over all ranks`]);
    }));
  }
  zoomTo(0);
  return graph;
}
