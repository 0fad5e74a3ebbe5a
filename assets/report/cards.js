// A rollout or an evaluated sample. Text reaches the page only as text nodes.
const figure = (value) => (value === null ? 'missing' : String(Number(value.toPrecision(3))));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function score([name, { value, extracted, reason }]) {
  const notes = [extracted && `extracted ${extracted}`, reason].filter(Boolean).join('; ');
  return element('div', '', `${name} `, element('b', '', figure(value)), element('span', 'quiet', ` ${notes}`));
}

const partsOf = ({ text, spans, advantage }) => spans ?? [{ text, advantage }];

/** A reply's own largest advantage, or 1 where they are all the same. */
function scaleOf(rollout) {
  const values = new Set((rollout.turns ?? [rollout]).flatMap(partsOf).flatMap(({ advantage }) => advantage ?? []));
  return Math.max(values.size > 1 ? 0 : 1, ...[...values].map(Math.abs));
}

function colouredReply(reply, largest) {
  if (!reply.spans && !reply.advantage) return [reply.text];
  return partsOf(reply).map((part) => {
    const kind = part.advantage === null ? 'quiet' : part.advantage > 0 ? 'credit' : 'blame';
    const made = element('span', `${kind}${part.text ? '' : ' stop'}`, part.text);
    made.style.setProperty('--strength', `${(45 * Math.abs(part.advantage ?? 0)) / (largest || 1)}%`);
    made.title = part.advantage === null ? 'given, or not trained on' : `advantage ${figure(part.advantage)}`;
    return made;
  });
}

function conversation(rollout) {
  const largest = scaleOf(rollout);
  if (!rollout.turns) return element('pre', 'reply', ...colouredReply(rollout, largest));
  const said = rollout.turns.flatMap((turn, at) => {
    const { calls, observation, reward, advantage } = turn;
    const facts = [
      `Turn ${at + 1}`,
      ...(reward === null ? [] : [`reward ${figure(reward)}`]),
      ...(advantage === null ? [] : [`advantage ${figure(advantage)}`]),
    ];
    const speaker = calls.map(({ name, failed }) => `${name || 'a call'}${failed ? ' (failed)' : ''}`).join(', ');
    const bubble = (kind, label, ...words) =>
      element('div', kind, element('div', 'quiet', label), element('pre', '', ...words));
    return [
      bubble('turn', facts.join(' · '), ...colouredReply(turn, largest)),
      observation ? bubble('observation', speaker || 'Environment', observation) : '',
    ];
  });
  return element('div', 'reply conversation', ...said);
}

function stepTable(steps) {
  if (steps.length === 0) return '';
  const names = [...new Set(steps.flatMap(({ rewards }) => Object.keys(rewards)))];
  const row = (tag, [words, ...numbers]) =>
    element('tr', '', element(tag, 'words', words), ...numbers.map((cell) => element(tag, 'number', cell)));
  const rows = steps.map(({ text, advantage, rewards }) =>
    row('td', [
      text,
      ...names.map((name) => (rewards[name] === undefined ? '' : figure(rewards[name]))),
      advantage === null ? '–' : figure(advantage),
    ]),
  );
  const table = element('table', '', row('th', ['Step', ...names, 'Advantage']), ...rows);
  return element('details', 'steps', element('summary', '', 'Steps'), table);
}

function card(sample, { kind, run, colour, systems }) {
  const { step, group, correct, reward, advantage, tokens, finish, answer, failed_checks: failed = [] } = sample;
  const isRollout = kind === 'rollouts';
  const verdict = correct ? 'correct' : 'wrong';
  const system = systems[sample.system];
  const facts = [
    ...(isRollout || reward !== null ? [`reward ${figure(reward)}`] : []),
    ...(isRollout ? [advantage === null ? 'not trained on' : `advantage ${figure(advantage)}`] : []),
    `${tokens} tokens${finish === 'stop' ? '' : `, ended by ${finish}`}`,
  ];
  return element(
    'article',
    '',
    element(
      'div',
      'heading',
      element('span', `badge ${colour}`, run),
      element('span', 'quiet', `step ${step}, ${isRollout ? 'group' : 'problem'} ${group}, sample ${sample.sample}`),
      correct === null ? '' : element('span', `verdict ${verdict}`, verdict),
    ),
    system === undefined
      ? ''
      : element('details', 'system', element('summary', '', 'System prompt'), element('pre', '', system)),
    element('pre', 'prompt', sample.prompt ?? `(${sample.problem_id}: the bench is gone or has changed)`),
    conversation(sample),
    stepTable(sample.steps),
    element(
      'footer',
      '',
      answer === null ? '' : element('div', '', 'answer ', element('b', '', answer)),
      failed.length === 0 ? '' : element('div', '', 'failed ', element('b', '', failed.join(', '))),
      ...Object.entries(sample.rewards).map(score),
      element('div', 'quiet', facts.join(' · ')),
    ),
  );
}

export { card };
