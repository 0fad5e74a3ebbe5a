import { config } from './qwen3-5.js';

const experts = {
  num_experts: 4,
  num_experts_per_tok: 2,
  moe_intermediate_size: 16,
  shared_expert_intermediate_size: 24,
};

export default {
  qwen3_5_moe: {
    config: { ...config, ...experts, architectures: ['Qwen3_5MoeForCausalLM'], model_type: 'qwen3_5_moe_text' },
    lora: { target_modules: ['q_proj', 'in_proj_z', 'gate_proj', 'down_proj'] },
  },
};
