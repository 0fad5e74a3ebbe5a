// The user's own files as training, validation and test problems.
import { existsSync } from 'node:fs';
import { UserError } from '../util/errors.js';
import { selected, visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';
import { nearest, suggest } from '../util/suggest.js';
import { benchBehind } from './catalog.js';
import { choicesOf } from './choices.js';
import { applyTemplates, unfillable } from './column-templates.js';
import { detectLayout, hasColumn, isImplicit, sampleOf } from './layout.js';
import { applyMap } from './map.js';
import type { Table } from './map.js';
import { valueAt } from './names.js';
import { needsAnswer, rowName, toProblemSet } from './problem-set.js';
import type { ProblemSet } from './problem-set.js';
import { DATA_FILE } from './rows.js';
import { openHeldOutRows, openSource } from './sources.js';
import { templatesOf } from './spec.js';
import type { Reading, SourceSpec } from './spec.js';
import { heldOutRows, sideOf, sidesOf, splitNameOf } from './split-column.js';
import type { Splits } from './split.js';
import { isCommon } from './stray.js';
import { placeholdersOf } from './template.js';
import { holdsTests } from './test-forms.js';
import { hasTests } from './tests.js';
import type { HeldOutSplit, Row } from './types.js';

const MOST_NAMED_SPLITS = 100;

/** A bare word that is no file was probably meant to be a built-in name. */
export function refuseUnknownName(source: string, what: string, names: readonly string[]): void {
  if (source.includes('://') || existsSync(source) || DATA_FILE.test(source)) return;
  const name = source.split(/[/\\]/).at(-1)!;
  if (name !== source && nearest(name, names) === undefined) return;
  throw new UserError(`"${name}" is neither a built-in ${what} nor a file.${suggest(name, names)}`);
}

/** `marks`: the rows are of several splits, and a column says which are held out. */
async function chooseSplit(
  rows: List<Row>,
  { source, split }: SourceSpec,
  supervision: Supervision,
): Promise<{ rows: List<Row>; marks?: boolean }> {
  const named = new Set<string>();
  const chosen: number[] = [];
  const sides = new Set<ReturnType<typeof sideOf>>();
  await visit(rows, supervision.signal, ({ values }, at) => {
    const name = splitNameOf(values);
    if (name === undefined) return void sides.add(undefined);
    const side = sideOf(name);
    sides.add(side);
    if (named.size < MOST_NAMED_SPLITS) named.add(name);
    if (split === undefined ? side : name === split) chosen.push(at);
  });
  const splits = [...named];
  if (split === undefined) {
    const trained = splits.filter((name) => sideOf(name) === (sides.has('train') ? 'train' : undefined));
    if (trained.length > 1)
      supervision.reporter.warn(`${source} has the splits ${trained.join(', ')}. Set dataset.split to train on one.`);
    const marks = sides.has('validation') || sides.has('test');
    if (!sides.has('train') || !sides.has(undefined)) return { rows, marks };
    const others = `${rows.length - chosen.length} rows of ${source} are left out`;
    supervision.reporter.warn(`${others}, since their "split" is none of train, validation and test.`);
    return { rows: selected(rows, chosen), marks };
  }
  if (chosen.length > 0) return { rows: selected(rows, chosen) };
  // Hub datasets call a lone file "train".
  if (splits.length === 0 && (split === 'train' || source.split(/[/\\]/).at(-1)!.includes(split))) return { rows };
  const hint = splits.length > 0 ? suggest(split, splits) : ' It has no "split" column.';
  throw new UserError(`this file has no split "${split}".${hint}`, { file: source });
}

export interface OwnData extends ProblemSet {
  /** The entries on each side, where a `split` column holds some out. */
  marked?: Splits<number[]>;
  /** With the source's own defaults. */
  spec?: SourceSpec;
}

export async function loadOwnData(asked: SourceSpec, supervision: Supervision): Promise<OwnData> {
  const { source } = asked;
  const { rows: given, spec, isSplit } = await openSource(asked, supervision);
  const { rows: all, reading } = await applyMap({ rows: given, reading: spec }, source, supervision);
  const { rows, marks } = isSplit ? { rows: all } : await chooseSplit(all, spec, supervision);
  const set = { ...(await toProblemSet({ rows, reading }, source, supervision)), spec };
  // Nothing runs a model's code unless the recipe asks for it.
  if (set.checker === 'none' && spec.checker === undefined && hasTests(set.entries.at(0)!.problem)) {
    const advice = 'Set dataset.checker to tests to run its tests, or to none.';
    supervision.reporter.warn(`${spec.source} has no answers, so accuracy is not measured. ${advice}`);
  }
  if (!marks) return set;
  return { ...set, marked: await sidesOf(set.entries, ({ problem }) => problem.columns, supervision.signal) };
}

async function openHeldOut(
  file: string,
  side: HeldOutSplit,
  like: Reading,
  supervision: Supervision,
  mapIfItFits = false,
): Promise<Table> {
  const given = await openHeldOutRows(file, side, like, supervision);
  const { rows, reading } = await applyMap({ rows: given, reading: like }, file, supervision, mapIfItFits);
  return { rows: await heldOutRows(rows, side, supervision.signal), reading };
}

/** The hub's datasets write a hidden label as -1. */
function hidesAnswers(table: Table, file: string): boolean {
  const { rows, reading } = applyTemplates(table, file);
  const column = reading.fields?.answer ?? detectLayout(rows, file, reading).answer;
  return (
    !column ||
    sampleOf(rows).every(({ values }) =>
      /^(""|null|\[\]|-1|"-1")$/.test(JSON.stringify(valueAt(values, column) ?? null)),
    )
  );
}

/** With `mayBeUnlabelled`, rows that hide their answers, as a contest's do, give no problems. */
export async function loadHeldOutFile(
  file: string,
  side: HeldOutSplit,
  reading: Reading,
  supervision: Supervision,
  mayBeUnlabelled = false,
): Promise<ProblemSet> {
  const table = await openHeldOut(file, side, reading, supervision);
  if (mayBeUnlabelled && needsAnswer(reading.checker) && hidesAnswers(table, file)) {
    supervision.reporter.warn(`${file} has no answers, so it is not evaluated on.`);
    return { entries: [], hashes: new Float64Array(), rejected: [], checker: 'none', unusedColumns: [] };
  }
  const set = await toProblemSet(table, file, supervision);
  const [first] = set.rejected;
  if (first) {
    const count = `${set.rejected.length} of its rows cannot be used`;
    supervision.reporter.warn(`${file}: ${count}. At ${rowName(first.id, first.line)}, ${first.reason}.`);
  }
  return set;
}

/** The parts of another dataset's way of reading that these rows have the columns for. */
export function readingThatFits(given: List<Row>, like: Reading): Reading {
  const fields: Reading['fields'] = Object.fromEntries(
    Object.entries(like.fields ?? {}).filter(([, name]) => !name || hasColumn(given, name)),
  );
  const [{ prompt, ...others }, unfit] = [templatesOf(like), unfillable(given, like)];
  const fitting = Object.fromEntries(Object.entries(others).filter(([part]) => !unfit.includes(part)));
  const { rows, reading } = applyTemplates({ rows: given, reading: { fields, template: fitting } }, '');
  const { choices, answer } = detectLayout(rows, '', reading);
  const canFill = (name: string): boolean =>
    name === 'choices' ? choices !== undefined : isImplicit(name) || hasColumn(rows, name);
  const template = { ...fitting, prompt: placeholdersOf(prompt ?? '').every(canFill) ? prompt : undefined };
  const sample = sampleOf(rows);
  const hasOptions = choices && isCommon(sample, ({ values }) => choicesOf(values, choices.column));
  const open = answer && !hasOptions;
  const fits = { math: open, exact: open, f1: open, qa: open, json: open, choice: hasOptions, environment: !answer };
  const checker = Object.entries(fits).some(([name, fit]) => fit && name === like.checker) ? like.checker : undefined;
  const hasGolds = answer && isCommon(sample, ({ values }) => !holdsTests(answer, valueAt(values, answer)));
  const tested =
    (like.checker === 'tests' || !hasGolds) &&
    isCommon(sample, ({ values }) => hasTests({ columns: values, testsColumn: fields.tests }));
  const { system, sandbox, tolerance, map, written } = like;
  return { fields, map, written, template, system, checker: tested ? 'tests' : checker, sandbox, tolerance };
}

/** Why `readingThatFits` dropped a template. */
export function describeLack(file: string, rows: List<Row>, template = ''): string {
  const names = new Set(placeholdersOf(template).filter((name) => !isImplicit(name) && !hasColumn(rows, name)));
  return `${file} lacks columns that the run's template needs${names.size > 0 ? ` (${[...names].join(', ')})` : ''}`;
}

export async function loadLike(
  file: string,
  like: Reading & { source?: string },
  supervision: Supervision,
): Promise<{ set: ProblemSet; reading: Reading }> {
  const usualTemplate = benchBehind(like.source ?? '')?.template;
  const { rows, reading: wanted } = await openHeldOut(file, 'test', { ...like, usualTemplate }, supervision, true);
  const reading = readingThatFits(rows, wanted);
  for (const part of ['prompt', 'answer', 'system'] as const) {
    if (templatesOf(reading)[part] === templatesOf(wanted)[part]) continue;
    const own = part === 'system' ? 'system messages' : `${part}s`;
    supervision.reporter.warn(
      `${describeLack(file, rows, templatesOf(wanted)[part])}, so its ${own} are used as they are.`,
    );
  }
  return { set: await toProblemSet({ rows, reading }, file, supervision), reading };
}
