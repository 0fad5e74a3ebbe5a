// What a report reads from the store.
import { currentSummary } from '../eval/results.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { countRollouts, readRollouts } from '../store/rollouts.js';
import type { StoredRollout } from '../store/rollouts.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import type { RunSummary } from '../store/summary.js';
import { groupBy, range } from '../util/collections.js';
import { canonicalJson } from '../util/hash.js';
import type { SampleTurn } from './conversation.js';
import type { Span } from './credit.js';
import type { Sample } from './sample.js';
import { toSamples } from './search-rollouts.js';
import { promptText } from './search.js';
import { findWarnings } from './warnings.js';
import type { RunWarning } from './warnings.js';

const MOST_ROLLOUTS = 2400;
const MOST_ROLLOUTS_OF_A_RUN = 480;
const SAMPLED_STEPS = 12;
const LONGEST_TEXT = 3000;
const MOST_STEPS = 40;
const LONGEST_STEP = 120;
/** However many turns share `LONGEST_TEXT`. */
const LEAST_OF_A_TURN = 200;

export type Evaluated = RunSummary['evals'][number];

export interface ReportedRun extends RunSummary {
  recipe: Run['recipe'];
  warnings: RunWarning[];
  storedRollouts: number;
  rollouts: Sample[];
}

export interface ReportedSubject {
  name: string;
  runs: ReportedRun[];
}

/** Evaluations that may be set side by side: those on one bench, with the same settings. */
export interface BenchResults {
  example: Evaluated;
  /** By subject, then by run; each run's are in step order. */
  evals: Evaluated[][][];
}

/** Keeps both ends, since the answer comes last. */
function shorten(text: string, longest = LONGEST_TEXT): string {
  if (text.length <= longest) return text;
  const half = longest / 2;
  return `${text.slice(0, half)}\n[… ${text.length - longest} characters left out …]\n${text.slice(-half)}`;
}

/** A long completion keeps only its beginning in colour. */
function shortenSpans(spans: readonly Span[]): Span[] {
  let length = 0;
  const coloured = spans.filter(({ text }) => (length += text.length) <= LONGEST_TEXT);
  const rest = shorten(
    spans
      .slice(coloured.length)
      .map(({ text }) => text)
      .join(''),
  );
  return [
    ...coloured.map(({ text, advantage }) => ({ text, advantage: advantage && Number(advantage.toPrecision(3)) })),
    ...(rest ? [{ text: rest, advantage: 0 }] : []),
  ];
}

function shortenTurns(turns: readonly SampleTurn[]): SampleTurn[] {
  const longest = Math.max(LEAST_OF_A_TURN, 2 * Math.floor(LONGEST_TEXT / turns.length / 2));
  return turns.map((turn) => ({
    ...turn,
    text: shorten(turn.text, longest),
    spans: turn.text.length <= longest && turn.spans?.length !== 1 ? turn.spans : null,
    calls: turn.calls.map(({ name, failed }) => ({ name: name.slice(0, LONGEST_STEP), failed, arguments: null })),
    observation: shorten(turn.observation, longest),
  }));
}

function abridge(sample: Sample): Sample {
  const rewards = Object.entries(sample.rewards).map(([name, { value, extracted, reason }]) => [
    name,
    { value, extracted: extracted && shorten(extracted), reason: reason && shorten(reason) },
  ]);
  return {
    ...sample,
    prompt: shorten(promptText(sample.prompt ?? '')),
    answer: sample.answer && shorten(sample.answer),
    text: shorten(sample.text),
    turns: sample.turns && shortenTurns(sample.turns),
    spans: !sample.turns && sample.spans && sample.spans.length > 1 ? shortenSpans(sample.spans) : null,
    steps: sample.steps.slice(0, MOST_STEPS).map((step) => ({ ...step, text: step.text.slice(0, LONGEST_STEP) })),
    rewards: Object.fromEntries(rewards) as Sample['rewards'],
  };
}

/** The first groups of evenly spaced steps, the last step among them. */
function sampleRollouts(store: Store, run: Run, { steps }: RunSummary, quota: number): StoredRollout[] {
  const count = Math.min(steps.length, SAMPLED_STEPS, quota);
  return range(count).flatMap((at) => {
    const { step } = steps[Math.round((steps.length - 1) * (count > 1 ? at / (count - 1) : 1))]!;
    const chosen: StoredRollout[] = [];
    for (const rollout of readRollouts(store, run, { step })) {
      if (chosen.push(rollout) >= Math.floor(quota / count)) break;
    }
    return chosen;
  });
}

async function gatherRun(store: Store, run: Run, quota: number): Promise<ReportedRun> {
  const summary = await currentSummary(store, run);
  return {
    ...summary,
    recipe: withoutSecrets(run.recipe),
    warnings: findWarnings(summary, run.recipe),
    storedRollouts: countRollouts(store, run),
    rollouts: (await toSamples(run, sampleRollouts(store, run, summary, quota))).map(abridge),
  };
}

export async function gather(
  store: Store,
  subjects: readonly { name: string; runs: readonly Run[] }[],
): Promise<ReportedSubject[]> {
  const quota = Math.min(
    MOST_ROLLOUTS_OF_A_RUN,
    Math.floor(MOST_ROLLOUTS / subjects.flatMap(({ runs }) => runs).length),
  );
  const gathered: ReportedSubject[] = subjects.map(({ name }) => ({ name, runs: [] }));
  for (const [at, { runs }] of subjects.entries())
    for (const run of runs) gathered[at]!.runs.push(await gatherRun(store, run, quota));
  return gathered;
}

export function resultsByBench(subjects: readonly ReportedSubject[]): BenchResults[] {
  const keyOf = ({ bench, settings }: Evaluated): string => canonicalJson([bench, settings]);
  const all = subjects.flatMap(({ runs }) => runs.flatMap(({ evals }) => evals));
  return [...groupBy(all, keyOf)].map(([key, [example]]) => ({
    example: example!,
    evals: subjects.map(({ runs }) => runs.map(({ evals }) => evals.filter((other) => keyOf(other) === key))),
  }));
}
