// The keys that `rlr resume --set` may change, and the `changes` block that records it.
import type { Static } from '@sinclair/typebox';
import { Choice, Options, Type } from '../parts/options.js';

const under = (map: string, keys: string[]): string[] => keys.map((key) => `${map}.${key}`);

export const RATE_KEYS = under('train', ['lr', 'schedule', 'warmup', 'min_lr']);
export const MEMORY_KEYS = under('train', ['memory', 'micro_batch', 'recompute']);
/** These decide neither weights nor results. */
export const HABIT_KEYS = [
  ...under('train', ['checkpoint_every', 'keep_checkpoints', 'keep_optimizers']),
  'eval.keep_best',
  'needs',
  'track',
];
export const RESUMABLE_KEYS = [
  ...under('train', ['steps', 'epochs', 'patience']),
  ...RATE_KEYS,
  ...MEMORY_KEYS,
  ...under('eval', ['every', 'metric']),
  ...HABIT_KEYS,
];
/** No key of a recipe: it stands for `rlr resume --fresh-optimizer`. */
export const FRESH_OPTIMIZER = 'optimizer.state';

const changeSchema = Options({
  step: Type.Integer({ minimum: 0, description: 'The last step that had the old value.' }),
  key: Choice([...RESUMABLE_KEYS, FRESH_OPTIMIZER], { description: 'What changed.' }),
  from: Type.Unknown({ description: 'The old value; null if it was unset.' }),
  to: Type.Unknown({ description: 'The new value.' }),
  neutral: Type.Optional(Type.Boolean({ description: 'The earlier steps would have gone the same way with it.' })),
});

export const changesSchema = Type.Optional(
  Type.Array(changeSchema, { description: 'Written by `rlr resume`: the values that earlier steps had.' }),
);

export type Change = Static<typeof changeSchema>;
