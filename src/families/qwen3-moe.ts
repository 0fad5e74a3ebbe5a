// Qwen3's mixture of experts: dense Qwen3, with experts in place of the MLP in some or all layers.
import { MOST_EXPERTS } from '../device/experts.js';
import type { Router } from '../device/experts.js';
import { Experts } from '../nn/experts.js';
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import { classesOf } from './family.js';
import type { Family } from './family.js';
import type { Fields } from './fields.js';
import {
  attentionBlock,
  HEAD_NORMS,
  layerName,
  llamaLikeBlueprint,
  mlpBlock,
  readBiases,
  readLlamaLike,
  rmsNorm,
} from './llama-like.js';
import { QWEN_DEFAULTS } from './qwen-like.js';
import { withOneWindow } from './windows.js';
import { HEAD_NORMS_GGUF, LLAMA_LIKE_GGUF } from './gguf.js';

export interface Qwen3MoeConfig extends TransformerConfig {
  /** `width` is that of an expert. */
  router: Router & { width: number };
  /** Those that have experts. */
  sparseLayers: number[];
}

const DEFAULTS = { ...QWEN_DEFAULTS, intermediate_size: 6144, num_key_value_heads: 4, sliding_window: 4096 };

// `output_router_logits` only turns on the load-balancing loss, which is no part of the model, so it is ignored.
export function readRouter(fields: Fields): Qwen3MoeConfig['router'] {
  const key = 'num_local_experts' in fields.json ? 'num_local_experts' : 'num_experts';
  const [experts, chosen] = [fields.whole(key, 128), fields.whole('num_experts_per_tok', 8)];
  if (experts > MOST_EXPERTS) fields.refuse(key, `a layer may have at most ${MOST_EXPERTS} experts.`);
  if (chosen > experts)
    fields.refuse('num_experts_per_tok', `"num_experts_per_tok" cannot be more than the ${experts} experts.`);
  const width = fields.whole('moe_intermediate_size', 768);
  return { experts, chosen, normalised: fields.flag('norm_topk_prob', false), width };
}

function readSparseLayers(fields: Fields, layers: number): number[] {
  const [dense, step] = [fields.json.mlp_only_layers ?? [], fields.whole('decoder_sparse_step', 1)];
  if (!Array.isArray(dense) || !dense.every(Number.isInteger))
    return fields.refuse('mlp_only_layers', '"mlp_only_layers" must list layers by their numbers.');
  return range(layers).filter((at) => !dense.includes(at) && (at + 1) % step === 0);
}

export const qwen3Moe: Family<Qwen3MoeConfig> = {
  name: 'qwen3_moe',
  example: 'Qwen/Qwen3-30B-A3B',
  classes: classesOf('Qwen3Moe'),
  gguf: {
    ...LLAMA_LIKE_GGUF,
    architecture: 'qwen3moe',
    has: ['head_dim', 'tying'],
    modules: {
      ...LLAMA_LIKE_GGUF.modules,
      ...HEAD_NORMS_GGUF,
      'model.layers.#.mlp.gate': 'blk.#.ffn_gate_inp',
      'model.layers.#.mlp.experts.#.gate_proj': 'blk.#.ffn_gate_exps',
      'model.layers.#.mlp.experts.#.up_proj': 'blk.#.ffn_up_exps',
      'model.layers.#.mlp.experts.#.down_proj': 'blk.#.ffn_down_exps',
    },
    metadata: ({ router }: Qwen3MoeConfig) => ({
      expert_count: ['uint32', router.experts],
      expert_used_count: ['uint32', router.chosen],
      expert_feed_forward_length: ['uint32', router.width],
    }),
    unsupported({ router, sparseLayers, layers }: Qwen3MoeConfig) {
      if (sparseLayers.length < layers) return 'layers that have no experts';
      return router.normalised ? undefined : '"norm_topk_prob": false';
    },
  },
  read(given) {
    const fields = given.withDefaults(DEFAULTS);
    const dense = readLlamaLike(fields, { biases: readBiases(fields) });
    // Unlike dense Qwen3's, its window is in every layer or in none, whatever `max_window_layers` says.
    const windowed = fields.flag('use_sliding_window', false) ? fields : fields.with({ sliding_window: null });
    const sparseLayers = readSparseLayers(fields, dense.layers);
    return { ...withOneWindow(windowed, dense), router: readRouter(fields), sparseLayers };
  },
  blueprint: (config) =>
    llamaLikeBlueprint(config, (at) => {
      const [layer, { router }, ordinal] = [layerName(at), config, config.sparseLayers.indexOf(at)];
      const attention = attentionBlock(config, at, { headNorms: HEAD_NORMS });
      if (ordinal < 0) return [attention, mlpBlock(config, at)];
      const norm = rmsNorm(config, `${layer}.post_attention_layernorm`);
      return [attention, new Experts(`${layer}.mlp`, norm, { ...router, firstChoice: ordinal * router.chosen })];
    }),
};
