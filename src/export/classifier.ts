// A reward model as a sequence classifier of transformers, and a PRM as a token classifier.
import { blueprintOf, familyOf } from '../families/catalog.js';
import { matrixSpec, vectorSpec } from '../nn/parameters.js';
import type { ParameterSpec, TensorReader } from '../nn/parameters.js';
import { classifierOf, SCORER_FILE } from '../checkpoint/scorer.js';
import type { Scorer } from '../model/scorer.js';
import type { ModelSource } from '../checkpoint/source.js';
import { specialTokens } from '../model/tokenizer.js';
import { range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Format } from './card.js';

export interface ClassifierLayout {
  parameters: ParameterSpec[];
  read: TensorReader;
  /** Changes to config.json. */
  config: object;
  files: Record<string, string>;
}

export function requireExportable({ scoring, config }: ModelSource, format: Format): void {
  const { kind, members, critique } = scoring!.scorer;
  if (format !== 'huggingface')
    throw new UserError(`a scorer is exported only as a whole transformers model. Leave out --${format}.`);
  const unfit = critique
    ? 'writes a critique before it scores'
    : kind === 'prm' && members > 1 && 'is an ensemble of PRMs';
  if (unfit)
    throw new UserError(
      `this scorer ${unfit}, which no class of transformers does. rlr reads its checkpoint's folder.`,
    );
  if (!classifierOf(familyOf(config), kind).architecture)
    throw new UserError(
      `transformers has no ${kind === 'prm' ? 'token' : 'sequence'} classifier for ${familyOf(config).name} models, so nothing ` +
        "could load this export. rlr reads its checkpoint's folder.",
    );
}

function labelsOf({ kind, heads, members }: Scorer): string[] {
  if (kind === 'prm') return ['wrong', 'right'];
  return heads.flatMap((head) => (members === 1 ? head : range(members).map((member) => `${head}-${member}`)));
}

/** transformers needs one to read a batch. The end token will not do, since the score may be read there. */
function paddingOf({ files, tokenizer }: ModelSource): number | undefined {
  const config = JSON.parse(files['tokenizer_config.json'] ?? '{}') as Record<string, unknown>;
  const ids = tokenizer.encode(specialTokens(config).pad_token ?? '');
  return ids.length === 1 && ids[0] !== tokenizer.endId ? ids[0] : undefined;
}

export async function classifierLayout(source: ModelSource): Promise<ClassifierLayout> {
  const { scorer, openHead } = source.scoring!;
  const { width } = source.config;
  const { architecture, module } = classifierOf(familyOf(source.config), scorer.kind);
  const labels = labelsOf(scorer);
  const { parameters, head, embedding } = blueprintOf(source.config);
  const [trunk, own] = [await source.openWeights(), await openHead()];
  return {
    parameters: [
      ...parameters.filter((spec) => spec !== head || spec === embedding.table),
      matrixSpec(`${module}.weight`, labels.length, width, 'projection'),
      ...(scorer.kind === 'prm' ? [vectorSpec([[`${module}.bias`, labels.length]])] : []),
    ],
    read(tensor, into) {
      if (!tensor.name.startsWith(`${module}.`)) return trunk(tensor, into);
      const name = tensor.name.replace(module, 'score');
      if (scorer.kind !== 'prm') return own({ ...tensor, name }, into);
      // The logit of a wrong step is 0, so that the softmax of the two is the sigmoid of ours.
      own({ name, shape: tensor.shape.with(0, 1) }, into.fill(0).subarray(into.length / 2));
    },
    config: {
      architectures: [architecture],
      pad_token_id: scorer.padId ?? paddingOf(source),
      id2label: { ...labels },
      label2id: Object.fromEntries(labels.map((label, at) => [label, at])),
    },
    files: { [SCORER_FILE]: `${JSON.stringify(scorer, null, 2)}\n` },
  };
}
