// Finds, or makes, an evaluation of every run on one bench under one set of settings.
import { resolve } from 'node:path';
import type { Bench } from '../../data/types.js';
import { isOwn, readEvaluations } from '../../store/evaluations.js';
import type { EvalSettings, Evaluation } from '../../store/evaluations.js';
import { modelAt } from '../../store/model-names.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { UserError } from '../../util/errors.js';
import { canonicalJson } from '../../util/hash.js';
import { supervise } from '../../util/reporter.js';
import { VERSION } from '../../util/version.js';
import { benchesByDefault, forEachPart, nameToOpen, openBench } from '../benches.js';
import type { BenchOverrides } from '../benches.js';
import type { EngineOptions } from '../engine.js';
import { evaluateModel } from '../evaluate-model.js';
import { limitOf, outdatedAmong, playedAsNow, tookFirst } from '../outdated.js';
import { settingsOf } from '../run-bench.js';
import { lacksOwnStops, stopsOf } from '../stops.js';
import type { Member, Warn } from './sides.js';

type Options = EngineOptions & BenchOverrides;

/** How a bench was asked before, and of which run: its dataset decides how a file is read. */
interface Precedent {
  run: Run;
  settings?: EvalSettings;
  limit?: number;
  /** Its limit took the first problems. */
  first?: boolean;
}

const FLAGS = { samples: '--samples', problems: '--limit', max_tokens: '--max-tokens', temperature: '--temperature' };

const on = (bench: string, evaluations: readonly Evaluation[]): Evaluation[] =>
  evaluations.filter(({ summary }) => summary.bench === bench);
const preferred = (evaluations: readonly Evaluation[]): Evaluation | undefined =>
  evaluations.findLast(isOwn) ?? evaluations.at(-1);
const sameSettings = (a: EvalSettings, b: EvalSettings): boolean => canonicalJson(a) === canonicalJson(b);
export const storedFor = (member: Member, bench: string, settings: EvalSettings): Evaluation | undefined =>
  preferred(on(bench, member.evaluations).filter((evaluation) => sameSettings(evaluation.settings, settings)));

function open(name: string, { run, settings, limit: before, first }: Precedent, options: Options): Promise<Bench> {
  const { limit = before, samples = settings?.samples, maxTokens = settings?.max_tokens } = options;
  // Several samples of what was a greedy evaluation imply sampling, as they do in `rlr eval`.
  const inherited = options.samples !== undefined && options.samples > 1 && settings?.temperature === 0;
  const temperature = options.temperature ?? (inherited ? undefined : settings?.temperature);
  const stop = options.stop ?? (settings ? settings.stop : stopsOf(run.recipe));
  const own = { dataset: run.recipe.dataset };
  return openBench(
    settings ? nameToOpen(name, own.dataset) : name,
    { limit, samples, maxTokens, temperature, stop, first: first && options.limit === undefined },
    supervise(options),
    own,
  );
}

/** The names that benches are stored under. By default those of the runs' own results, or else of trials that all have. */
export async function chooseBenches(
  members: readonly Member[],
  options: Options & { bench?: readonly string[] },
  warn: Warn,
): Promise<string[]> {
  const all = members.flatMap(({ evaluations }) => evaluations);
  const benchesOf = (evaluations: Evaluation[]): string[] => [
    ...new Set(evaluations.map(({ summary }) => summary.bench)),
  ];
  const common = benchesOf(all).filter((bench) =>
    members.every(({ evaluations }) => on(bench, evaluations).length > 0),
  );
  const stored = all.some(isOwn) ? benchesOf(all.filter(isOwn)) : common;
  const { run } = members[0]!;
  if (!options.bench?.length && stored.length > 0) {
    const obstacle = (bench: string): Member | undefined =>
      members.find(({ weights, evaluations }) => !weights && on(bench, evaluations).length === 0);
    const usable = stored.filter((bench) => !obstacle(bench));
    if (usable.length === 0) return stored;
    for (const bench of stored.filter(obstacle))
      warn(`${bench} is left out: ${obstacle(bench)!.label} has no result on it, and no checkpoint to evaluate.`);
    return usable;
  }
  const names = new Set<string>();
  const wanted = options.bench?.length ? options.bench : benchesByDefault(run.recipe);
  for (const asked of forEachPart(wanted, run.recipe.dataset)) {
    const known = [asked, resolve(asked)].find((name) => benchesOf(all).includes(name));
    names.add(known ?? (await open(asked, { run }, options)).name);
  }
  return [...names];
}

function mismatch(bench: string, holders: readonly Member[]): UserError {
  const latest = (member: Member): EvalSettings => preferred(on(bench, member.evaluations))!.settings;
  const first = holders[0]!;
  const other = holders.find((member) => !storedFor(member, bench, latest(first)))!;
  const [a, b] = [latest(first), latest(other)];
  const keys = (Object.keys(FLAGS) as (keyof typeof FLAGS)[]).filter((key) => a[key] !== b[key]);
  const differences = keys.map((key) => `${key} ${a[key]} against ${b[key]}`);
  if (a.tolerance !== b.tolerance) differences.push(`tolerance ${a.tolerance ?? 0} against ${b.tolerance ?? 0}`);
  if (a.template !== b.template)
    differences.push(`template ${JSON.stringify(a.template)} against ${JSON.stringify(b.template)}`);
  const stops = [a, b].map(({ stop }) => (stop ? JSON.stringify(stop) : 'not set'));
  if (stops[0] !== stops[1]) differences.push(`stop ${stops.join(' against ')}`);
  if (differences.length === 0) differences.push('the text of the problems or of their answers');
  const flags = (keys.length > 0 ? keys : (['samples'] as const)).map((key) => `${FLAGS[key]} ${a[key]}`);
  return new UserError(
    `${first.label} and ${other.label} were evaluated differently on ${bench}: ${differences.join(', ')}. ` +
      `To evaluate all alike, the way ${first.label} asks its problems, add: ${flags.join(' ')}`,
  );
}

/** Of the settings that all `holders` have a result under: a run's own, then those with the most samples, then the newest. */
function sharedSettings(bench: string, holders: readonly Member[]): EvalSettings | undefined {
  const size = ({ settings }: Evaluation): number => settings.problems * settings.samples;
  const all = holders.toReversed().flatMap(({ evaluations }) => on(bench, evaluations));
  const shared = all.filter(({ settings }) => holders.every((member) => storedFor(member, bench, settings)));
  return preferred(shared.sort((a, b) => size(a) - size(b)))?.settings;
}

const precedentOf = (run: Run, earlier: Evaluation): Precedent => ({
  run,
  settings: earlier.settings,
  limit: limitOf(run, earlier),
  first: tookFirst(earlier),
});

function findPrecedent(store: Store, bench: string, members: readonly Member[]): Precedent {
  const earlier = members.flatMap(({ run }) => {
    const one = preferred(on(bench, readEvaluations(store, run)));
    return one ? { ...one, run } : [];
  });
  const chosen = earlier.find(isOwn) ?? earlier[0];
  // Whatever is evaluated afresh for all gets today's sample.
  return chosen ? { ...precedentOf(chosen.run, chosen), first: false } : { run: members[0]!.run };
}

async function evaluateMember(store: Store, { run, step }: Member, benches: Bench[], options: Options) {
  return (await evaluateModel(store, modelAt(store, run, step), benches, options)).evaluations;
}

/** Takes from a member its results on a bench that has been edited since, or with tools that have been. */
export async function dropOutdated(member: Member, bench: string, { reporter }: Options): Promise<void> {
  const own = on(bench, member.evaluations);
  const isAsNow = await playedAsNow(member.run);
  const edited = await outdatedAmong(member.run, own, true);
  const stale = own.filter((evaluation) => edited.includes(evaluation) || !isAsNow(evaluation.summary));
  member.evaluations = member.evaluations.filter((evaluation) => !stale.includes(evaluation));
  if (stale.length === 0 || stale.length < own.length) return;
  const what = edited.length > 0 ? bench : 'A file of its environment or tools';
  reporter?.info(`${what} has been edited since ${member.label} was evaluated.`);
}

/** Graders and stop strings change between versions, so results of another stand only beside their like. */
function dropOtherVersions(bench: string, members: readonly Member[], warn: Warn): void {
  const versionOf = (evaluation: Evaluation) => (lacksOwnStops(evaluation) ? undefined : evaluation.summary.rlr);
  const versions = members.map(({ evaluations }) => on(bench, evaluations).map(versionOf));
  if (versions.every(({ length }) => length > 0) && new Set(versions.flat()).size === 1) return;
  for (const member of members) {
    const stale = on(bench, member.evaluations).filter((evaluation) => versionOf(evaluation) !== VERSION);
    if (stale.length === 0) continue;
    const what = `${member.label} was evaluated on ${bench} by another version of rlr, whose grading may differ`;
    if (member.weights) member.evaluations = member.evaluations.filter((evaluation) => !stale.includes(evaluation));
    else warn(`${what}. It has no checkpoint to evaluate again.`);
  }
}

/** Refuses what cannot be compared before any model runs. The function that it returns evaluates what is lacking. */
export async function planEvaluations(
  store: Store,
  name: string,
  members: readonly Member[],
  options: Options,
  warn: Warn,
): Promise<() => Promise<Map<Member, Evaluation>>> {
  const { samples, limit, maxTokens, temperature, stop } = options;
  const overridden = [samples, limit, maxTokens, temperature, stop].some((value) => value !== undefined);
  for (const member of members) await dropOutdated(member, name, options);
  dropOtherVersions(name, members, warn);
  // A trial sets the terms only where no run has a result of its own on this bench, at any step.
  const counts = members.some(({ run }) => on(name, readEvaluations(store, run)).some(isOwn)) ? isOwn : () => true;
  const holders = members.filter(({ evaluations }) => on(name, evaluations).some(counts));
  const shared = sharedSettings(name, holders);
  if (holders.length > 0 && !shared && !overridden) throw mismatch(name, holders);

  const precedent = shared
    ? precedentOf(holders[0]!.run, storedFor(holders[0]!, name, shared)!)
    : findPrecedent(store, name, members);
  const isWhole = shared && members.every((member) => storedFor(member, name, shared));
  const bench = overridden || !isWhole ? await open(name, precedent, options) : undefined;
  const settings = bench ? settingsOf(bench) : shared!;
  if (shared && !overridden && !sameSettings(settings, shared)) {
    throw new UserError(
      `the problems of ${name}, or its tolerance, have changed since ${holders[0]!.label} was evaluated on them. ` +
        `To evaluate all alike on today's, add: --samples ${shared.samples}`,
    );
  }
  const stuck = members.find((member) => !member.weights && !storedFor(member, name, settings));
  if (stuck) {
    throw new UserError(
      `${stuck.label} has no result on ${name} with these settings, and no checkpoint of step ${stuck.step} to ` +
        `evaluate. Compare on a bench and settings that it has: rlr show ${stuck.run.name} lists them.`,
    );
  }

  return async () => {
    const chosen = new Map<Member, Evaluation>();
    for (const member of members) {
      let evaluation = storedFor(member, name, settings);
      if (!evaluation) {
        options.reporter?.info(`Evaluating ${member.label} on ${name}.`);
        [evaluation] = await evaluateMember(store, member, [bench!], options);
      }
      chosen.set(member, evaluation!);
    }
    return chosen;
  };
}
