/* exported matrixChart, sizeChart */

/** @type {(data: PageData, showsBytes: boolean, scale: HTMLElement) => SVGElement} */
function drawMatrix(data, showsBytes, scale) {
  const {cells, side, width} = data.traffic;
  const plot = newPlot(520, 494, 'Messages from rank to rank');
  const values = cells.map((cell) => cell[showsBytes ? 3 : 2]);
  const most = values.reduce((a, b) => Math.max(a, b), 1);
  const least = values.reduce((a, b) => Math.min(a, b), most);
  // A linear scale would show the busiest links alone.
  const isLogarithmic = most > 100 * least;
  /** @type {(value: number) => number} */
  const level = (value) =>
      isLogarithmic ? Math.log((value + 1) / (least + 1)) / Math.log((most + 1) / (least + 1)) : value / most;
  heatMap(plot, side, side, (paint) => cells.forEach(([from, to], i) => paint(to, from, level(values[i]))));
  const ticks = rankTicks(data.worldSize, side * width, 8);
  addYAxis(plot, ticks.map(([place, label]) => [1 - place, label]), 'sender');
  addXAxis(plot, ticks, width === 1 ? 'receiver' : `receiver, in sums of ${width} by ${width}`);
  addTips(plot, (x, y) => {
    const [from, to] = [Math.floor(y * side), Math.floor(x * side)];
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
  const picture = html('div');
  const scale = html('span');
  const choice =
      toggle(['bytes', 'messages'], (index) => picture.replaceChildren(drawMatrix(data, index === 0, scale)));
  return html(
      'figure', {id: 'matrix'}, html('h3', {}, 'Who sends to whom'), html('figcaption', {}, choice, scale),
      picture);
}

/**
 * A row for each power of two, with a bar for each kind of transfer.
 * @param {Traffic} traffic
 */
function sizeChart(traffic) {
  const totals = traffic.messageSizes.map((messages, bucket) => messages + traffic.otherSizes[bucket]);
  const tallest = Math.max(...totals);
  /** @type {(style: string, amount: number) => Child} */
  const bar = (style, amount) =>
      amount > 0 && html('i', {class: style, style: `width:${100 * amount / tallest}%`});
  const rows = totals.map((total, bucket) => {
    if (total === 0) return null;
    const label = bucket === 0 ? 'empty' : `from ${bytes(2 ** (bucket - 1))}`;
    const [messages, others] = [traffic.messageSizes[bucket], traffic.otherSizes[bucket]];
    return withTip(
        html(
            'div', {class: 'size'}, html('span', {}, label),
            html('span', {class: 'track'}, bar('mpi', messages), bar('other', others)),
            html('span', {}, count(total))),
        () => [label, `${count(messages)} point-to-point`, `${count(others)} others`]);
  });
  return html(
      'figure', {id: 'sizes'}, html('h3', {}, 'Sizes sent'),
      html(
          'figcaption', {}, swatch('mpi', 'point-to-point'),
          swatch('other', 'collective, one-sided or file')),
      ...rows);
}
