// The `dataset` block of a recipe.
import type { Static } from '@sinclair/typebox';
import { sandboxOption } from '../code/settings.js';
import { Choice, Options, Path, Type } from '../util/schema.js';
import { PUBLIC_BENCHES, PUBLIC_DATASETS } from './catalog.js';
import { CHECKER_NAMES } from './checker-names.js';
import { GENERATED, GENERATED_BENCHES } from './generated.js';
import type { Levels } from './generated.js';
import { judgingSchema } from './judging-spec.js';
import { dialectOf, dialectOptions } from './read/dialect.js';
import type { Dialect } from './read/dialect.js';
import type { HeldOutSplit } from './types.js';

const WITH_SPLITS = [...Object.keys(PUBLIC_DATASETS), ...GENERATED];
const validationOf = (name: string): string => `${name}:validation`;

/** Rows that hold nothing but a `seed`, for an environment that poses its own problems. */
export const SEEDS = 'seeds';
/** Its groups are the id, the revision, and the config and split, each after its colon. */
export const HUB_DATASET =
  /^hf:\/\/datasets\/(\w[\w.-]*\/\w[\w.-]*)(?:@(refs\/(?:convert|pr)\/[\w.-]+|[^/:]+))?((?::[^/:]+){0,2})\/?$/;
export const GYM_TASK = /^reasoning-gym:(\w+)$/;

export const DATASET_NAMES: readonly string[] = [...new Set([...Object.keys(PUBLIC_BENCHES), ...WITH_SPLITS, SEEDS])];

export const BENCH_NAMES: readonly string[] = [
  ...Object.keys(PUBLIC_BENCHES),
  ...Object.keys(PUBLIC_DATASETS).map(validationOf),
  ...GENERATED_BENCHES,
  ...GENERATED_BENCHES.map(validationOf),
];

const text = (description: string) => Type.Optional(Type.String({ minLength: 1, description }));

const columnOrNone = (what: string) =>
  Type.Optional(
    Type.Union([Type.Literal(false), Type.String({ minLength: 1 })], {
      description: `The column with ${what}, or false to take none for that.`,
    }),
  );

export const toleranceOption = (scope: string) =>
  Type.Optional(
    Type.Number({
      minimum: 0,
      exclusiveMaximum: 1,
      description: `A number is right if it is off by less than this share of the gold. ${scope}`,
    }),
  );

const heldOut = (purpose: string) =>
  Type.Optional(
    Type.Union([Type.Number({ minimum: 0 }), Path('file')], {
      description: `Problems held out ${purpose}: a fraction below 1, a count, a file, or a hub dataset's split. By default, those that the source holds out itself.`,
    }),
  );

const templatesSchema = Options({
  prompt: text('Makes the prompt.'),
  answer: text('Makes the gold answer.'),
  completion: text('Makes the reference completion, for an `sft` stage.'),
  chosen: text('Makes the better completion of a pair.'),
  rejected: text('Makes the worse completion.'),
  system: text("Makes each row's system message."),
});

const sourceSchema = Options({
  source: Path(DATASET_NAMES, {
    description:
      'A built-in name, a file, a folder, reasoning-gym:task, hf://datasets/owner/name[@revision][:config], or hf://datasets/owner/name[@revision]/file.',
  }),
  revision: text('Of a whole hub dataset: a branch, a tag or a commit. A run records the commit here.'),
  options: Type.Optional(
    Type.Unsafe<Record<string, unknown>>({
      type: 'object',
      description: 'Of a Reasoning Gym task: its own config, with `size` (by default 2,000) and `seed` (0).',
    }),
  ),
  split: text(
    "The part to train on: a built-in's or a hub dataset's split, a folder's files of that name, or a `split` column's value. By default, that column's validation and test rows are held out.",
  ),
  fields: Type.Optional(
    Options(
      {
        prompt: columnOrNone('the question, as text or as a chat list'),
        answer: text('The column with the gold answer.'),
        completion: text('The column with a reference completion, for an `sft` stage.'),
        chosen: text('The column with the better completion of a pair, for a `dpo` stage.'),
        rejected: text('The column with the worse completion.'),
        choices: columnOrNone("a multiple-choice question's options"),
        system: columnOrNone("each row's system message"),
        history: columnOrNone('the turns before the question'),
        tools: columnOrNone('the tools that the model may call'),
        paraphrase: text('The column with the question in other words.'),
        tests: text('The column with the tests of a program.'),
        id: text('The column that names each row.'),
      },
      { description: 'Column names, where they are not the usual ones. Dots reach into nested columns.' },
    ),
  ),
  map: Type.Optional(
    Path('python', {
      description:
        'A function in TypeScript, JavaScript or Python, as `prepare.py:to_chat`. What it returns for a row is laid over the row, and null drops the row.',
    }),
  ),
  python: Type.Optional(
    Path(['python', 'python3'], {
      description:
        "The interpreter for `map` and Reasoning Gym. Unless this is set: the active virtualenv's, or else `python3`.",
    }),
  ),
  template: Type.Optional(
    Type.Unsafe<string | Static<typeof templatesSchema>>({
      type: ['string', 'object'],
      minLength: 1,
      properties: templatesSchema.properties,
      additionalProperties: false,
      description:
        'Makes the prompt from {column} placeholders. LaTeX such as \\boxed{} is left alone. A map has a template for each of `prompt`, `answer`, `completion`, `chosen`, `rejected` and `system`.',
    }),
  ),
  system: text('A system message for every prompt. It replaces any in the data.'),
  checker: Type.Optional(
    Choice(CHECKER_NAMES, { description: 'What decides accuracy. By default it is chosen from the answers.' }),
  ),
  calls: Type.Optional(
    Choice(['native', 'written'], {
      description:
        "How rows with reference calls show their tools: by the model's chat template, or written out with a request for ToolRL's format. By default `written`, but `native` in an `sft` stage; see credit.md.",
    }),
  ),
  tolerance: toleranceOption('For the `math` checker and reward. By default 0, and 0.01 for `minerva`.'),
  sandbox: sandboxOption("How a model's programs run, for the checker, the rewards and the tools; see code.md."),
  validation: heldOut('for choosing checkpoints and settings'),
  test: heldOut('for the final score'),
  limit: Type.Optional(Type.Integer({ minimum: 1, description: 'Train on only the first this many problems.' })),
  difficulty: Type.Optional(
    Type.Union([Type.Integer({ minimum: 1 }), Type.Array(Type.Integer({ minimum: 1 }), { minItems: 2, maxItems: 2 })], {
      description: 'For a generated task that has levels: one level, or the lowest and the highest.',
    }),
  ),
  judging: Type.Optional(judgingSchema),
  deduplicate: Type.Optional(Type.Boolean({ description: 'Train on only the first row with each prompt.' })),
  ...dialectOptions,
});

const mixPartSchema = Options({
  ...sourceSchema.properties,
  weight: Type.Number({
    minimum: 0,
    default: 1,
    description: "Its share of each step's problems, against the others'.",
  }),
});

export const datasetSchema = Options(
  {
    ...sourceSchema.properties,
    source: Type.Optional(sourceSchema.properties.source),
    mix: Type.Optional(
      Type.Unsafe<Record<string, Static<typeof mixPartSchema>>>({
        type: 'object',
        additionalProperties: mixPartSchema,
        description:
          'Instead of all the other keys: several sources by name, each with those keys and a `weight`, by default 1.',
      }),
    ),
  },
  { description: 'The problems to train on: a `source`, or a `mix` of several.' },
);

export type SourceSpec = Static<typeof sourceSchema>;
export type DatasetSpec = Static<typeof datasetSchema>;

/** Undefined for a mix. */
export const soleSource = (dataset: DatasetSpec): SourceSpec | undefined =>
  dataset.source === undefined ? undefined : { ...dataset, source: dataset.source };

export const sourcesOf = (dataset: DatasetSpec): SourceSpec[] =>
  dataset.mix ? Object.values(dataset.mix) : [soleSource(dataset)!];

/** The dataset with these settings for each of its sources. */
export function withDialect(dataset: DatasetSpec, dialect: Dialect): DatasetSpec {
  const laid = <Spec>(spec: Spec): Spec => ({ ...spec, ...dialectOf(dialect) });
  if (!dataset.mix) return laid(dataset);
  return { mix: Object.fromEntries(Object.entries(dataset.mix).map(([name, part]) => [name, laid(part)])) };
}

/** Whether a source has these held-out problems. A built-in one has both kinds, unless it trains on one. */
export const holdsOut = (spec: SourceSpec, split: HeldOutSplit): boolean =>
  WITH_SPLITS.includes(spec.source) ? spec.split !== split : Boolean(spec[split]);

/** The keys that decide how a row becomes a problem. */
export type Reading = Pick<
  SourceSpec,
  'fields' | 'map' | 'python' | 'template' | 'system' | 'checker' | 'tolerance' | keyof Dialect | 'sandbox'
> & {
  /** A built-in dataset's template. */
  usualTemplate?: string;
  /** Once `map` has run: the columns that it added or changed. */
  written?: ReadonlySet<string>;
};

/** A built-in's template gives way to the recipe's, and to a prompt that `map` has made. */
export function templatesOf({ template, usualTemplate, written }: Reading): Static<typeof templatesSchema> {
  const own = typeof template === 'string' ? { prompt: template } : template;
  const isMade = written?.has('prompt') || written?.has('messages');
  return { ...own, prompt: own?.prompt ?? (isMade ? undefined : usualTemplate) };
}

/** The parts that `fields` gives a column, with its name. */
export const namedColumns = ({ fields = {} }: Reading): [string, string][] =>
  Object.entries(fields).filter((entry): entry is [string, string] => entry[1] !== false);

export const levelsOf = ({ difficulty }: SourceSpec): Levels | undefined =>
  typeof difficulty === 'number' ? [difficulty, difficulty] : (difficulty as Levels | undefined);
