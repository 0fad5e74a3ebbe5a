import type { Sample, SamplesResult } from '../../report/sample.js';
import { splitPrompt } from '../../report/search.js';
import { greatest } from '../../util/numbers.js';
import { padded, table, widthOf } from '../output.js';
import type { Line, Styled } from '../output.js';

const figure = (value: number | null): string => (value === null ? 'missing' : String(Number(value.toPrecision(4))));
const count = (value: number): string => value.toLocaleString('en');

function describeScore({ value, extracted, reason }: Sample['rewards'][string]): string {
  const found = extracted === null ? 'nothing' : JSON.stringify(extracted);
  const notes = [...(extracted === undefined ? [] : [`extracted ${found}`]), ...(reason ? [reason] : [])];
  return `${figure(value)}${notes.length > 0 ? `  (${notes.join('; ')})` : ''}`;
}

// Backgrounds among a terminal's 256 colours, from faint to strong. The text on them is black.
const SHADES = { up: [194, 157, 120, 83], down: [224, 217, 210, 203] };
const DIM = [2];
const MOST_STEPS = 40;
const LONGEST_STEP = 60;

function styleOf(advantage: number | null, largest: number): Styled['style'] {
  if (!advantage) return advantage === null ? DIM : undefined;
  const shades = SHADES[advantage > 0 ? 'up' : 'down'];
  return [30, 48, 5, shades[Math.ceil((shades.length * Math.abs(advantage)) / largest) - 1]!];
}

/** A completion's own largest advantage, or 1 where they are all the same. */
function scaleOf({ spans }: Sample): number {
  const values = new Set(spans?.flatMap(({ advantage }) => advantage ?? []));
  return greatest([values.size > 1 ? 0 : 1, ...[...values].map(Math.abs)]);
}

/** By line. */
function colouredCompletion({ text, spans }: Pick<Sample, 'text' | 'spans'>, largest: number): Styled[][] {
  if (!spans || text === '') return (text || '(empty)').split(/\r?\n/).map((line) => [{ text: line }]);
  const lines: Styled[][] = [[]];
  for (const { text: own, advantage } of spans) {
    const style = spans.length === 1 && advantage === null ? undefined : styleOf(advantage, largest);
    for (const [at, piece] of own.split(/\r?\n/).entries()) {
      if (at > 0) lines.push([]);
      if (piece) lines.at(-1)!.push({ text: piece, style });
    }
  }
  return lines;
}

type Row = [label: string, content: string | Styled[][] | null];

function describeCompletion(sample: Sample): Row[] {
  const largest = scaleOf(sample);
  if (!sample.turns) return [['completion', colouredCompletion(sample, largest)]];
  return sample.turns.flatMap((turn, at): Row[] => {
    const { calls, observation, reward, advantage } = turn;
    const speaker = calls.length === 0 ? 'sees' : calls.some(({ failed }) => failed) ? 'failed' : 'result';
    const credit = [
      ...(reward === null ? [] : [figure(reward)]),
      ...(reward === null || advantage === null ? [] : [`advantage ${figure(advantage)}`]),
    ];
    return [
      [`turn ${at + 1}`, colouredCompletion(turn, largest)],
      [`  ${speaker}`, observation ? observation.split(/\r?\n/).map((text) => [{ text, style: DIM }]) : null],
      ['  reward', credit.join(', ') || null],
    ];
  });
}

function describeSteps({ steps }: Sample): string | null {
  if (steps.length === 0) return null;
  const names = [...new Set(steps.flatMap(({ rewards }) => Object.keys(rewards)))];
  const rows = steps
    .slice(0, MOST_STEPS)
    .map(({ text, advantage, rewards }, at) => [
      String(at + 1),
      ...names.map((name) => (rewards[name] === undefined ? '' : figure(rewards[name]))),
      advantage === null ? '-' : figure(advantage),
      text.trim().replace(/\s+/g, ' ').slice(0, LONGEST_STEP),
    ]);
  const more = steps.length > MOST_STEPS ? [`and ${steps.length - MOST_STEPS} more, which --json gives`] : [];
  return [...table([['', ...names, 'advantage', ''], ...rows]), ...more].join('\n');
}

/** `systems` are the system prompts that have been shown, which are not shown again. */
function describeSample(sample: Sample, evaluated: boolean, systems: string[]): Line[] {
  const { step, group, prompt, answer, tokens, finish, correct, reward, advantage, rewards } = sample;
  const facts = [
    ...(sample.origin && sample.origin !== 'try' ? [sample.origin] : []),
    ...(correct === null ? [] : [correct ? 'correct' : 'wrong']),
    ...(evaluated && reward === null ? [] : [`reward ${figure(reward)}`]),
    ...(evaluated ? [] : [advantage === null ? 'not trained on' : `advantage ${figure(advantage)}`]),
    `${tokens} tokens${finish === 'stop' ? '' : `, ended by ${finish}`}`,
  ];
  const { system, rest } = splitPrompt(prompt ?? `(${sample.problem_id}: the bench is gone or has changed)`);
  const isRepeated = system !== undefined && systems.includes(system);
  if (system !== undefined && !isRepeated) systems.push(system);
  const rows: Row[] = [
    [
      systems.length > 1 ? `system ${systems.indexOf(system!) + 1}` : 'system',
      isRepeated ? [[{ text: '(as above)', style: DIM }]] : (system ?? null),
    ],
    ['prompt', rest],
    ...describeCompletion(sample),
    ['steps', describeSteps(sample)],
    ['answer', answer],
    ['failed', sample.failed_checks?.join(', ') || null],
    ...Object.entries(rewards).map(([name, score]): [string, string] => [name, describeScore(score)]),
  ];
  const margin = Math.max(...rows.map(([label, content]) => (content === null ? 0 : widthOf(label))));
  const linesOf = (content: Row[1]): Styled[][] =>
    typeof content === 'string' ? content.split(/\r?\n/).map((text) => [{ text }]) : (content ?? []);
  return [
    `step ${step}, ${evaluated ? 'problem' : 'group'} ${group}, sample ${sample.sample}: ${facts.join(', ')}`,
    // The bar keeps a model's text from passing for rlr's own.
    ...rows.flatMap(([label, content]) =>
      linesOf(content).map((line, at) => [{ text: `  ${padded(at === 0 ? label : '', margin)} │ ` }, ...line]),
    ),
    '',
  ];
}

export function describeSamples({ run, bench, searched, matched, samples }: SamplesResult): Line[] {
  const what = bench === null ? `rollouts of ${run}` : `samples of ${run} on ${bench}`;
  const more = samples.length < matched ? ` These are the first ${samples.length}; --limit shows more.` : '';
  const systems: string[] = [];
  return [
    ...samples.flatMap((sample) => describeSample(sample, bench !== null, systems)),
    `${count(matched)} of ${count(searched)} ${what} matched.${more}`,
  ];
}
