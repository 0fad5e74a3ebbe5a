import { openDevice } from '../device/open.js';
import type { DeviceOptions } from '../device/open.js';
import { FREE_THE_GPU, OutOfMemory } from '../device/out-of-memory.js';
import type { Device } from '../device/types.js';
import { describeShrinking } from '../inference/fitting.js';
import type { Limits } from '../inference/limits.js';
import { LocalModel } from '../policy/local-model.js';
import { blueprintOf } from '../families/catalog.js';
import type { LoraSettings } from '../nn/adapter.js';
import { resolveLora } from '../nn/lora.js';
import { requireNeeds } from '../nn/needs.js';
import { memoryBudget, planMemory } from '../policy/memory.js';
import type { Demand } from '../policy/memory.js';
import type { TrainSettings } from '../recipe/schema.js';
import type { OpenedModel } from '../store/model-names.js';
import type { StoreOptions } from '../store/store.js';
import { RunError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';

/** What every operation that runs a model takes. */
export type EngineOptions = StoreOptions & DeviceOptions & Partial<Supervision>;

/** A run that rounds its base has done so from step 0, so that its gain is of training alone. */
function loraOf({ config, adapter, named }: OpenedModel): LoraSettings | undefined {
  const lora = named?.run && named.step === 0 ? named.stage.lora : undefined;
  return lora?.quantize ? resolveLora(lora, blueprintOf(config), adapter?.settings) : adapter?.settings;
}

/** Loads a model that only generates or scores, with batches planned for these demands. `train` is its run's. */
export async function loadFrozen(
  source: OpenedModel,
  generations: Demand[],
  options: EngineOptions,
  train?: TrainSettings,
): Promise<{ model: LocalModel; device: Device }> {
  const [device, lora] = [await openDevice(options, train?.precision ?? 'mixed'), loraOf(source)];
  const { memory } = device;
  const budget = memoryBudget(train?.memory, memory);
  requireNeeds(device, blueprintOf(source.config));
  const { limits } = planMemory(source.config, { generations, frozenCopies: 0, lora }, { budget, memory });
  const onShrink = (changes: Partial<Limits>): void => options.reporter?.warn(describeShrinking(changes));
  try {
    const model = await LocalModel.load(source, device, limits, {
      fixed: true,
      lora,
      onShrink,
      signal: options.signal,
    });
    return { model, device };
  } catch (error) {
    if (!(error instanceof OutOfMemory)) throw error;
    throw new RunError(`${error.message} ${FREE_THE_GPU}, or use a smaller model, or --device cpu.`);
  }
}
