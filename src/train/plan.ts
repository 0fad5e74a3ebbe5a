// Opens and checks everything that a run will need, for every stage, before any training starts.
import { mergedConfig } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import { openDevice } from '../device/open.js';
import type { Device, Precision } from '../device/types.js';
import { requireCheckableStages } from '../eval/checkable.js';
import type { EngineOptions } from '../eval/engine.js';
import { agentSpecOf } from '../eval/episodes.js';
import { openRecipeModel } from '../eval/named-models.js';
import { blueprintOf } from '../families/catalog.js';
import { extendContext, longRopeOf } from '../families/rope.js';
import { resolveLora } from '../nn/lora.js';
import type { Agent } from '../parts/shared/episode/agent.js';
import type { LoadedRecipe } from '../recipe/load.js';
import { placeAt } from '../recipe/origins.js';
import type { ResolvedStage } from '../recipe/resolve.js';
import { trainsScorer } from '../recipe/schema.js';
import type { Stage } from '../recipe/schema.js';
import { rootOf } from '../store/model-names.js';
import type { OpenedModel } from '../store/model-names.js';
import { atPlace, UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import { inCallForms } from './call-forms.js';
import { dpoTrainer } from './dpo.js';
import { framingOf } from './framing.js';
import { openData } from './held-out.js';
import type { StageData } from './held-out.js';
import { identifyInputs } from './inputs.js';
import { fitContext } from './long-context.js';
import { PartModels } from './part-models.js';
import { preflight } from './preflight.js';
import { usableProblems } from './problems.js';
import { rlTrainer } from './rl/step.js';
import { checkReplies } from './scorer/replies.js';
import { withHeads } from './scorer/source.js';
import { scorerTrainer } from './scorer/trainer.js';
import { sftTrainer } from './sft.js';
import { noteRanks } from './stage-cache.js';
import { planStageMemory } from './stage-memory.js';
import type { StagePlan } from './stage-plan.js';
import { Steering } from './steering.js';
import { PartRack } from './trainer.js';
import type { Trainer } from './trainer.js';

function trainerOf(stage: Stage, rack: PartRack): Promise<Trainer> {
  if (stage.type === 'rl') return rlTrainer(stage, rack);
  if (trainsScorer(stage)) return scorerTrainer(stage, rack);
  return stage.type === 'sft' ? sftTrainer(stage, rack) : dpoTrainer(stage, rack);
}

async function agentOf(stage: Stage, rack: PartRack): Promise<Agent | undefined> {
  const spec = agentSpecOf(stage);
  if (!spec) return undefined;
  return (await import('../parts/shared/episode/agent.js')).Agent.open(spec, (seam, part) => rack.create(seam, part));
}

async function planStage(
  { stage, files }: ResolvedStage,
  { task, benches, heldOut }: StageData,
  earlier: StagePlan[],
  device: Device,
  rack: PartRack,
  options: EngineOptions & { unhashed?: boolean },
): Promise<StagePlan> {
  const supervision = supervise(options);
  const at = <T>(path: string[], work: () => T | Promise<T>): Promise<T> => atPlace(placeAt(stage, path), work);
  const parent = earlier.find((plan) => plan.stage.name === stage.model.source);
  const root = rootOf(
    stage,
    earlier.map((plan) => plan.stage),
  );
  // `fitContext` may change the config, which an earlier stage must not share.
  const start = await at<OpenedModel>(['model', 'source'], () =>
    parent?.stage.model.chat === stage.model.chat && !longRopeOf(parent.source.config)
      ? parent.source
      : openRecipeModel({ ...root.model, chat: stage.model.chat }, stage.seed, options),
  );
  const config = parent?.lora && !stage.lora ? mergedConfig(start.config, parent.lora) : start.config;
  const source = await at(['model', 'source'], () =>
    withHeads({ ...start, config, scoring: (parent?.source ?? start).scoring }, stage),
  );
  // The stored recipe names the very commit, so that a resume gets the same reference model.
  if (!parent && !start.named && source.origin?.revision) stage.model.revision = source.origin.revision;
  const adapter = parent ? parent.lora : source.adapter?.settings;
  const lora = await at(['lora'], () => {
    if (!stage.lora) return undefined;
    if (!parent && !source.origin)
      throw new UserError('lora needs trained weights to adapt, but this model is new from a shape.');
    return resolveLora(stage.lora, blueprintOf(source.config), adapter);
  });
  // The stored recipe says so even where the model's own adapter decided it.
  if (lora?.quantize) stage.lora = { ...stage.lora, quantize: lora.quantize };

  if (trainsScorer(stage)) await at(['type'], () => checkReplies(stage, task));
  const steering = await Steering.open(stage, rack);
  const agent = await at(['environment'], () => agentOf(steering.stage, rack));
  const prompted = await at(['environment'], () => ({
    ...source,
    tokenizer: agent?.prompting(source.tokenizer) ?? source.tokenizer,
  }));
  if (parent) extendContext(source.config, parent.source.config.contextLength);
  await at(['dataset', 'source'], () => fitContext(stage, task, prompted, supervision.signal));
  const problems = await at(['dataset', 'source'], () => usableProblems(stage, task, prompted, supervision.signal));
  const trainer = await trainerOf(steering.stage, rack);
  if (rack.momentBits === 8 && !device.optimizer) {
    const problem = `8-bit moments do not run on ${device.description}. Use --device cuda or --device cpu, or remove optimizer.bits.`;
    throw new UserError(problem, placeAt(stage, ['optimizer', 'bits']));
  }
  const named = await PartModels.open(rack, source, earlier, options);
  await preflight({ stage, task, problems, source, agent, rack }, earlier, named);
  const outside = named.outside();
  // Under a new adapter, the reference is the base itself.
  const others = { ...named.workload(), lora, ...(lora && !adapter && { frozenCopies: 0 }) };
  const memory = await at(['train', 'memory'], () =>
    planStageMemory(stage, prompted, benches, device, problems, rack, others),
  );

  const plan = {
    stage,
    task,
    problems,
    source,
    lora,
    agent,
    outside,
    device,
    memory,
    benches,
    heldOut,
    rack,
    steering,
    trainer,
  };
  const fingerprint = async (model: ModelSource) => (options.unhashed ? '' : model.fingerprint(supervision.signal));
  return { ...plan, inputs: await identifyInputs(plan, files, fingerprint, parent) };
}

/** The parts hold processes and connections, so they are closed however `use` ends. */
export async function withPlans<T>(
  { stages, warnings }: LoadedRecipe,
  options: EngineOptions & { heldBefore?: ReadonlySet<number>; isDry?: boolean },
  use: (plans: StagePlan[]) => Promise<T>,
): Promise<T> {
  const supervision = supervise(options);
  for (const warning of warnings) supervision.reporter.warn(warning);
  const devices = new Map<Precision, Device>();
  const racks: PartRack[] = [];
  try {
    // A GPU's precision is settled for the whole process by the first device, so the stricter one opens first.
    for (const precision of ['float32', 'mixed'] as const) {
      if (stages.some(({ stage }) => stage.train.precision === precision))
        devices.set(precision, await openDevice(options, precision));
    }
    const data = await openData(
      stages.map(({ stage }) => stage),
      supervision,
      options.heldBefore,
    );
    const formed = inCallForms(
      stages.map(({ stage }) => stage),
      data,
      options.heldBefore !== undefined,
    );
    const plans: StagePlan[] = [];
    for (const [at, resolved] of stages.entries()) {
      const { seed, train } = resolved.stage;
      racks.push(new PartRack({ seed, steered: new Set(), warn: (message) => supervision.reporter.warn(message) }));
      const { isNative, ...own } = formed[at]!;
      // A dry run needs a model's hash only to find an earlier stage in the cache.
      const planning = { ...options, unhashed: options.isDry && at === stages.length - 1 };
      const plan = await planStage(resolved, own, plans, devices.get(train.precision)!, racks.at(-1)!, planning);
      const framing = framingOf(plan, isNative);
      plans.push(framing ? { ...plan, inputs: { ...plan.inputs, framing } } : plan);
    }
    requireCheckableStages(plans);
    noteRanks(plans);
    return await use(plans);
  } finally {
    for (const rack of racks) await rack.close();
  }
}
