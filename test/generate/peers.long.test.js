// The model card's snippet and min-p against transformers, and the hub's stand-in against the hub's own client.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { exportModel, generate, train } from '../../dist/index.js';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { truncated } from '../device/twins.js';
import { startHub, TOKEN } from '../export/hub-stand-in.js';
import { newPath } from '../export/support.js';
import { familyFolder } from '../support/families.js';
import { needsPeers, peerPython, root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { askPeer, pipelineFolder } from '../support/pipelines.js';
import { scratch } from '../support/scratch.js';
import { chatModel, jsonLines } from './support.js';

test("a card's snippet asks as rlr generate does, and min-p is transformers'", needsPeers(), async () => {
  const folder = scratch({ 'rows.jsonl': jsonLines([{ prompt: '1+2?', answer: '3' }]) });
  const common = { store: join(folder, 'runs'), threads: 1 };
  const tools = [{ type: 'calculator' }];
  const cases = {
    tools: { model: { source: pipelineFolder('qwen3', 'qwen3'), chat: { enable_thinking: false } }, tools },
    dated: { model: pipelineFolder('llama3.2'), rollout: { stop: ['e'] } },
    tags: { model: chatModel(), tools },
    guide: { model: chatModel(), tools, environment: { type: 'answer', protocol: 'chat' } },
    plain: { model: familyFolder('llama3', { max_position_embeddings: 512 }), lora: { rank: 2 } },
  };
  const [snippets, own] = [[], []];
  for (const [name, settings] of Object.entries(cases)) {
    const dataset = { source: join(folder, 'rows.jsonl'), system: 'Say "true"\n\\ é.' };
    const rollout = { prompts: 1, group: 2, max_tokens: 2, ...settings.rollout };
    const recipe = {
      dataset,
      rewards: [{ type: 'random' }],
      train: { steps: 1, precision: 'float32' },
      ...settings,
      rollout,
    };
    await train({ ...common, name, recipe });
    own.push((await generate({ ...common, model: name, prompt: 'Your prompt here', maxTokens: 6 })).completions[0]);
    const { out } = await exportModel({ ...common, subject: name, out: newPath() });
    const [, code] = /^```python\n(.*?)\n```$/ms.exec(readFileSync(join(out, 'README.md'), 'utf8'));
    // These heads have rows beyond the vocabulary, which training has not taught them to avoid.
    snippets.push({
      folder: out,
      code: code.replace('=512', '=6, suppress_tokens=range(len(tokenizer), model.config.vocab_size)'),
    });
  }

  const random = new Random('min-p');
  const logits = range(300).map(() => Math.fround(6 * random.uniform()));
  const truncations = [
    [0, 1, 0.05],
    [0, 1, 1],
    [0, 0.5, 0.1],
    [0, 0.9, 0.3],
    [40, 0.9, 0.5],
    [7, 1, 1e-7],
  ];
  const answer = askPeer('run_snippets.py', { snippets, logits, truncations });
  Object.keys(cases).forEach((name, at) =>
    assert.deepEqual(answer.snippets[at], { prompt: own[at].prompt_ids, tokens: own[at].token_ids }, name),
  );
  // Each device's tests hold it to this twin.
  truncations.forEach((one, at) =>
    assertClose(truncated(logits, 0.7, ...one), answer.distributions[at], 1e-6, `${one}`),
  );
});

test("huggingface_hub can upload to the hub's stand-in, whole and in parts", needsPeers(), async (t) => {
  const folder = familyFolder('llama3');
  const files = new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
  for (const partBytes of [Infinity, 7000]) {
    const hub = await startHub(t, { partBytes });
    const env = {
      HF_ENDPOINT: hub.url,
      HF_TOKEN: TOKEN,
      HF_HOME: scratch(),
      HF_HUB_DISABLE_XET: '1',
      HF_HUB_DISABLE_TELEMETRY: '1',
    };
    const { stdout } = await promisify(execFile)(
      peerPython,
      [join(root, 'test/peers/push_folder.py'), folder, 'ann/tiny'],
      { env },
    );
    assert.deepEqual(
      [hub.repositories.get('ann/tiny'), hub.faults, Number(stdout)],
      [{ private: true, files }, [], files.size],
    );
  }
});
