// Reads a run from the store, as the trackers get it.
import { basename, isAbsolute, relative } from 'node:path';
import { stagesOf } from '../recipe/schema.js';
import { withoutSecrets, withoutSecretSource } from '../recipe/secrets.js';
import { withoutTrackers } from '../recipe/without-trackers.js';
import { readEvaluations } from '../store/evaluations.js';
import type { EvalSummary, RunEvaluation } from '../store/evaluations.js';
import type { Run } from '../store/runs.js';
import { readSteps } from '../store/steps.js';
import type { Store } from '../store/store.js';
import { isRecord } from '../util/collections.js';
import { hashValue } from '../util/hash.js';
import { isWithin } from '../util/real-path.js';
import { secretMask } from '../util/secrets.js';
import type { Row, TrackedRun } from './tracker.js';

const inProject = ({ project }: Run, path: string): string =>
  isAbsolute(path) && isWithin(project, path) ? relative(project, path) : path;

export const idOf = ({ createdAt, name }: Run): string => hashValue([createdAt, name]).slice(0, 16);

export function describeRun(run: Run): TrackedRun {
  const shown = (value: unknown): unknown => {
    if (typeof value === 'string') return inProject(run, withoutSecretSource(value));
    if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shown(item)]));
    if (!Array.isArray(value)) return value;
    const names = new Set(value.map((entry) => (isRecord(entry) ? entry.name : undefined)));
    const isNamed = names.size === value.length && names.size > 0 && !names.has(undefined);
    return isNamed ? shown(Object.fromEntries([...names].map((name, at) => [name, value[at]]))) : value.map(shown);
  };
  const { name, group, createdAt } = run;
  const about = { id: idOf(run), name, group, began: Date.parse(createdAt) };
  return { ...about, recipe: shown(withoutSecrets(withoutTrackers(run.recipe))) as TrackedRun['recipe'] };
}

/** Results share a curve only if they can be compared, so a trial's is marked by its settings and its rewards. */
function seriesOf(run: Run, { summary, settings, trial }: RunEvaluation): string {
  const bench = inProject(run, summary.bench);
  const mark = trial ? `-${hashValue([settings, summary.rewards_sha256]).slice(0, 4)}` : '';
  return `eval/${isAbsolute(bench) ? basename(bench) : bench}${mark}`;
}

function figuresOf(summary: EvalSummary): [string, unknown][] {
  const { accuracy, reward, rewards = {}, f1, checks, ifeval, truncated, length, pass_at_k, problems } = summary;
  return [
    ...Object.entries({ accuracy, reward, f1, checks: checks?.accuracy, ...ifeval, truncated, length }),
    ...Object.entries(rewards).map(([name, { mean }]): [string, unknown] => [`rewards/${name}`, mean]),
    ...Object.entries(checks?.by_name ?? {}).map(([name, one]): [string, unknown] => [`checks/${name}`, one.accuracy]),
    ...Object.entries(pass_at_k).flatMap(([k, share]): [string, unknown][] =>
      +k > 1 ? [[`pass_at_${k}`, share]] : [],
    ),
    ['problems', problems],
  ];
}

function rowOf(series: string, step: number, time: number, figures: [string, unknown][]): Row {
  const finite = figures.filter((figure): figure is [string, number] => Number.isFinite(figure[1]));
  return { series, step, time: Math.round(time), values: finite.map(([name, value]) => [`${series}/${name}`, value]) };
}

/** The store has no time of day for a step. So the time is the run's start plus its steps so far, whenever it is read. */
export class RowReader {
  /** By stage, the last step that was read. */
  private readonly cursors = new Map<string, { step: number; seconds: number }>();
  /** By series, the steps that were read. */
  private readonly evaluated = new Map<string, number[]>();
  /** By the last stage's steps. */
  private readonly times: number[] = [];
  time: number;

  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {
    this.time = Date.parse(run.createdAt);
  }

  /** What is new since the last call, in order. Undefined if the past has changed, as when a resume takes steps again. */
  read(): Row[] | undefined {
    const steps = stagesOf(this.run.recipe).map(({ name }) => this.readStage(name));
    const parts = [...steps, this.readEvaluations()];
    return parts.every((rows) => rows !== undefined) ? parts.flat().sort((a, b) => a.time - b.time) : undefined;
  }

  private readStage(stage: string): Row[] | undefined {
    const [cursor, isLast] = [this.cursors.get(stage), stage === this.run.recipe.name];
    const records = readSteps(this.store, this.run, stage, cursor?.step);
    if (cursor && records.shift()?.seconds !== cursor.seconds) return undefined;
    return records.map(({ step, seconds, metrics }) => {
      if (isLast) this.times[step - 1] ??= this.time;
      this.time += 1000 * seconds;
      if (isLast) this.times[step] = this.time;
      this.cursors.set(stage, { step, seconds });
      const figures = Object.entries(metrics).filter(([name]) => name !== 'seconds');
      return rowOf(isLast ? 'train' : `stage-${stage}`, step, this.time, [...figures, ['seconds', seconds]]);
    });
  }

  private readEvaluations(): Row[] | undefined {
    const mask = secretMask();
    const rows: Row[] = [];
    for (const evaluation of readEvaluations(this.store, this.run)) {
      const { step, summary } = evaluation;
      const series = mask(seriesOf(this.run, evaluation));
      const steps = this.evaluated.get(series) ?? [];
      if (steps.includes(step)) continue;
      if (steps.some((later) => later > step)) return undefined;
      this.evaluated.set(series, [...steps, step]);
      rows.push(rowOf(series, step, this.times[step] ?? this.time, figuresOf(summary)));
    }
    return rows;
  }
}
