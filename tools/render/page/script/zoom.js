/* exported labelledBox, openZoom, zoomSection */

/**
 * The most of a name that fits in so many letters. Namespaces go first, since the end tells names apart.
 * @type {(name: string, letters: number) => string}
 */
function shortened(name, letters) {
  let text = name;
  while (text.length > letters && /^[^<(]*?::/.test(text)) text = text.replace(/^[^<(]*?::/, '');
  return text.length <= letters ? text : letters < 4 ? '' : `${text.slice(0, letters - 1)}\u2026`;
}

/**
 * @type {(style: string, name: string, x: number, y: number, width: number, height: number) => SVGElement}
 */
function labelledBox(style, name, x, y, width, height) {
  const label = shortened(name, Math.floor((width - 8) / 7.3));
  return svg(
      'g', {class: 'box'}, svg('rect', {class: style, x, y, width: Math.max(1, width - 0.5), height}),
      label && svg('text', {x: x + 4, y: y + height / 2 + 4}, label));
}

/**
 * @type {(zoom: Zoom, from: number, until: number, room: number, narrow: (from: number, until: number) =>
 *     void) => SVGElement}
 */
function drawZoom(zoom, from, until, room, narrow) {
  const [laneHeight, columns] = [34, 100];
  const plot = newPlot(room, zoom.ranks.length * laneHeight + 50, 'Single calls and messages');
  /** @type {(time: number) => number} */
  const x = (time) => plot.width * (time - from) / (until - from);
  /** @type {(rank: number) => number} */
  const top = (rank) => zoom.ranks.indexOf(rank) * laneHeight + 6;
  // A nested SVG element clips the lines that begin or end outside the time shown.
  const inner = svg('svg', areaOf(plot));
  for (const rank of zoom.ranks)
    inner.append(svg('rect', {class: 'band', x: 0, y: top(rank), width: plot.width, height: 22}));
  const calls = zoom.calls.filter(([, , start, end]) => end > from && start < until);
  for (const [rank, name, start, end] of calls) {
    const [left, right] = [Math.max(0, x(start)), Math.min(plot.width, x(end))];
    inner.append(labelledBox(
        name === zoom.name ? 'waiting' : 'transfer', zoom.names[name], left, top(rank), right - left, 22));
  }
  const messages = zoom.messages.filter(([, , sent, received]) => received > from && sent < until);
  for (const [sender, receiver, sent, received] of messages) {
    const [x2, y2] = [x(received), top(receiver) + 11];
    inner.append(
        svg('line', {class: 'message', x1: x(sent), y1: top(sender) + 11, x2, y2}),
        svg('circle', {class: 'peak', cx: x2, cy: y2, r: 2.5}));
  }
  const chosen = svg('rect', {class: 'band', y: 0, height: plot.height});
  inner.append(chosen);
  plot.svg.append(inner);
  addYAxis(plot, zoom.ranks.map((rank) => [1 - (top(rank) + 11) / plot.height, String(rank)]), 'rank');
  const unit = until - from < 2e-3 ? 1e6 : until - from < 2 ? 1e3 : 1;
  addTimeAxis(
      plot, (from - zoom.start) * unit, (until - zoom.start) * unit,
      `${
          unit === 1       ? 's' :
              unit === 1e3 ? 'ms' :
                             'us'} since the call began`);

  /** @type {(column: number) => number} */
  const timeAt = (column) => from + (until - from) * column / columns;
  /** @type {(column: number, lane: number) => string[]} */
  const linesAt = (column, lane) => {
    const [rank, a, b] = [zoom.ranks[lane], timeAt(column), timeAt(column + 1)];
    const lines = [
      ...calls.filter(([own, , start, end]) => own === rank && end > a && start < b)
          .map(([, name, start, end]) => `${zoom.names[name]}: ${seconds(end - start)}`),
      ...messages.filter(([, own, , received]) => own === rank && received >= a && received < b)
          .map(([sender, , , , size]) => `${bytes(size)} from rank ${sender}`)
    ];
    return [
      `rank ${rank}`, ...(lines.length === 0 ? ['outside MPI'] : lines.slice(0, 6)),
      ...(lines.length > 6 ? [`and ${lines.length - 6} more`] : [])
    ];
  };
  addCursor(plot, evenEdges(columns), evenEdges(zoom.ranks.length), linesAt, {
    choose: (column) => narrow(timeAt(Math.max(0, column - 10)), timeAt(Math.min(columns, column + 11))),
    select: ([a, b]) => b - a > 2 && narrow(timeAt(a), timeAt(b)),
    preview: (span) => fill(
        chosen,
        {x: span ? x(timeAt(span[0])) : 0, width: span ? plot.width * (span[1] - span[0]) / columns : 0}, [])
  });
  return plot.svg;
}

/** @param {number} index */
function openZoom(index) {
  follow(
      'zoom',
      () => /** @type {HTMLElement} */ (document.querySelectorAll('#zoom .toggle button')[index]).click());
}

/** @param {Zoom[]} zooms */
function zoomSection(zooms) {
  const picture = html('div', {class: 'picture'});
  const caption = html('p');
  let [zoom, isNarrowed] = [zooms[0], false];
  /** @type {(from: number, until: number) => void} */
  const show = (from, until) => {
    isNarrowed = from !== zoom.from || until !== zoom.until;
    const hadFocus = picture.contains(document.activeElement);
    fitted((room) => drawZoom(zoom, from, until, room, (a, b) => b - a > 1e-7 && show(a, b)), picture);
    if (hadFocus) queueMicrotask(() => /** @type {SVGElement} */ (picture.querySelector('.area')).focus());
  };
  const reset = () => show(zoom.from, zoom.until);
  onEscape(() => {
    const undoes = isNarrowed && isInView(picture);
    if (undoes) reset();
    return undoes;
  });
  const choice = toggle(zooms.map((each) => each.names[each.name]), (index) => {
    zoom = zooms[index];
    caption.textContent = `Rank ${zoom.rank} spends ${seconds(zoom.seconds)} in this call, ${
        seconds(zoom.start)} into the run.${
        zoom.callsLeftOut > 0 ?
            ` The shortest ${plural(zoom.callsLeftOut, 'call')} and their messages are left out.` :
            ''}`;
    reset();
  });
  return section(
      'zoom', 'Longest waits', 'From the trace. Drag or click to zoom in.',
      html('div', {class: 'tools'}, choice, action('Reset', reset)), caption,
      html(
          'figure', {},
          html(
              'figcaption', {}, swatch('waiting', 'calls at this site'), swatch('transfer', 'other calls'),
              swatch('band', 'outside MPI'), swatch('peak', 'message, with a dot where it arrives')),
          picture));
}
