// The names of the files in a saved model's folder, besides PEFT's.
export const MODEL_WEIGHTS = 'model.safetensors';
export const VALUE_WEIGHTS = 'values.safetensors';
export const STATE_FILE = 'rlr-state.json';
/** The folder in which an adapter carries its base along. */
export const OWN_BASE = 'base';
