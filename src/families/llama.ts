// Llama 2 and 3, and SmolLM2.
import type { Shape } from '../model/spec.js';
import { classesOf, withoutWindows } from './family.js';
import type { Family } from './family.js';
import { llamaLikeBlueprint, readBiases, readLlamaLike } from './llama-like.js';
import { LLAMA_GGUF } from './gguf.js';

export const llama: Family = {
  name: 'llama',
  example: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
  classes: classesOf('Llama'),
  gguf: LLAMA_GGUF,
  read(fields) {
    const biases = readBiases(fields, fields.flag('mlp_bias', false));
    return withoutWindows(fields, readLlamaLike(fields.withDefaults({ max_position_embeddings: 2048 }), { biases }));
  },
  blueprint: (config) => llamaLikeBlueprint(config),
};

/** The config.json of a new model, which is a Llama. */
export function configOfShape(shape: Shape, vocabulary: number, endId: number): Record<string, unknown> {
  return {
    architectures: [llama.classes.languageModel],
    model_type: llama.name,
    num_hidden_layers: shape.layers,
    hidden_size: shape.width,
    num_attention_heads: shape.heads,
    num_key_value_heads: shape.kv_heads ?? shape.heads,
    intermediate_size: shape.mlp,
    vocab_size: vocabulary,
    max_position_embeddings: shape.context,
    rope_theta: shape.rope_base,
    rms_norm_eps: 1e-5,
    tie_word_embeddings: shape.tied,
    bos_token_id: null,
    eos_token_id: endId,
  };
}
