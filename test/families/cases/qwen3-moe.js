import { TINY_CONFIG } from '../../support/families.js';

const config = {
  ...TINY_CONFIG,
  architectures: ['Qwen3MoeForCausalLM'],
  model_type: 'qwen3_moe',
  num_experts: 5,
  num_experts_per_tok: 3,
  moe_intermediate_size: 24,
};
// Left to itself, PEFT would adapt the experts and the router as fused parameters.
const lora = { target_modules: ['q_proj', 'k_proj', 'v_proj', 'o_proj'] };

export default {
  qwen3_moe: { config: { ...config, head_dim: 20, norm_topk_prob: true, output_router_logits: true }, lora },
  'qwen3_moe with dense layers': {
    config: {
      ...config,
      num_hidden_layers: 4,
      decoder_sparse_step: 2,
      mlp_only_layers: [3],
      moe_intermediate_size: 12,
      use_sliding_window: true,
      sliding_window: 7,
    },
    lora,
  },
};
