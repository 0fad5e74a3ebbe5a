// Qwen3.5 with experts in place of every MLP, one of which all tokens share.
import { Experts } from '../nn/experts.js';
import type { Family } from './family.js';
import { layerName, llamaLikeBlueprint, rmsNorm } from './llama-like.js';
import { mixingBlock, qwen35, readQwen35 } from './qwen3-5.js';
import type { Qwen35Config } from './qwen3-5.js';
import { qwen3Moe, readRouter } from './qwen3-moe.js';
import type { Qwen3MoeConfig } from './qwen3-moe.js';

/** `mlpWidth` is that of the shared expert. */
export interface Qwen35MoeConfig extends Qwen35Config, Pick<Qwen3MoeConfig, 'router'> {}

const DEFAULTS = {
  hidden_size: 2048,
  num_hidden_layers: 40,
  num_key_value_heads: 2,
  num_experts: 256,
  moe_intermediate_size: 512,
};

function expertsBlock(config: Qwen35MoeConfig, at: number): Experts {
  const [layer, { router, mlpWidth }] = [layerName(at), config];
  const norm = rmsNorm(config, `${layer}.post_attention_layernorm`);
  const lone = { experts: 1, chosen: 1, normalised: false, shared: true, width: mlpWidth, firstChoice: 0 };
  const shared = new Experts(`${layer}.mlp.shared_expert`, norm, lone);
  return new Experts(`${layer}.mlp`, norm, { ...router, firstChoice: at * router.chosen }, shared);
}

export const qwen35Moe: Family<Qwen35MoeConfig> = {
  name: 'qwen3_5_moe_text',
  example: 'Qwen/Qwen3.5-35B-A3B',
  classes: { languageModel: 'Qwen3_5MoeForCausalLM' },
  multimodal: { name: 'qwen3_5_moe', class: 'Qwen3_5MoeForConditionalGeneration' },
  gguf: {
    ...qwen35.gguf!,
    architecture: 'qwen35moe',
    modules: {
      ...qwen3Moe.gguf!.modules,
      ...qwen35.gguf!.modules,
      'model.layers.#.mlp.shared_expert_gate': 'blk.#.ffn_gate_inp_shexp',
      'model.layers.#.mlp.shared_expert.gate_proj': 'blk.#.ffn_gate_shexp',
      'model.layers.#.mlp.shared_expert.up_proj': 'blk.#.ffn_up_shexp',
      'model.layers.#.mlp.shared_expert.down_proj': 'blk.#.ffn_down_shexp',
    },
    metadata: (config) => ({
      ...qwen35.gguf!.metadata!(config),
      ...qwen3Moe.gguf!.metadata!(config),
      expert_shared_feed_forward_length: ['uint32', config.mlpWidth],
    }),
  },
  read(given) {
    const fields = given.withDefaults(DEFAULTS);
    const mlpWidth = fields.whole('shared_expert_intermediate_size', 512);
    return { ...readQwen35(fields), mlpWidth, router: { ...readRouter(fields), normalised: true } };
  },
  blueprint: (config) => llamaLikeBlueprint(config, (at) => [mixingBlock(config, at), expertsBlock(config, at)]),
};
