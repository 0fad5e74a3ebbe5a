import { questionOf } from '../../data/chat.js';
import { describeRejection } from '../../data/rejection.js';
import type { DryRun } from '../../train/dry-run.js';
import { formatBytes } from '../../util/bytes.js';
import { stringify } from '../../util/libraries/yaml.js';
import { excerpt } from '../../util/text.js';
import { duration, indent, percent, table } from '../output.js';

const LISTED = 3;
/** Of the first example, whose every part shows both its ends: lines in all and in a stretch, and characters in a line. */
const [SHOWN_LINES, STRETCH_LINES, SHOWN_CHARACTERS] = [36, 8, 240];

const quoted = (text: string): string => JSON.stringify(excerpt(text, 70));

function describeData({ dataset }: DryRun): string[] {
  const { rows, usable, validation, test, rejected, duplicates, overlaps, unused_columns: unused } = dataset;
  const found = overlaps.filter(({ count }) => count > 0);
  const clean = overlaps.filter(({ count }) => count === 0).map(({ bench }) => bench);
  return [
    `Data: ${rows} rows, ${usable} usable; held out: ${validation} validation, ${test} test`,
    ...indent([
      ...(dataset.parts.length === 0 ? [`checker: ${dataset.checker}`] : []),
      ...(unused.length > 0
        ? [`unused columns (rewards may still read them): ${excerpt(unused.join(', '), SHOWN_CHARACTERS)}`]
        : []),
      `${rejected.length} rejected`,
      ...indent(rejected.slice(0, LISTED).map(describeRejection)),
      ...(rejected.length > LISTED ? ['  (--json lists them all)'] : []),
      `${dataset.too_long} over the limit of ${dataset.token_limit} tokens; the longest prompt kept has ${dataset.longest_prompt}`,
      ...(dataset.without_reply > 0 ? [`${dataset.without_reply} with no completion to learn from`] : []),
      `${duplicates.count} duplicates; ${duplicates.unique_prompts} unique prompts, ${duplicates.conflicting} with conflicting answers`,
      ...indent(duplicates.examples.slice(0, LISTED).map(({ prompt, times }) => `${times} times: ${quoted(prompt)}`)),
      ...found.flatMap(({ bench, count, examples }) => [
        `${count} overlap with the benchmark ${bench}`,
        ...indent(examples.slice(0, LISTED).map(({ id, question }) => `${id}: ${quoted(question)}`)),
      ]),
      ...(clean.length > 0 ? [`no overlap with ${clean.join(', ')}`] : []),
      ...(dataset.overlap_not_checked.length > 0
        ? [`overlap not checked (not downloaded): ${dataset.overlap_not_checked.join(', ')}`]
        : []),
    ]),
  ];
}

function describeParts({ dataset: { parts } }: DryRun): string[] {
  if (parts.length === 0) return [];
  const rows = parts.map(({ name, share, usable, epochs, validation, test, checker, rewards, first }) => [
    name,
    percent(share),
    ...[usable, epochs.toFixed(2), validation, test].map(String),
    checker,
    rewards.join(', '),
    first ? quoted(questionOf(first.prompt)) : '-',
  ]);
  const headings = ['part', 'share', 'usable', 'epochs', 'validation', 'test', 'checker', 'rewards', 'first prompt'];
  return ['', ...indent(table([headings, ...rows]))];
}

function bothEnds<T>(items: readonly T[], most: number, gap: (count: number) => T): T[] {
  if (items.length <= most + 1) return [...items];
  return [...items.slice(0, most / 2), gap(items.length - most), ...items.slice(-most / 2)];
}

function shortened(text: string, most: number): string {
  return bothEnds(text.split('\n'), most, (count) => `[${count} more lines]`)
    .map((line) => bothEnds([...line], SHOWN_CHARACTERS, () => ' [...] ').join(''))
    .join('\n');
}

function describeExample({ example: { text, spans, answer }, prompt }: DryRun, full: boolean): string[] {
  const edges = [0, ...spans.flat()];
  const stretches = edges.map((edge, at) => {
    const whole = text.slice(edge, edges[at + 1]);
    const own = full ? whole : shortened(whole, spans.length > 0 ? STRETCH_LINES : SHOWN_LINES);
    return at % 2 === 1 ? `⟦${own}⟧` : own;
  });
  const shown = bothEnds(stretches.join('').split('\n'), full ? Infinity : SHOWN_LINES + 2, () => '[more turns]');
  return [
    spans.length > 0 ? 'First example, with what is trained on in ⟦ ⟧:' : `First prompt (${prompt.ids.length} tokens):`,
    ...shown.map((line) => `  | ${line}`),
    ...indent([
      ...(answer === null ? [] : [`gold answer: ${full ? JSON.stringify(answer) : quoted(answer)}`]),
      ...(full ? [`prompt ids: ${prompt.ids.join(' ')}`, `stop ids: ${prompt.stop_ids.join(' ')}`] : []),
    ]),
  ];
}

function describeTraining({ recipe }: DryRun): string[] {
  const losses = `losses: ${recipe.losses.map(({ name }) => name).join(', ')}`;
  const training = `Training: ${recipe.type === 'rl' ? recipe.algorithm.type : recipe.type}, lr ${recipe.train.lr}; ${losses}`;
  if (recipe.type !== 'rl') return [training];
  const { rollout, rewards } = recipe;
  return [
    training,
    `Rewards: ${rewards.map(({ name, weight }) => (typeof weight === 'number' && weight !== 1 ? `${name} x ${weight}` : name)).join(', ')}`,
    `Sampling: ${rollout.prompts} prompts x ${rollout.group} completions of up to ${rollout.max_tokens} tokens; ` +
      `temperature ${rollout.temperature}, top_k ${rollout.top_k}, top_p ${rollout.top_p}` +
      (rollout.min_p ? `, min_p ${rollout.min_p}` : ''),
  ];
}

function describeStage({ name, steps, epochs, cached }: DryRun['stages'][number]): string {
  return `${name} (${cached ? 'cached' : `${steps} steps, ${Number(epochs.toPrecision(3))} epochs`})`;
}

function describeDisk({ disk: { checkpoints, cache, database, free } }: DryRun): string {
  return (
    `Disk: checkpoints up to ${formatBytes(checkpoints.peak)}, of which ${formatBytes(checkpoints.kept)} stay; ` +
    `${cache > 0 ? `stage cache ${formatBytes(cache)}; ` : ''}database up to ${formatBytes(database)}` +
    (Number.isFinite(free) ? `; ${formatBytes(free)} free` : '')
  );
}

function describeTime({ stages }: DryRun): string[] {
  const timed = stages.flatMap(({ name, seconds }) => (seconds ? { name, ...seconds } : []));
  if (timed.length === 0) return [];
  const rough = (seconds: number): string => duration(Math.max(1, Number(seconds.toPrecision(2))));
  const spans = timed.map(({ name, short, long }) => `${name} ${[...new Set([short, long].map(rough))].join(' to ')}`);
  const isOpen = timed.some(({ short, long }) => short < long);
  return [
    `Time: roughly ${spans.join(', ')}`,
    ...indent([
      "at this device's speed just now, without rewards, tools, retries or saving",
      ...(isOpen ? ["completions' lengths are unknown: a range is from a quarter of max_tokens to all of it"] : []),
    ]),
  ];
}

export function describeDryRun(result: DryRun, full = false): string[] {
  const { recipe, model, memory, stages } = result;
  const resolved = (): string[] => stringify(recipe, { aliasDuplicateObjects: false }).trimEnd().split('\n');
  return [
    ...(full ? ['Recipe:', ...indent(resolved()), ''] : []),
    ...describeData(result),
    ...describeParts(result),
    '',
    ...describeExample(result, full),
    '',
    `Model: ${(model.parameters / 1e6).toFixed(1)}M parameters, context ${model.context}, on ${model.device}`,
    ...describeTraining(result),
    `Stages: ${stages.map(describeStage).join(', ')}`,
    `Memory: expected peak ${formatBytes(memory.expected_peak)} of a budget of ${formatBytes(memory.budget)}; ` +
      `micro-batches of ${memory.micro_batch} tokens${memory.recompute ? ', with recomputation' : ''}`,
    describeDisk(result),
    ...describeTime(result),
    ...(full ? [] : ['', 'Add --full for the resolved recipe and the whole example.']),
  ];
}
