// Evaluates the policy on a stage's benches while it trains.
import { basename } from 'node:path';
import { runBench } from '../eval/run-bench.js';
import { lacksOwnStops } from '../eval/stops.js';
import type { LocalModel } from '../policy/local-model.js';
import { attachEvaluation, readEvaluations } from '../store/evaluations.js';
import type { StageModels } from './models.js';
import type { Session } from './session.js';
import type { StagePlan } from './stage-plan.js';

export async function evaluateStep(
  { benches, source, device, agent, inputs }: StagePlan,
  session: Session,
  models: StageModels,
  policy: LocalModel,
  step: number,
): Promise<void> {
  const { store, run, reporter } = session;
  const earlier = readEvaluations(store, run);
  for (const planned of benches) {
    // A run's curve is measured in one way from end to end.
    const first = earlier.find(({ summary }) => summary.bench === planned.name);
    const bench = first && lacksOwnStops(first) ? { ...planned, ownStops: undefined } : planned;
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
    const { id, summary } = await runBench(store, candidate, bench, session);
    attachEvaluation(store, run, step, id);
    reporter.info(`Step ${step}: accuracy ${summary.accuracy.toFixed(3)} on ${basename(bench.name)}.`);
  }
}
