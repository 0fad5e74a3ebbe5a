// Evaluates the policy on a stage's benches while it trains.
import { basename } from 'node:path';
import type { Bench } from '../data/types.js';
import { HeldOutRewards } from '../eval/held-out-rewards.js';
import { benchAsItWas } from '../eval/outdated.js';
import { runBench, settingsOf } from '../eval/run-bench.js';
import { isScoredBy } from '../eval/scorable.js';
import { markBenches } from '../eval/seen.js';
import { lacksOwnStops } from '../eval/stops.js';
import type { LocalModel } from '../policy/local-model.js';
import { attachEvaluation, isOwn, readEvaluations, withMetric } from '../store/evaluations.js';
import { headlineOf } from '../store/headline.js';
import { memoOf } from '../store/memo.js';
import type { StageModels } from './models.js';
import type { Session } from './session.js';
import type { StagePlan } from './stage-plan.js';

const opened = new WeakMap<StagePlan, HeldOutRewards | undefined>();

/** They stay open as long as training's do, so that an edit of their files reaches neither. */
async function rewardsFor(bench: Bench, plan: StagePlan, session: Session, models: StageModels) {
  const { stage, task, inputs, rack } = plan;
  if (stage.type !== 'rl' || !isScoredBy(stage, bench)) return undefined;
  if (!opened.has(plan)) {
    const rewards = await HeldOutRewards.open({
      ...session,
      stage,
      stages: [...session.finished.keys()],
      task: () => Promise.resolve(task),
      model: (name) => models.get(name),
      memo: memoOf(() => session.store, session.run),
      unshared: inputs.unshared,
    });
    opened.set(plan, rewards);
    rack.add({ 'held-out rewards': { close: () => rewards?.close() } });
  }
  return opened.get(plan);
}

/** A run's curve is measured in one way from end to end. Version 0.2.0 had no stop strings, and took a limit's first rows. */
async function asBefore(planned: Bench, session: Session, step: number): Promise<Bench> {
  const { store, run } = session;
  const first = readEvaluations(store, run).find((one) => isOwn(one) && one.summary.bench === planned.name);
  if (!first) return planned;
  const bench = lacksOwnStops(first) ? { ...planned, ownStops: undefined } : planned;
  const [was, is] = [first.settings, settingsOf(planned)];
  const isResampled = !first.summary.rlr && was.problems === is.problems && was.problems_sha256 !== is.problems_sha256;
  const problems = isResampled ? (await benchAsItWas(run, first))?.problems : undefined;
  if (!problems) return bench;
  const firstRows = { ...bench, problems, seen: undefined, first: true };
  return (await markBenches(store, [firstRows], { run, step }, session))[0]!;
}

export async function evaluateStep(
  plan: StagePlan,
  session: Session,
  models: StageModels,
  policy: LocalModel,
  step: number,
): Promise<void> {
  const { stage, benches, source, device, agent, inputs } = plan;
  const { store, run, reporter } = session;
  for (const planned of benches) {
    const bench = await asBefore(planned, session, step);
    const candidate = {
      model: policy,
      weightsSha256: await policy.weightsSha256(),
      config: source.config,
      device: device.description,
      surroundings: agent && {
        agent,
        files: inputs.files!,
        unshared: inputs.unshared,
        model: (name: string) => models.get(name),
      },
    };
    const rewards = await rewardsFor(bench, plan, session, models);
    const { id, summary } = await runBench(store, candidate, bench, session, rewards);
    attachEvaluation(store, run, step, id);
    const { metric, value } = headlineOf(withMetric(summary, stage.eval.metric));
    reporter.info(`Step ${step}: ${metric} ${value.toFixed(3)} on ${basename(bench.name)}.`);
  }
}
