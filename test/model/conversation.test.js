// From a row to ids and a mask. test/model/masks.long.test.js compares them with TRL's on real templates.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { describeDryRun } from '../../dist/cli/views/dry-run.js';
import { dryRun, train } from '../../dist/index.js';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';
import { encodeConversation, completionIds } from '../../dist/model/conversation.js';
import { createTokenizer } from '../../dist/model/tokenizer.js';
import { encodeReply } from '../../dist/parts/shared/scorer/encode.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { firstExample } from '../../dist/train/first-example.js';
import { withPlans } from '../../dist/train/plan.js';
import { familyFolder } from '../support/families.js';
import { quiet } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const turn = (body) => `{% for m in messages %}<|s|>{{ m.role }}\n${body}<|e|>\n{% endfor %}`;
const opening = (more = '') => `{% if add_generation_prompt %}<|s|>assistant\n${more}{% endif %}`;
const PLAIN = turn('{{ m.content }}') + opening();
/** As Qwen3's: only the last turn has a thought. */
const THINKING =
  turn(
    "{% if m.role == 'assistant' and loop.last %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}{{ m.content }}",
  ) + opening('<think>\n');
/** As DeepSeek-R1's: no turn keeps its thought. */
const CUTTING = turn("{{ m.content.split('</think>')[-1] }}") + opening('<think>\n');

const bytes = JSON.parse(BYTE_TOKENIZER_FILES['tokenizer.json']);
const markers = ['<|s|>', '<|e|>'].map((content, at) => ({ ...bytes.added_tokens[0], content, id: 257 + at }));
const definition = { ...bytes, added_tokens: [...bytes.added_tokens, ...markers] };
const tokenizerOf = (template, own = definition) =>
  createTokenizer('m', { 'tokenizer.json': own, 'config.json': { eos_token_id: 256 } }, template, true);

const user = (content) => ({ role: 'user', content });
const says = (content, more) => ({ role: 'assistant', content, ...more });

/** The stretches that the mask trains on, read back from the ids. */
function trained(tokenizer, conversation) {
  const { tokens, mask, text, spans } = encodeConversation(tokenizer, conversation);
  const spelled = tokens.map((id, at) =>
    mask?.[at] === 0 ? '\0' : (tokenizer.addedText(id) ?? tokenizer.decode([id])),
  );
  const stretches = spelled.join('').split(/\0+/);
  assert.deepEqual(
    spans.map((span) => text.slice(...span)),
    stretches,
  );
  return stretches;
}

test('every assistant turn is trained on, or those of the completion, or the last, but never one of weight 0', () => {
  const prompt = [user('a'), says('one'), user('b'), says('bad', { weight: 0 }), user('c')];
  const reply = [says('two'), user('d'), says('three')];
  const stretches = (turns, template = PLAIN) => trained(tokenizerOf(template), { prompt, reply, turns });
  assert.deepEqual(stretches('all'), ['one<|e|>\n', 'two<|e|>\n', 'three<|e|>\n']);
  assert.deepEqual(stretches('reply'), ['two<|e|>\n', 'three<|e|>\n']);
  assert.deepEqual(stretches('last'), ['three<|e|>\n']);
  assert.deepEqual(trained(tokenizerOf(), { prompt, reply, turns: 'all' }), ['one', 'two', 'three<|end|>']);
  assert.equal(encodeConversation(tokenizerOf(PLAIN), { prompt: 'a', reply: [says('b', { weight: 0 })] }), undefined);
});

test('a thought is closed, and kept where the template would drop it', () => {
  assert.deepEqual(trained(tokenizerOf(THINKING), { prompt: 'a', reply: 'one' }), ['\n</think>\n\none<|e|>\n']);
  const [first, second] = ['x', 'y'].map((thought) => says('one', { reasoning_content: thought }));
  const both = { prompt: [user('a'), first, user('b')], reply: [second], turns: 'all' };
  for (const template of [THINKING, CUTTING])
    assert.deepEqual(trained(tokenizerOf(template), both), ['x\n</think>\n\none<|e|>\n', 'y\n</think>\n\none<|e|>\n']);
  assert.equal(trained(tokenizerOf(PLAIN), both)[0], '<think>\nx\n</think>\n\none<|e|>\n');
  // A turn that is only read stays as the model will see it in use.
  assert.doesNotMatch(encodeConversation(tokenizerOf(THINKING), { ...both, turns: 'last' }).text, /x/);
  for (const template of [THINKING, CUTTING]) {
    const tokenizer = tokenizerOf(template);
    assert.deepEqual(completionIds(tokenizer, 'a', 'one'), tokenizer.encode('\n</think>\n\none<|e|>'));
  }
});

test('the ids that are trained on go on from those of the prompt, also where it opens a thought', () => {
  const { vocab } = bytes.model;
  const merging = { ...definition, model: { ...bytes.model, vocab: { ...vocab, ĊĊ: 259 }, merges: [['Ċ', 'Ċ']] } };
  for (const template of [THINKING, CUTTING]) {
    const tokenizer = tokenizerOf(template, merging);
    assert.equal(tokenizer.encode('\n\n').length, 1);
    for (const prompt of ['a', tokenizer.renderPrompt('a')]) {
      const { context, tokens } = encodeConversation(tokenizer, { prompt, reply: 'one' });
      assert.deepEqual([context, tokenizer.decode(tokens)], [tokenizer.encodePrompt('a'), '\n</think>\n\none\n']);
    }
  }
});

test('nothing of a completion is cut at a tag, for a policy or for a scorer', () => {
  const tokenizer = tokenizerOf(CUTTING);
  const twice = '<think>\nx\n</think>\n\nlook <think>y</think> one';
  assert.deepEqual(trained(tokenizer, { prompt: 'a', reply: twice }), [`${twice.slice(8)}<|e|>\n`]);
  for (const reply of ['Use <think> and </think> tags.', 'End with </think> then.'])
    assert.deepEqual(trained(tokenizer, { prompt: 'a', reply }), [`\n</think>\n\n${reply}<|e|>\n`]);
  const { context, tokens } = encodeReply({ tokenizer, scorer: {} }, { prompt: 'a' }, twice);
  assert.ok(tokenizer.decode([...context, ...tokens]).includes(twice));
  const prompt = [user('a'), says('So 5.', { reasoning_content: '5' }), user('b')];
  assert.equal(trained(tokenizerOf(THINKING), { prompt, reply: 'c', turns: 'all' })[0], '5\n</think>\n\nSo 5.<|e|>\n');
});

test('an empty turn, or one that comes again, takes in nothing of the turns after it', () => {
  const last = '\n</think>\n\nok<|e|>\n';
  for (const said of ['', 'Sure.']) {
    const prompt = [user('a'), says(said), user('\n\nSure.'), user('\n\n'), says(said, { weight: 0 }), user('b')];
    assert.deepEqual(trained(tokenizerOf(THINKING), { prompt, reply: 'ok', turns: 'all' }), [`${said}<|e|>\n`, last]);
    const thinking = { prompt: prompt.with(1, says(said, { reasoning_content: 'x' })), reply: 'ok', turns: 'all' };
    assert.equal(encodeConversation(tokenizerOf(THINKING), thinking).text.split('<|s|>').length, 8);
  }
});

test('assistant turns in a row are one completion', () => {
  const reply = [says('one', { reasoning_content: 'x' }), says('two')];
  assert.deepEqual(trained(tokenizerOf(THINKING), { prompt: 'a', reply }), ['x\n</think>\n\none\n\ntwo<|e|>\n']);
});

test('a reference completion follows the prompt that the policy gets', () => {
  const spelled = (tokenizer, ...conversation) => tokenizer.decode(completionIds(tokenizer, ...conversation));
  assert.equal(spelled(tokenizerOf(CUTTING), [user('a'), says('It is')], ' five'), ' five');
  assert.equal(spelled(tokenizerOf(CUTTING), 'a', 'x\n</think>\n\nb'), 'x\n</think>\n\nb');
  const unthinking = tokenizerOf(THINKING.replace(/<think>\n{% endif %}$/, '<think>\n\n</think>\n\n{% endif %}'));
  assert.equal(spelled(unthinking, 'a', '<think>\nx\n</think>\n\nb'), '<think>\nx\n</think>\n\nb');
});

test('tools, calls and results become text where the template has no place for them', () => {
  const variables = { tools: [{ type: 'function', function: { name: 'look', description: 'Looks it up' } }] };
  const calling = says('', { tool_calls: [{ type: 'function', function: { name: 'look', arguments: { at: 1 } } }] });
  const conversation = {
    prompt: [{ ...user('a'), variables }],
    reply: [calling, { role: 'tool', content: 'seen' }, says('b')],
  };
  for (const tokenizer of [tokenizerOf(PLAIN), tokenizerOf()]) {
    assert.match(encodeConversation(tokenizer, conversation).text, /Looks it up[^]*seen/);
    assert.deepEqual(
      trained(tokenizer, conversation).map((text) => text.replace(/<\|.*/s, '')),
      ['<tool_call>\n{"name": "look", "arguments": {"at": 1}}\n</tool_call>', 'b'],
    );
  }
});

test("the token that closes a turn stops a completion, and the end token's text in the data is not doubled", () => {
  assert.deepEqual(tokenizerOf(PLAIN).stopIds, [256, 258]);
  assert.deepEqual(trained(tokenizerOf(PLAIN), { prompt: 'a', reply: 'b<|e|>' }), ['b<|e|>\n']);
  assert.deepEqual(trained(tokenizerOf(PLAIN, bytes), { prompt: 'a', reply: 'b' }), ['b<|end|>']);
});

test('a closing assistant turn is continued', () => {
  const begun = (content) => [user('a'), says(content)];
  assert.equal(tokenizerOf(PLAIN).renderPrompt(begun('So ')), '<|s|>user\na<|e|>\n<|s|>assistant\nSo ');
  assert.match(tokenizerOf(THINKING).renderPrompt(begun('<think>\nSo')), /assistant\n<think>\nSo$/);
  const thinking = [user('a'), says('', { reasoning_content: 'So' })];
  assert.match(tokenizerOf(PLAIN).renderPrompt(thinking), /assistant\n<think>\nSo$/);
  assert.deepEqual(trained(tokenizerOf(PLAIN), { prompt: begun('So '), reply: 'four' }), ['four<|e|>\n']);
});

test('a thought keeps its white space where the template puts an empty one before it', () => {
  const template =
    turn("{% if m.role == 'assistant' %}<think></think>{% endif %}{{ m.content }}") + opening('<think></think>');
  const said = '<think>  Add.\t</think> Four';
  assert.ok(
    tokenizerOf(template)
      .renderPrompt([user('a'), says(said)])
      .endsWith(`</think>${said}`),
  );
  assert.deepEqual(trained(tokenizerOf(template), { prompt: 'a', reply: said }), [`${said}<|e|>\n`]);
});

test("a system message is trained with where the template shows it only in a prompt, as Mistral 7B's does", () => {
  const body =
    "{% if loop.last and m.role == 'user' and loop.length < messages | length %}{{ messages[0].content }}: {% endif %}{{ m.content }}";
  const tokenizer = tokenizerOf(turn(body).replace('in messages', "in messages if m.role != 'system'") + opening());
  const prompt = [{ role: 'system', content: 'Be brief' }, user('a'), says('one'), user('b')];
  assert.match(tokenizer.renderPrompt(prompt), /user\na<[^]*user\nBe brief: b</);
  assert.deepEqual(encodeConversation(tokenizer, { prompt, reply: 'two' }).context, tokenizer.encodePrompt(prompt));
  assert.deepEqual(trained(tokenizer, { prompt, reply: 'two', turns: 'all' }), ['one<|e|>\n', 'two<|e|>\n']);
});

test("calls and results that have no id get one where the template insists, as Mistral's do", () => {
  const body = `{% for call in m.tool_calls or [] %}{{ call.id + (call.function | tojson) }}{% endfor %}
{%- if m.role == 'tool' and m.tool_call_id is not defined %}{{ raise_exception('no id') }}{% endif %}{{ m.tool_call_id }}{{ m.content }}`;
  const call = { type: 'function', function: { name: 'f', arguments: {} } };
  const results = [{}, { tool_call_id: 'own' }].map((id) => ({ role: 'tool', content: '!', ...id }));
  const text = tokenizerOf(turn(body)).renderPrompt([
    user('a'),
    says('', { tool_calls: [call, { ...call, id: 'own' }] }),
    ...results,
  ]);
  assert.deepEqual(text.match(/call\d+|own/g), ['call00000', 'own', 'call00000', 'own']);
});

test('a prompt that came rendered is not wrapped again, unlike one that speaks of a marker', () => {
  const tokenizer = tokenizerOf(PLAIN);
  const rendered = tokenizer.renderPrompt('a');
  for (const prompt of [rendered, [user(rendered)]]) assert.equal(tokenizer.renderPrompt(prompt), rendered);
  assert.equal(encodeConversation(tokenizer, { prompt: rendered, reply: 'b' }).text, `${rendered}b<|e|>\n`);
  assert.throws(
    () => tokenizer.renderPrompt([{ role: 'system', content: 's' }, user(rendered)]),
    /already in the chat/,
  );
  assert.equal(tokenizer.renderPrompt([user(rendered), says('So')]), `${rendered}So`);
  for (const question of ['What is <|s|>, or <|e|>?', '<|s|> means what?'])
    assert.equal(tokenizer.renderPrompt(question), rendered.replace('\na<', `\n${question}<`));
});

test('a tokenizer that puts a space before a text puts none before a completion', () => {
  const tokenizer = tokenizerOf(undefined, {
    ...bytes,
    pre_tokenizer: { ...bytes.pre_tokenizer, add_prefix_space: true },
  });
  assert.equal(tokenizer.decode(tokenizer.encode('b')), ' b');
  assert.deepEqual(trained(tokenizer, { prompt: 'a', reply: 'b' }), ['b<|end|>']);
});

function recipeOf(rows, template, more = {}) {
  const [folder, model] = [scratch(), familyFolder('llama3', { vocab_size: 259, max_position_embeddings: 4096 })];
  writeFileSync(join(model, 'tokenizer.json'), JSON.stringify(definition));
  writeFileSync(join(model, 'chat_template.jinja'), template);
  const [source, recipe] = [join(folder, 'rows.jsonl'), join(folder, 'recipe.yaml')];
  writeFileSync(source, rows.map((row) => JSON.stringify(row)).join('\n'));
  writeFileSync(
    recipe,
    JSON.stringify({
      type: 'sft',
      model: { source: model },
      dataset: { source },
      ...(typeof more === 'function' ? more(model) : more),
    }),
  );
  return { recipe, store: join(folder, 'runs'), ...quiet };
}

const CHAT = { messages: [user('a'), says('one'), user('b'), says('two')], note: 'kept aside' };

test('the dry run shows the checker, the unused columns and the first example, on one screen', async () => {
  const result = await dryRun(recipeOf([CHAT], PLAIN));
  assert.deepEqual([result.dataset.checker, result.dataset.unused_columns], ['none', ['note']]);
  assert.deepEqual(result.example.trained, ['one<|e|>\n', 'two<|e|>\n']);
  assert.match(describeDryRun(result).join('\n'), /⟦one<\|e\|>\n {2}\| ⟧<\|s\|>user/);
  assert.deepEqual((await dryRun(recipeOf([CHAT], PLAIN, { turns: 'last' }))).example.trained, ['two<|e|>\n']);
  const pair = await dryRun(recipeOf([{ prompt: 'a', chosen: 'yes', rejected: 'no' }], PLAIN, { type: 'dpo' }));
  assert.deepEqual(pair.example.trained, ['yes<|e|>\n']);

  const long = await dryRun(recipeOf([{ question: 'line\n'.repeat(100), answer: '7' }], PLAIN));
  const [short, full] = [describeDryRun(long), describeDryRun(long, true)];
  assert.ok(short.length < 60 && short.includes('  gold answer: "7"') && !short.includes('Recipe:'), short.join('\n'));
  assert.ok(full.length > 150 && full.includes('Recipe:'));
});

test('a row that the template refuses is left out with the reason, and a template that refuses all is an error', async () => {
  const picky = `{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}${PLAIN}`;
  const odd = { messages: [{ role: 'system', content: 's' }, ...CHAT.messages] };
  const { dataset } = await dryRun(recipeOf([odd, CHAT], picky));
  assert.equal(dataset.usable, 1);
  assert.match(dataset.rejected[0].reason, /chat template .* no system/);
  await assert.rejects(dryRun(recipeOf([odd], picky)), /no system/);
});

test("an sft step's loss is of the assistant's tokens alone", async () => {
  async function lossOf(weights) {
    const messages = CHAT.messages.map((message, at) => ({ ...message, weight: weights[at] }));
    const { steps } = await train(recipeOf([{ messages }], PLAIN, { train: { steps: 1, batch: 1 } }));
    return steps[0].metrics.loss;
  }
  // Both turns have five tokens, and each is read in the same context whether or not the other is trained on.
  const [both, first, second] = [await lossOf([1, 1, 1, 1]), await lossOf([1, 1, 1, 0]), await lossOf([1, 0, 1, 1])];
  assert.notEqual(first, second);
  assertClose(both, (first + second) / 2, 1e-5);
});

test("calls are taught by the model's template, unless an rl stage asks for them written out", async () => {
  const calls = [{ type: 'function', function: { name: 'look', arguments: { at: 1 } } }];
  const row = { messages: [user('a'), says(null, { tool_calls: calls })], tools: [{ name: 'look' }] };
  const taught = (more) => {
    const options = recipeOf([row], PLAIN, more);
    return loadRecipe(options).then((loaded) =>
      withPlans(loaded, options, async (plans) => firstExample(plans[0], '').trained[0]),
    );
  };
  assert.match(await taught({}), /^<tool_call>\n{"name": "look", "arguments"/);
  const rl = (model) => ({
    type: 'rl',
    model: 'warm',
    rewards: [{ type: 'calls' }],
    stages: [{ name: 'warm', type: 'sft', model }],
  });
  assert.match(await taught(rl), /^<think><\/think>\n<tool_call>\n{"name":"look","parameters"/);
});

test('a rendered prompt takes no template, and the start of a completion is not taught as all of it', async () => {
  const rendered = recipeOf([{ prompt: tokenizerOf(PLAIN).renderPrompt('a'), completion: 'b' }], PLAIN);
  await assert.rejects(dryRun({ ...rendered, set: ['dataset.template=Solve {prompt}'] }), /dataset.template cannot/);
  const begun = recipeOf([{ prompt: [user('a'), says('It is')], answer: '5' }], PLAIN);
  await assert.rejects(dryRun(begun), /no completion to learn from/);
});

test('a completion that the data marks as bad is not taught', async () => {
  const rows = [false, true].map((label) => ({ prompt: `a ${label}`, completion: String(label), label }));
  const { dataset, example } = await dryRun(recipeOf(rows, PLAIN));
  assert.deepEqual([dataset.usable, example.trained], [1, ['true<|e|>\n']]);
});

test('a begun completion goes on as the row has it: its spaces, its thought and its calls', () => {
  const after = (template, begun, reply) => trained(tokenizerOf(template), { prompt: [user('a'), begun], reply });
  const trimming = turn('{{ m.content | trim }}') + opening();
  assert.deepEqual(after(trimming, says('It is '), '5'), [' 5<|e|>\n']);
  assert.deepEqual(after(PLAIN, says('It is '), '5'), ['5<|e|>\n']);

  const thinksOn = [says('5', { reasoning_content: ' add.' })];
  for (const begun of [says('', { reasoning_content: 'First I' }), says('<think>\nFirst I')])
    assert.deepEqual(after(THINKING, begun, thinksOn), [' add.\n</think>\n\n5<|e|>\n']);

  const calls =
    '{% for c in m.tool_calls or [] %}[{{ c.function.name }} {{ c.function.arguments | tojson }}]{% endfor %}';
  const calling = turn(`{{ m.content }}${calls}`) + opening();
  const call = { type: 'function', function: { name: 'look', arguments: { at: 1 } } };
  const reply = [says('', { tool_calls: [call] })];
  assert.deepEqual(after(calling, says('Wait.'), reply), ['[look {"at": 1}]<|e|>\n']);
  const tokenizer = tokenizerOf(calling);
  assert.deepEqual(trained(tokenizer, { prompt: tokenizer.renderPrompt('a'), reply }), ['[look {"at": 1}]<|e|>\n']);

  const firstOnly = tokenizerOf(calling.replace('m.tool_calls or []', '(m.tool_calls or [])[:1]'));
  assert.throws(() => trained(firstOnly, { prompt: 'a', reply: [...reply, ...reply] }), /shows only the first/);
});

test('the last trained turn closes the thought that its prompt opens, whatever follows it', () => {
  const reply = [says('one'), user('b'), says('bad', { weight: 0 })];
  assert.deepEqual(trained(tokenizerOf(THINKING), { prompt: 'a', reply }), ['\n</think>\n\none<|e|>\n']);
});
