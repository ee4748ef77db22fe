/* exported metadataSection */

/** @param {PageData['metadata']} metadata */
function metadataSection({differing, shared}) {
  /** @param {DifferingKey} key */
  const valuesOf = ({values, total}) =>
      [...values.map(([ranks, value]) => html('span', {}, html('small', {}, ranks), value)),
       total > values.length && html('small', {}, `and ${plural(total - values.length, 'other value')}`)];
  /** @param {DifferingKey[]} keys */
  const differences = (keys) =>
      pairList(keys.map((each) => [each.key, html('div', {class: 'values'}, ...valuesOf(each))]));
  /** @type {(amount: number, label: string, content: HTMLElement) => Child} */
  const folded = (amount, label, content) =>
      amount > 0 && html('details', {}, html('summary', {}, `${plural(amount, 'key')} ${label}`), content);
  const telling = differing.filter((key) => !key.alwaysDiffers);
  const routine = differing.filter((key) => key.alwaysDiffers);
  return section(
      'metadata', 'Metadata', telling.length > 0 ? 'What differs between ranks.' : 'The ranks are alike.',
      differences(telling), folded(routine.length, 'with process ids and times', differences(routine)),
      folded(shared.length, 'with one value on every rank', pairList(shared)));
}
