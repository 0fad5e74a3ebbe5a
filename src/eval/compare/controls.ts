// How much of each side's gain its control runs make too. See docs/evaluating.md.
import { CONTROL_KINDS, controlGroup, isControlOf } from '../../recipe/control-runs.js';
import type { ControlKind } from '../../recipe/control-runs.js';
import type { Evaluation } from '../../store/evaluations.js';
import { findSubject } from '../../store/groups.js';
import type { Metric } from '../../store/headline.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { UserError } from '../../util/errors.js';
import { supervise } from '../../util/reporter.js';
import type { EngineOptions } from '../engine.js';
import { pairedDifference, shareOfGain } from '../statistics.js';
import type { PairedDifference, Scores, Share } from '../statistics.js';
import { dropOutdated, planEvaluations, storedFor } from './alike.js';
import type { Evaluated } from './evaluations.js';
import type { Measure } from './on-bench.js';
import { scoredInAll } from './rewards.js';
import { problemsToScore, scoreSide } from './scores.js';
import { openSide, seedsOf } from './sides.js';
import type { Side, Warn } from './sides.js';

/** One control of one side, on one bench. Gains are over the side's own step 0, and null where that has no result. */
export interface ControlResult {
  subject: string;
  /** The control's group. */
  control: string;
  kind: ControlKind;
  bench: string;
  /** What the gains are of. A reward is the comparison's, and not the control's own. */
  metric: Metric;
  /** The control's, and its seeds. */
  accuracy: number;
  reward?: number;
  seeds: number[];
  gain: PairedDifference | null;
  control_gain: PairedDifference | null;
  /** The subject minus the control. */
  beyond: PairedDifference;
  /** `control_gain` over `gain`. Null unless the verdict of `gain` is `better`. */
  explained: Share | null;
  compares: 'methods' | 'checkpoints';
}

interface ControlMeasure extends Measure, Pick<Evaluated, 'open'> {
  /** Where the metric is the reward: gives evaluations the scores of the comparison's rewards. */
  rescore?: (evaluations: readonly Evaluation[]) => Promise<Evaluation[]>;
}

/** Undefined where the work is refused, which leaves the comparison itself standing. */
async function unlessRefused<T>(work: () => T | Promise<T>, tell?: Warn): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    tell?.(error.message);
    return undefined;
  }
}

const dataOf = ({ inputs, recipe }: Run): string => inputs[recipe.name]!.data;

/** At the side's own step, since a control that trained for less would explain too little. */
function openControl(store: Store, side: Side, kind: ControlKind, name: string, warn: Warn): Side {
  const { run, step } = side.members[0]!;
  if (side.members.some((member) => member.step !== step))
    throw new UserError(`the runs of ${side.name} stand at different steps.`);
  const control = openSide(store, `${name}@${step}`, warn);
  if (!control.members.every((member) => isControlOf(member.run.recipe, run.recipe, kind)))
    throw new UserError(`its recipe is not that of a control of ${side.subject}.`);
  if (!control.members.every((member) => dataOf(member.run) === dataOf(run)))
    throw new UserError(`it was trained on other data than ${side.subject}.`);
  return control;
}

/** `side` comes first, so that the bench is asked as it was of that. */
async function evaluationsOf(
  store: Store,
  wanted: Side,
  side: Side,
  { bench, settings }: Measure,
  options: EngineOptions,
  warn: Warn,
): Promise<Evaluation[]> {
  for (const member of wanted.members) await dropOutdated(member, bench, options);
  const stored = wanted.members.flatMap((member) => storedFor(member, bench, settings) ?? []);
  if (stored.length === wanted.members.length) return stored;
  const { samples, problems: limit, max_tokens: maxTokens, temperature } = settings;
  const alike = { ...options, samples, limit, maxTokens, temperature };
  const made = await (await planEvaluations(store, bench, [...side.members, ...wanted.members], alike, warn))();
  const own = wanted.members.map((member) => made.get(member)!);
  if (own[0]!.settings.problems_sha256 === settings.problems_sha256) return own;
  throw new UserError(`${side.name} was asked other problems of ${bench}. To ask all alike, add --limit ${limit}.`);
}

/** `evaluations` are the side's own. Empty where the store holds no controls of it. */
export async function measureControls(
  store: Store,
  side: Side,
  evaluations: readonly Evaluation[],
  measure: ControlMeasure,
  options: EngineOptions,
  warn: Warn,
): Promise<ControlResult[]> {
  const { run, step } = side.members[0]!;
  const nameOf = (kind: ControlKind): string => controlGroup(run.group ?? run.name, kind);
  const kinds = CONTROL_KINDS.filter((kind) => step > 0 && findSubject(store, nameOf(kind)));
  if (kinds.length === 0) return [];
  const controlRuns = kinds.flatMap((kind) => findSubject(store, nameOf(kind))!.runs.map((run) => ({ run, step })));
  const { unseen } = await problemsToScore(
    store,
    [...side.members, ...controlRuns],
    evaluations[0]!,
    measure.open,
    supervise(options),
  );
  if (unseen.length === 0) return [];
  const { metric, rescore } = measure;
  async function scoresIn(own: readonly Evaluation[]) {
    const { strict, rewardsOf, result } = scoreSide(store, (await rescore?.(own)) ?? own, unseen, !!rescore);
    return { scores: rescore ? rewardsOf().scores : strict, result };
  }
  const scoresOf = async (wanted: Side) => scoresIn(await evaluationsOf(store, wanted, side, measure, options, warn));
  const end = (await scoresIn(evaluations)).scores;
  const beginning = (await unlessRefused(() => scoresOf(openSide(store, `${side.subject}@0`, warn))))?.scores;
  const statistics = { samples: measure.settings.samples, comparisons: measure.comparisons, unbounded: !!rescore };

  const results: ControlResult[] = [];
  for (const kind of kinds) {
    const name = nameOf(kind);
    const measureOne = async (): Promise<void> => {
      const control = openControl(store, side, kind, name, warn);
      const { scores, result } = await scoresOf(control);
      const [own, theirs, start] = scoredInAll([end, scores, ...(beginning ? [beginning] : [])]) as [
        Scores,
        Scores,
        Scores?,
      ];
      results.push({
        subject: side.name,
        control: name,
        kind,
        bench: measure.bench,
        metric,
        accuracy: result.accuracy,
        ...(rescore && { reward: result.reward }),
        seeds: seedsOf(control),
        gain: start ? pairedDifference(start, own, statistics) : null,
        control_gain: start ? pairedDifference(start, theirs, statistics) : null,
        beyond: pairedDifference(theirs, own, statistics),
        explained: start ? shareOfGain(start, theirs, own, statistics) : null,
        compares: Math.min(seedsOf(side).length, seedsOf(control).length) > 1 ? 'methods' : 'checkpoints',
      });
    };
    await unlessRefused(measureOne, (reason) => warn(`The control ${name} is left out: ${reason}`));
  }
  return results;
}

/** What the controls of one side on one bench come to, in words. */
export function concludeControls(rows: readonly ControlResult[]): string {
  const { subject, gain, metric } = rows[0]!;
  const kindsOf = (some: readonly ControlResult[]): string =>
    `the ${some.map(({ kind }) => kind).join(' and ')} control${some.length > 1 ? 's' : ''}`;
  const unbeaten = rows.filter(({ beyond }) => beyond.verdict !== 'better');
  const standing =
    unbeaten.length === 0
      ? `${subject} beats ${kindsOf(rows)}.`
      : `${subject} is not shown to beat ${kindsOf(unbeaten)}${gain ? ', so its gain may owe nothing to correctness' : ''}.`;
  const conclusion = !gain
    ? `${standing} With no result at step 0 under these settings, its gain is unknown.`
    : gain.verdict === 'better'
      ? standing
      : `${subject} shows no gain over its step 0, so the controls have none to explain.`;
  const harmful = rows.filter(({ explained }) => explained && explained.interval[1] < 0);
  const harm =
    harmful.length > 0
      ? ` ${metric === 'reward' ? 'The reward' : 'Accuracy'} fell under ${kindsOf(harmful)}, and a share below 0 explains none of the gain.`
      : '';
  const isLone = rows.some(({ compares }) => compares === 'checkpoints');
  return conclusion + harm + (isLone ? ' With one seed on a side, this holds for these checkpoints only.' : '');
}
