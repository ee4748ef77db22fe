/* exported messageSection */

/** @type {(data: PageData, showsBytes: boolean, scale: HTMLElement, room: number) => SVGElement} */
function drawMatrix(data, showsBytes, scale, room) {
  const {cells, side, width} = data.traffic;
  const plot = newPlot(room, Math.min(room - 30, 480), 'Messages from rank to rank');
  const values = cells.map((cell) => cell[showsBytes ? 3 : 2]);
  const most = values.reduce((a, b) => Math.max(a, b), 1);
  const least = values.reduce((a, b) => Math.min(a, b), most);
  // A linear scale would show the busiest links alone.
  const isLogarithmic = most > 100 * least;
  /** @type {(value: number) => number} */
  const level = (value) =>
      isLogarithmic ? Math.log((value + 1) / (least + 1)) / Math.log((most + 1) / (least + 1)) : value / most;
  heatMap(
      plot, side, side,
      (paint) => cells.forEach(([from, to], i) => paint(to, from, heatColour(level(values[i])))));
  const ticks = rankTicks(data.worldSize, side * width, room < 450 ? 4 : 8);
  addYAxis(plot, ticks.map(([place, label]) => [1 - place, label]), 'sender');
  addXAxis(plot, ticks, width === 1 ? 'receiver' : `receiver, in sums of ${width} by ${width}`);
  addCursor(plot, evenEdges(side), evenEdges(side), (to, from) => {
    const cell = cells.find((each) => each[0] === from && each[1] === to);
    return [
      `${rankRange(from, width, data.worldSize)} to ${rankRange(to, width, data.worldSize)}`,
      cell ? `${plural(cell[2], 'message')}, ${bytes(cell[3])}` : 'no messages'
    ];
  });
  const format = showsBytes ? bytes : count;
  scale.replaceChildren(
      heatScale(format(isLogarithmic ? least : 0), format(most) + (isLogarithmic ? ', log scale' : '')));
  return plot.svg;
}

/** @param {PageData} data */
function matrixChart(data) {
  const picture = html('div', {class: 'picture'});
  const scale = html('span');
  const choice = toggle(
      ['bytes', 'messages'],
      (index) => fitted((room) => drawMatrix(data, index === 0, scale, room), picture));
  return html(
      'figure', {id: 'matrix'}, html('h3', {}, 'Who sends to whom'), html('figcaption', {}, choice, scale),
      picture);
}

/**
 * A row for each power of two.
 * @type {(id: string, title: string, amounts: number[], style: string) => Child}
 */
function sizeChart(id, title, amounts, style) {
  const tallest = largest(amounts);
  const rows = amounts.map(
      (amount, bucket) => amount > 0 &&
          html('div', {class: 'size'},
               html('span', {}, bucket === 0 ? 'empty' : `from ${bytes(2 ** (bucket - 1))}`),
               track(style, amount / tallest), html('span', {}, count(amount))));
  return tallest > 0 && html('figure', {id}, html('h3', {}, title), ...rows);
}

/** @param {PageData} data */
function messageSection(data) {
  const {traffic} = data;
  const links = traffic.links.total;
  const sizes = [
    sizeChart('sizes', 'Sizes of point-to-point messages', traffic.messageSizes, 'transfer'),
    sizeChart(
        'other-sizes', 'Sizes sent by collective, one-sided and file calls', traffic.otherSizes, 'other')
  ];
  if (links === 0 && !sizes.some(Boolean)) return null;
  const messages = plural(traffic.messages, 'point-to-point message');
  const hint = links === 0 ? '' : `${messages} with ${bytes(traffic.bytes)}, over ${plural(links, 'link')}.`;
  const busiest =
      links > 0 && html('div', {id: 'links'}, html('h3', {}, 'Busiest links'), linkTable(traffic.links));
  return section(
      'messages', 'Messages', wholeRunHint(hint),
      html('div', {class: 'pair'}, links > 0 && matrixChart(data), html('div', {}, ...sizes, busiest)));
}
