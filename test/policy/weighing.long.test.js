// What real steps allocate, against the planner's figures.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hollowCpu, hollowCuda, QWEN3, weigh } from './hollow.js';

const groupOf = (completionTokens) => ({ prompts: 1, completionsPerPrompt: 8, promptTokens: 200, completionTokens });
const lora = { quantize: 'nf4' };

test("cpu: Qwen3-4B's shape trains on 2,048-token completions within 8 GB", async () => {
  const { planned, peak } = await weigh(hollowCpu(), QWEN3['4b'], groupOf(2048), { budget: 8e9, lora });
  // Outside the arena are Node, the tokenizer and the kernels' scratch.
  assert.ok(planned <= 8e9 && peak + 0.7e9 < planned && peak > 0.85 * planned, `${peak} of ${planned}`);
});

test("cuda: Qwen3-8B's shape trains on 2,048-token completions within four fifths of 12 GiB", async () => {
  const { planned, peak } = await weigh(hollowCuda(), QWEN3['8b'], groupOf(2048), { budget: 10e9, lora });
  assert.ok(planned <= 10e9 && peak < planned && peak > 0.85 * planned, `${peak} of ${planned}`);
});

for (const [name, open] of Object.entries({ cpu: hollowCpu, cuda: hollowCuda })) {
  test(`${name}: up to 16,000 tokens, none takes more memory than those before it`, async () => {
    const at = (tokens) => weigh(open(), QWEN3.tiny, groupOf(tokens), { budget: 8e9, microBatch: 1024 });
    const [short, middle, long] = [await at(4000), await at(8000), await at(16_000)];
    for (const key of ['peak', 'planned']) {
      const [early, late] = [(middle[key] - short[key]) / 4000, (long[key] - middle[key]) / 8000];
      assert.ok(late > 0 && late < 1.1 * early, `${key}: ${early} bytes a token, and then ${late}`);
    }
    assert.ok(long.peak < long.planned);
  });
}
