// The `eval` block of a recipe.
import { BENCH_NAMES } from '../data/spec.js';
import { stopOption } from '../parts/common.js';
import { Choice, OptionalCount, Options, Path, Type, Whole } from '../parts/options.js';

const evalSettingsSchema = {
  samples: OptionalCount("Completions to each problem; by default the bench's.", 4096),
  limit: OptionalCount('Use only this many problems: a sample across the bench, the same for every run.'),
  max_tokens: OptionalCount("The longest completion; by default the bench's."),
  temperature: Type.Optional(
    Type.Number({ minimum: 0, maximum: 100, description: "0 is greedy; by default the bench's." }),
  ),
  stop: stopOption(
    "Strings that end a completion, besides a bench's own; by default `rollout.stop`. With `[]`, none does.",
  ),
};

export const evalSchema = Options(
  {
    bench: Type.Array(Path([...BENCH_NAMES, 'validation', 'test']), {
      default: [],
      description:
        "Built-in benches, files, or the dataset's own `validation` and `test`. By default, those that `dataset` holds out; `[]` leaves out a built-in dataset's.",
    }),
    every: Whole(0, 'Steps between evaluations, besides those before the first and after the last.'),
    metric: Type.Optional(
      Choice(['accuracy', 'reward'], {
        description:
          'What results are shown, compared and chosen by. By default accuracy, or with no checker the reward.',
      }),
    ),
    keep_best: Type.Optional(
      Type.Boolean({
        description: 'Also keep a checkpoint of the step that does best on validation; by default, true.',
      }),
    ),
    ...evalSettingsSchema,
  },
  { default: {}, description: 'Evaluation during the last stage.' },
);
