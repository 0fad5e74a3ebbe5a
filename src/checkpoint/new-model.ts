import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { Random } from '../util/random.js';
import type { TensorReader } from '../nn/parameters.js';
import { BYTE_END_ID, BYTE_TOKENIZER_FILES, byteTokenizer } from '../model/byte-tokenizer.js';
import { configOfShape, parseConfig } from '../families/catalog.js';
import { hashing } from './identity.js';
import type { OnHash } from './identity.js';
import type { Shape } from '../model/spec.js';

/** The `ModelSource` of a model with random weights and one token per byte. */
export function newModel(shape: Shape, seed: number) {
  if (shape.width % (2 * shape.heads) !== 0 || shape.heads % (shape.kv_heads ?? 1) !== 0) {
    throw new UserError('in a shape, width must be an even multiple of heads, and heads a multiple of kv_heads.');
  }
  const json = configOfShape(shape, byteTokenizer.size, BYTE_END_ID);
  const text = JSON.stringify(json, null, 2);
  const initialiser =
    (random?: Random): TensorReader =>
    ({ name, shape: dimensions, first }, into) => {
      if (!first) random = new Random(seed, 'initial weights', name);
      for (let index = 0; index < into.length; index++)
        into[index] = dimensions.length === 1 ? 1 : random!.normal() * shape.init_std;
    };
  const config = parseConfig(json, text, 'model.shape');
  return {
    config,
    tokenizer: byteTokenizer,
    files: { 'config.json': text, ...BYTE_TOKENIZER_FILES },
    fingerprint: () => Promise.resolve(hashValue([shape, seed])),
    openWeights: (onHash?: OnHash) => Promise.resolve(hashing(config, initialiser(), onHash)),
  };
}
