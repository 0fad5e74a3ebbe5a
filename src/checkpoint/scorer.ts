// What makes a model a scorer: scalar heads on its last hidden state, and a card that says how to read them.
import { isRecord, range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { Random } from '../util/random.js';
import { matrixSpec, vectorSpec } from '../nn/parameters.js';
import type { ParameterSpec, TensorReader } from '../nn/parameters.js';
import { findFamily } from '../families/catalog.js';
import type { Family } from '../families/family.js';
import { outputsOf } from '../model/scorer.js';
import type { Scorer, ScorerCard } from '../model/scorer.js';

export const SCORER_FILE = 'scorer.json';

type Json = Record<string, unknown>;

/** Gives the tensors of `scorerParameters`. */
export type OpenHead = () => Promise<TensorReader>;

/** A reward model has no bias, since a sequence classifier of transformers could not hold one. */
export function scorerParameters(card: ScorerCard, width: number): ParameterSpec[] {
  const weight = matrixSpec('score.weight', outputsOf(card), width, 'projection');
  return card.kind === 'prm' ? [weight, vectorSpec([['score.bias', outputsOf(card)]])] : [weight];
}

export const newHead =
  (seed: number, deviation: number): TensorReader =>
  ({ shape }, into) => {
    const random = new Random(seed, 'scorer head');
    for (let at = 0; at < into.length; at++) into[at] = shape.length === 1 ? 0 : deviation * random.normal();
  };

export const withPadding = (card: ScorerCard, { pad_token_id: padId }: Json): Scorer =>
  typeof padId === 'number' ? { ...card, padId } : card;

const isCritique = (value: unknown): boolean =>
  isRecord(value) &&
  Number.isInteger(value.max_tokens) &&
  [value.criteria, value.template].every((text) => text === undefined || typeof text === 'string');

export function parseCard(json: Json, file: string): ScorerCard {
  const { kind, heads, members, chat, template, separator, critique } = json;
  const faults = {
    kind: kind !== 'reward-model' && kind !== 'prm',
    heads: !Array.isArray(heads) || heads.length === 0 || heads.some((head) => typeof head !== 'string'),
    members: !Number.isInteger(members) || (members as number) < 1 || (members as number) > 1024,
    chat: typeof chat !== 'boolean' && !isRecord(chat),
    template: template !== undefined && typeof template !== 'string',
    separator: kind === 'prm' && (typeof separator !== 'string' || separator === ''),
    critique: critique !== undefined && !isCritique(critique),
  };
  const [key] = Object.entries(faults).find(([, faulty]) => faulty) ?? [];
  if (key) throw new UserError(`"${key}" is missing, or is not what a scorer's card holds.`, { file });
  return { kind, heads, members, chat, template, separator, critique } as ScorerCard;
}

/** The transformers class that holds a scorer, and the name of its head there. */
export function classifierOf(
  { classes, tokenClassifierHead = 'score' }: Family,
  kind: ScorerCard['kind'],
): { architecture?: string; module: string } {
  return kind === 'prm'
    ? { architecture: classes.tokenClassifier, module: tokenClassifierHead }
    : { architecture: classes.sequenceClassifier, module: 'score' };
}

export interface Classifier {
  card: ScorerCard;
  /** Its trunk's config.json, as a language model. It has no language head, so the embedding stands in. */
  trunk: Json;
  head(read: TensorReader): TensorReader;
}

/** Two logits for each output, of which only the difference matters. */
const asDifference =
  (read: TensorReader): TensorReader =>
  ({ name, shape: [outputs, ...rest] }, into) => {
    const both = new Float32Array(2 * into.length);
    read({ name, shape: [2 * outputs!, ...rest] }, both);
    for (let at = 0; at < into.length; at++) into[at] = both[into.length + at]! - both[at]!;
  };

/** Undefined unless this is the config.json of a sequence or token classifier. */
export function readClassifier(config: Json, file: string): Classifier | undefined {
  const { model_type: type, architectures, id2label: names, num_labels: count, ...rest } = config;
  const family = findFamily(type);
  if (!family || !Array.isArray(architectures) || architectures.length === 0) return undefined;
  const kind = (['reward-model', 'prm'] as const).find(
    (one) => classifierOf(family, one).architecture === architectures[0],
  );
  if (!kind) return undefined;
  const labels = isRecord(names)
    ? Object.values(names).map(String)
    : range(typeof count === 'number' ? Math.min(count, 1024) : 2).map((at) => `LABEL_${at}`);
  if (labels.length === 0) throw new UserError('this classifier has no labels.', { file });
  if (kind === 'prm' && labels.length > 2)
    throw new UserError(`a PRM has the labels wrong and right, but this token classifier has ${labels.length}.`, {
      file,
    });
  const folds = kind === 'prm' && labels.length === 2;
  const heads = labels.length === 1 || kind === 'prm' ? ['score'] : labels;
  const { module } = classifierOf(family, kind);
  return {
    // TRL trains a PRM on the bare prompt, with a line break after each step.
    card: { kind, heads, members: 1, ...(kind === 'prm' ? { chat: false, separator: '\n' } : { chat: true }) },
    trunk: {
      ...rest,
      model_type: type,
      architectures: [family.classes.languageModel],
      tie_word_embeddings: true,
      label2id: undefined,
    },
    head(read) {
      const renamed: TensorReader = ({ name, shape }, into) =>
        name === 'score.bias' && config.token_classification_bias === false
          ? void into.fill(0)
          : read({ name: name.replace('score', module), shape }, into);
      return folds ? asDifference(renamed) : renamed;
    },
  };
}
