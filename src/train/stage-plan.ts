// All that a stage needs, opened and checked. plan.ts makes it.
import type { ModelSource } from '../checkpoint/source.js';
import type { Device } from '../device/types.js';
import type { LoraSettings } from '../nn/adapter.js';
import type { Agent } from '../parts/shared/episode/agent.js';
import type { MemoryPlan } from '../policy/memory.js';
import type { Stage } from '../recipe/schema.js';
import type { StageInputs } from '../store/inputs.js';
import type { StageData } from './held-out.js';
import type { UsableProblems } from './problems.js';
import type { Steering } from './steering.js';
import type { PartRack, Trainer } from './trainer.js';

export interface StagePlan extends StageData {
  stage: Stage;
  problems: UsableProblems;
  /** For a model that an earlier stage trains, that stage's own source: the same but for its weights. */
  source: ModelSource;
  lora?: LoraSettings;
  agent?: Agent;
  /** The models that its parts name, besides the earlier stages. */
  outside: ReadonlyMap<string, ModelSource>;
  device: Device;
  memory: MemoryPlan;
  rack: PartRack;
  steering: Steering;
  trainer: Trainer;
  inputs: StageInputs;
}
