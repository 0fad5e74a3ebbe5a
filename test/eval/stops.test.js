// Stop strings in a run, in its evaluations and in comparisons.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { withOverrides } from '../../dist/eval/benches.js';
import { planEvaluations } from '../../dist/eval/compare/alike.js';
import { runBench } from '../../dist/eval/run-bench.js';
import { ownStopsOf } from '../../dist/eval/stops.js';
import { compare, evaluate, samples, train } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { readSamples } from '../../dist/store/evaluations.js';
import { withStore } from '../../dist/store/store.js';
import { quiet } from '../support/models.js';
import { scratch } from '../support/scratch.js';
import { serve } from '../support/server.js';

const LETTERS = [...'abcdefghijklmnopqrstuvwxyz'];
const folder = scratch({
  'sums.jsonl': '{"prompt": "1+1?", "answer": "2"}\n',
  'held.jsonl': '{"prompt": "2+2?", "answer": "4"}\n',
  'tiny.yaml': `model: {shape: {layers: 1, width: 16, heads: 1, mlp: 16, context: 64}}
dataset: sums.jsonl
algorithm: grpo
rewards: [{type: random}]
rollout: {prompts: 1, group: 4, max_tokens: 50, stop: [${LETTERS}]}
train: {steps: 1}
eval: {bench: [held.jsonl], samples: 4, temperature: 1, max_tokens: 50}
`,
});
const [store, recipe, held] = ['runs', 'tiny.yaml', 'held.jsonl'].map((name) => join(folder, name));

test("rollout.stop holds in a run's evaluations, and results with other stops are not compared", async () => {
  await train({ store, recipe, name: 'stopped' });
  await train({ store, recipe, name: 'other', set: ['rollout.stop=\\nQ:'] });
  for (const bench of [undefined, held]) {
    const found = (await samples({ store, run: 'stopped', bench })).samples;
    assert.ok(found.length > 0 && found.every(({ text, finish }) => finish === 'stop' && !/[a-z]/.test(text)));
  }
  const resultOf = async (more) => (await evaluate({ store, subject: 'stopped', ...more })).results[0];
  assert.deepEqual((await resultOf({ bench: [held], maxTokens: 2 })).settings.stop, LETTERS);
  const [stopped, free] = [await resultOf(), await resultOf({ stop: [] })];
  assert.ok(free.length > stopped.length && free.settings.stop === undefined);

  const subjects = ['other', 'stopped'];
  await assert.rejects(compare({ store, subjects }), /stop \["\\nQ:"\] against \["a",.*--samples 4/);
  await compare({ store, subjects, samples: 4 });
});

const RUN_ON = 'It is 4.\nQuestion: 3+3? It is 6.';
const BENCH = {
  ...{ name: 'gsm8k', problems: [{ id: '1', prompt: 'Q', answer: '4', columns: {} }], rejected: [], facets: [] },
  ...{ temperature: 0, maxTokens: 50, samples: 1, ownStops: ownStopsOf('gsm8k') },
  check: (text) => ({ correct: text.endsWith('4.'), extracted: null, reason: '' }),
};

/** Evaluates a model that writes RUN_ON, whatever it is told. Resolves to the result, and the stops that it got. */
async function asked(opened, bench, chat) {
  let given;
  const generate = async (_, { stops, onFinish }) => {
    given = stops;
    onFinish({ tokens: byteTokenizer.encode(RUN_ON), finish: 'length' }, 0);
  };
  const model = { tokenizer: { ...byteTokenizer, chat }, contextLength: 99, generate };
  return { ...(await runBench(opened, { model, weightsSha256: 'w', device: 'cpu' }, bench, quiet)), given };
}

test("a bench's own stop strings are for a model with no chat template, and can be added to or turned off", () =>
  withStore({ store: scratch({}) }, 'write', async (opened) => {
    const [base, chat] = [await asked(opened, BENCH), await asked(opened, BENCH, {})];
    assert.ok(base.given.includes('\nQuestion:'));
    assert.deepEqual([chat.given, chat.settings], [[], base.settings]);
    assert.deepEqual((await asked(opened, withOverrides(BENCH, { stop: ['</a>'] }))).given, ['</a>', ...base.given]);
    const off = await asked(opened, withOverrides(BENCH, { stop: [] }));
    assert.deepEqual([off.given, off.settings.stop], [[], []]);
    assert.equal(ownStopsOf('ifeval'), undefined);
    assert.ok(!ownStopsOf('humaneval').some((stop) => '```python\nimport re\ndef f():\n# g\nif x'.includes(stop)));
  }));

test('a result from before a bench had stop strings compares with its like, and else is named', () =>
  withStore({ store: scratch({}) }, 'write', async (opened) => {
    const [old, today] = [await asked(opened, { ...BENCH, ownStops: undefined }), await asked(opened, BENCH)];
    assert.equal(readSamples(opened, old.id)[0].text, RUN_ON);
    const run = { id: 0, recipe: { name: 'rl', dataset: {}, eval: {} }, inputs: { rl: {} } };
    async function warningsOf(...evaluations) {
      const warnings = [];
      const members = evaluations.map((one, at) => ({ label: `run-${at}`, run, evaluations: [one] }));
      await planEvaluations(opened, 'gsm8k', members, {}, (text) => warnings.push(text));
      return warnings.join();
    }
    assert.equal(await warningsOf(old, old), '');
    assert.match(await warningsOf(today, old), /^run-1 was evaluated on gsm8k by another version/);
  }));

test('a server is told of the stop strings that it may drop, and its completion is cut at the others', async (t) => {
  let told;
  const server = await serve(t, async (request, response) => {
    told = (await json(request)).stop;
    const message = { content: '<answer>4</answer> or <answer>5' };
    response.end(JSON.stringify({ choices: [{ message, finish_reason: 'length' }] }));
  });
  const { results } = await evaluate({ store, server, subject: 'm', bench: [held], stop: ['</answer>', '\nQ:'] });
  assert.deepEqual([told, results[0].accuracy, results[0].truncated], [['\nQ:'], 1, 0]);
});
