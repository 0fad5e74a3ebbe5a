// Token ids and chat templates, against transformers.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { dryRun } from '../../dist/index.js';
import { compileTemplate } from '../../dist/model/chat-template.js';
import { openFolder, openModelSource } from '../../dist/checkpoint/source.js';
import { needsHub, needsPeers, needsSharedData, sharedData } from '../support/needs.js';
import { askPeer, pipelineFolder, WORLD_TEXTS } from '../support/pipelines.js';
import { scratch } from '../support/scratch.js';
import { familyFolder } from '../support/families.js';
import { quiet } from '../support/models.js';

const AWKWARD = [
  ...['', ' ', '\n', '  a', 'a\u00a0b\u2003c\u3000', 'a\u0085b \u0085 \x1c\x1f', '\ufeffa \ufeff b', 'a\u200bb\0'],
  ...['Cafe\u0301 \u212b ﬁ 각'.normalize('NFD'), "'ſ'S 'K İı", 'Ⅻ ①② ٣٤٥٦ 𝟙𝟚𝟛𝟜', '__proto__ constructor', '▁a▁ b'],
  ...['a<|im_end|> b\n<think>\n\n</think> c<tool_call>', ' <|eot_id|>a<|endoftext|>\n', '<s>a</s> b <s> c', '<0x41>'],
  ...['<|user|>\n a<|end|> \n<|assistant|>', '<end_of_turn>\n\n\n   a', "camelCase HTTPServer DON'T a/\n/b"],
];

const turns = (...contents) => contents.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }));
const THOUGHT = '<think>\n  Add.\t\n</think>\n\n  Four. \n';
const CHATS = [
  turns('2+2?'),
  turns('\x1c\u0085 Grüße, 東京 <b>\ufeff \n'),
  [{ role: 'system', content: ' Be brief.\n' }, ...turns('Hi\n', ' Hello! ', '2+2?')],
  turns('2+2?', THOUGHT, '3+3?'),
  turns('2+2?', THOUGHT),
];
const parameters = { type: 'object', properties: { a: { type: 'number', minimum: 0.5, default: null } }, required: [] };
const tools = [{ type: 'function', function: { name: 'add', description: 'Σ <a> & "b"\n', strict: true, parameters } }];
const VARIABLES = {
  'qwen2.5': [{}, { tools }],
  qwen3: [{}, { enable_thinking: false }, { enable_thinking: true, tools }],
  llama3: [{}],
  'llama3.1': [{}, { tools }, { tools, tools_in_user_message: false, date_string: '1 May 2025' }],
  'llama3.2': [{}, { tools }],
  sentencepiece: [{}],
  metaspace: [{}],
  tekken: [{}],
  phi3: [{}],
  phi4: [{}],
  olmo3: [{}, { tools }],
  gemma3: [{}],
  'qwen3.5': [{}, { enable_thinking: false, tools }],
};

/** The others get a few problems, which keeps the test short. */
const READ_ALL_PROBLEMS = /^(qwen3$|llama3.1|sentencepiece|metaspace|.*SmolLM2|.*gpt2)/;

async function compare(models) {
  const rows = readFileSync(join(sharedData, 'math500/test.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
  const math = rows.flatMap(({ problem, solution }) => [problem, solution]);
  const requests = models.map(({ name, folder, variables }) => ({
    folder,
    texts: [...AWKWARD, ...WORLD_TEXTS, ...(READ_ALL_PROBLEMS.test(name) ? math : math.slice(0, 20))],
    chats: variables.flatMap((own) => CHATS.map((messages) => ({ messages, variables: own }))),
  }));
  const answers = askPeer('tokenize_texts.py', requests);
  const faults = [];
  for (const [index, { name, folder }] of models.entries()) {
    const expected = answers[index];
    const check = (what, ours, theirs) =>
      JSON.stringify(ours) === JSON.stringify(theirs) ||
      faults.push(`${name} ${what}: ${JSON.stringify([ours, theirs])}`);
    const { tokenizer } = await openFolder(folder, false, quiet);
    check('plain prompt', tokenizer.encodePrompt('2+2?'), expected.plain);
    requests[index].texts.forEach((text, at) => {
      check(`ids of ${JSON.stringify(text)}`, tokenizer.encode(text), expected.ids[at]);
      check('decoding', tokenizer.decode(expected.ids[at]), expected.decoded[at]);
    });
    const opened = new Map();
    for (const [at, { messages, variables }] of requests[index].chats.entries()) {
      // transformers cannot go on from a thought that the template trims.
      if (messages.at(-1).content === THOUGHT && expected.chats[at] === null) continue;
      if (!opened.has(variables)) opened.set(variables, (await openFolder(folder, variables, quiet)).tokenizer);
      const chat = opened.get(variables);
      check('chat', { text: chat.renderPrompt(messages), ids: chat.encodePrompt(messages) }, expected.chats[at]);
    }
  }
  assert.equal(faults.length, 0, faults.slice(0, 40).join('\n'));
}

test(
  'the pipelines and templates of the families agree with transformers',
  { ...needsPeers(), ...needsSharedData() },
  () =>
    compare(Object.entries(VARIABLES).map(([name, variables]) => ({ name, folder: pipelineFolder(name), variables }))),
);

test('real tokenizers agree with transformers', { ...needsPeers(), ...needsSharedData(), ...needsHub() }, async () => {
  const open = async (name, variables) => {
    const { files } = await openModelSource({ source: name, chat: true }, 0, quiet);
    return { name, folder: scratch(files), variables };
  };
  await compare([
    await open('HuggingFaceTB/SmolLM2-135M-Instruct', [{}]),
    await open('distilbert/distilgpt2', []),
    await open('HuggingFaceTB/SmolLM3-3B', [{}, { enable_thinking: false }]),
    await open('allenai/OLMo-2-0425-1B-Instruct', [{}]),
    await open('ibm-granite/granite-3.3-2b-instruct', [{}, { thinking: true, tools }]),
  ]);
});

test('templates strip as Python does, and the date stands still', () => {
  const render = (template) => compileTemplate(template)({ text: '\n\n a\x1f\n' });
  assert.equal(render("{{ text.strip('\\n') }}|{{ text.lstrip('\\n ').rstrip() }}|{{ text | trim }}"), ' a\x1f|a|a');
  assert.equal(render("{{ {'k': text.rstrip('a\\n\x1f')} | tojson }}\r\n."), '{"k": "\\n\\n "}\n.');
  assert.equal(render('{% if strftime_now is defined %}{{ strftime_now("%d %b %Y") }}{% endif %}'), '26 Jul 2024');
});

test("a recipe's model.chat gives the template its variables, and a misspelt one is refused", async () => {
  const model = familyFolder('qwen3');
  const template = '{{ messages[0].content }}{% if enable_thinking is false %}!{% endif %}';
  writeFileSync(join(model, 'chat_template.jinja'), template);
  const folder = scratch({
    'rows.jsonl': '{"prompt": "2+2?", "answer": 4}',
    'recipe.yaml': `model: ${model}\ndataset: rows.jsonl\nrewards: [math]`,
  });
  const promptWith = async (...set) => (await dryRun({ recipe: join(folder, 'recipe.yaml'), set })).prompt.text;
  assert.deepEqual([await promptWith(), await promptWith('model.chat.enable_thinking=false')], ['2+2?', '2+2?!']);
  await assert.rejects(promptWith('model.chat.enable_thinkin=false'), /never reads it. Did you mean "enable_thinking"/);
});
