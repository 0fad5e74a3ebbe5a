// The names of the files in a saved model's folder, besides PEFT's.
import { cachePath } from '../util/paths.js';

export const MODEL_WEIGHTS = 'model.safetensors';
export const VALUE_WEIGHTS = 'values.safetensors';
export const STATE_FILE = 'rlr-state.json';
/** The folder in which an adapter carries its base along. */
export const OWN_BASE = 'base';

/** For a carried base that is damaged or lost. */
export const stageAdvice = (): string =>
  `A base that an earlier stage trained is also in ${cachePath('stages')}. On the same processor, training the ` +
  'recipe again makes the same one there.';
