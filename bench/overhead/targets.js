// The targets, judged on `figure(row, framework, field)`, which is undefined for what was not measured.
const PEERS = ['pi', 'pi-next', 'ai', 'langchain', 'openai-agents'];

export const round = (value) => (value >= 100 ? Math.round(value).toLocaleString('en') : value.toPrecision(3));

export function targets(figure) {
  /** The best of those that were measured. To miss it is a miss; to beat it counts only if all were. */
  function best(row, field, names) {
    const measured = names.filter((name) => figure(row, name, field) !== undefined);
    const [name] = measured.sort((a, b) => figure(row, a, field) - figure(row, b, field));
    return { bound: figure(row, name, field), of: name, partial: measured.length < names.length };
  }
  const times = (factor, value, of) => ({ bound: value && factor * value, of: `${factor} times ${of}` });
  const steps = (name, note) => [
    [
      `CPU ms a step over 1,000 steps${note}`,
      figure('steps-1000', name, 'cpuMs'),
      times(1.5, figure('steps-1000', 'pi', 'cpuMs'), 'pi'),
    ],
    [
      `CPU ms a step at 10,000 steps${note}`,
      figure('steps-10000', name, 'cpuMs'),
      times(1.5, figure('steps-1000', name, 'cpuMs'), 'that at 1,000'),
    ],
  ];
  const all = [
    ...steps('haltwise', ''),
    ...steps('haltwise-json', ', JSON Schema'),
    ...steps('haltwise-reads', ', reading'),
    [
      '1,000 runs at once, s',
      figure('runs-1000', 'haltwise', 'seconds'),
      times(1.5, figure('runs-1000', 'pi', 'seconds'), 'pi'),
    ],
    [
      '1,000 runs at once, MB',
      figure('runs-1000', 'haltwise', 'mb'),
      times(1.5, figure('runs-1000', 'pi', 'mb'), 'pi'),
    ],
    ['10,000 runs at once, MB', figure('runs-10000', 'haltwise', 'mb'), { bound: 1024, of: '1 GB' }],
    ['Import, ms', figure('import', 'haltwise', 'ms'), best('import', 'ms', PEERS)],
    ['haltwise --help, ms', figure('help', 'haltwise', 'ms'), times(2, figure('help', 'bare', 'ms'), 'a bare start')],
  ];
  return all.flatMap(([title, value, { bound, of, partial }]) => {
    if (value === undefined) return [];
    if (bound === undefined) return [[title, round(value), 'not measured', 'not judged']];
    const verdict = value > bound ? 'MISSED' : partial ? 'met among the peers that ran' : 'met';
    return [[title, round(value), `${round(bound)} (${of})`, verdict]];
  });
}
