// LoRA on the head in bfloat16, where the first product of each shape also tries out the library's algorithms.
import { test } from 'node:test';
import { openFolder } from '../../../dist/checkpoint/source.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { assertSamplerIsExact } from '../../families/checks.js';
import { familyFolder } from '../../support/families.js';
import { LIMITS, quiet } from '../../support/models.js';
import { needsCuda, onCuda } from './support.js';

const ROTARY_TABLE_BYTES = 1e6;

test('the sampler is exact with an adapter at both ends', needsCuda, async () => {
  const source = await openFolder(familyFolder('qwen2', { num_hidden_layers: 1 }), true, quiet);
  const lora = { rank: 8, scale: 2, modules: ['model.embed_tokens', 'lm_head'] };
  const exercise = async (device) => {
    const model = await LocalModel.load(source, device, LIMITS, { lora });
    await assertSamplerIsExact(model).finally(() => model.dispose());
  };
  await onCuda('mixed', exercise, ROTARY_TABLE_BYTES);
});
