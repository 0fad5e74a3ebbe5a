// The ids and masks of whole conversations, on every chat template that TRL ships and on SmolLM3's.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openSnapshot } from '../../dist/checkpoint/hub.js';
import { encodeConversation } from '../../dist/model/conversation.js';
import { createTokenizer } from '../../dist/model/tokenizer.js';
import { quiet } from '../support/models.js';
import { needsHub, needsPeers } from '../support/needs.js';
import { askPeer, pipelineFolder } from '../support/pipelines.js';

const user = (content) => ({ role: 'user', content });
const says = (content, more) => ({ role: 'assistant', content, ...more });
const parameters = { type: 'object', properties: { city: { type: 'string', description: 'Where' } }, required: [] };
const tools = [{ type: 'function', function: { name: 'forecast', description: 'Tells the weather', parameters } }];
const call = { id: 'abc123XYZ', type: 'function', function: { name: 'forecast', arguments: { city: 'Tromsø' } } };

// The user quotes a completion, and a completion comes twice.
const TURNS = [user('Rain?'), says('Not today.'), user('Translate:\n\nNot today.'), says('Heute nicht.')];
const CHATS = {
  single: { messages: TURNS.slice(0, 2) },
  several: { messages: [...TURNS, user('Snow?'), says('Not today.')] },
  system: { messages: [{ role: 'system', content: 'Be brief.' }, ...TURNS] },
  reasoning: {
    messages: [
      ...[user('Rain?'), says('Not today.', { reasoning_content: 'The sky is clear.' })],
      ...[user('Snow?'), says('Never.', { reasoning_content: 'It is July.' })],
    ],
  },
  tags: { messages: [user('Rain?'), says('<think>\nThe sky is clear.\n</think>\n\nNot today.')] },
  tools: {
    tools,
    messages: [
      ...[user('Rain?'), says('', { tool_calls: [call] })],
      ...[{ role: 'tool', content: '0 mm', tool_call_id: call.id, name: 'forecast' }, says('Not today.')],
      ...[user('Thanks'), says('Welcome.')],
    ],
  },
};

/** What these models' generation_config.json lists beside the end token. */
const STOPS = {
  cohere2: ['<|END_OF_TURN_TOKEN|>'],
  diffusion_gemma: ['<|tool_response>'],
  gemma4: ['<|tool_response>'],
  glm: ['<|user|>', '<|observation|>'],
  gptoss: ['<|call|>'],
  inkling: ['<|content_model_end_sampling|>'],
  llama3_: ['<|eom_id|>'],
  olmo3: ['<|im_end|>'],
  phi3: ['<|end|>'],
  phi4_mini: ['<|end|>'],
};
/** They read a message's content as a list of images and texts. */
const FOR_IMAGES = /^(idefics|smolvlm|llava)/;
/** TRL's masks for these differ from ours in a tag or a line break at the edge of a turn, and in nothing else. */
const EDGES_DIFFER = /^(nemotron|deepseekv4|olmo3_think|diffusion_gemma|lfm2_2_5_v3|gemma4_v10|mistral_v2)/;
/** Their generation prompts close the thought, so TRL does not train on a row's reasoning. */
const MASKS_REASONING = /^(qwen3_5_nothink|laguna)/;

const withoutThoughts = (text) => text.replace(/\s|<\/?think>|<\|channel>thought|<channel\|>/g, '');

const textsOf = (message) => [
  ...message.content.split(/\s*<\/?think>\s*/),
  ...(message.tool_calls ? ['forecast', 'Tromsø'] : []),
  message.reasoning_content,
];

/** Returns, for each template, the chats on which both ids and mask are TRL's. */
function compare(pipeline, templates) {
  const tokenizer = readFileSync(join(pipelineFolder(pipeline), 'tokenizer.json'), 'utf8');
  const peer = askPeer('mask_conversations.py', { tokenizer, templates, chats: Object.values(CHATS) });
  const definition = JSON.parse(peer.tokenizer);
  const idOf = (text) => definition.added_tokens.find(({ content }) => content === text).id;
  const [agreed, parting] = [{}, []];
  for (const { name, template, own, trl } of peer.answers.filter(({ name }) => !FOR_IMAGES.test(name))) {
    const stops = Object.entries(STOPS).find(([family]) => name.startsWith(family))?.[1] ?? [];
    const files = {
      'tokenizer.json': definition,
      'tokenizer_config.json': { bos_token: '<s>', eos_token: '</s>' },
      'config.json': { eos_token_id: stops.map(idOf) },
    };
    const ours = createTokenizer(name, files, template, true);
    const asked = ours.encodePrompt([TURNS[0]]);
    const leavesPrompt = asked.some((id, at) => id !== own[0].input_ids[at]);
    if (leavesPrompt) parting.push(name);
    agreed[name] = Object.keys(CHATS).filter((chat, at) => {
      const where = `${name}, ${chat}`;
      const { messages, tools } = CHATS[chat];
      const all = messages.with(0, { ...messages[0], ...(tools && { variables: { tools } }) });
      const encode = () => encodeConversation(ours, { prompt: all.slice(0, -1), reply: all.slice(-1), turns: 'all' });
      if (own[at] === null && /^(gemma|mistral_v3)$/.test(name) && /system|tools/.test(chat)) {
        assert.throws(encode, /System role not supported|roles must alternate/, where);
        return false;
      }
      const { context, tokens, mask = tokens.map(() => 1) } = encode();
      const [ids, marks] = [context.concat(tokens), [...context.map(() => 0), ...mask]];

      const trained = ours.decode(tokens.filter((_, token) => mask[token]));
      for (const message of messages) {
        const isReply = message.role === 'assistant';
        for (const text of textsOf(message).filter(Boolean)) {
          assert.ok(ours.decode(ids).includes(text), `${where} hides ${text}`);
          assert.equal(trained.includes(text), isReply, `${where}: ${text}`);
        }
      }
      assert.ok(
        tokens.slice(-2).some((id) => ours.stopIds.includes(id)),
        `${where} never ends`,
      );

      // What is trained on goes on from the very ids that the model will be prompted with.
      if (chat === 'single') assert.deepEqual(context, ours.encodePrompt(all.slice(0, -1)), where);

      // The ids are transformers', unless those lose some of the row, show a thought twice, or part from the prompt.
      const theirs = ours.decode(own[at]?.input_ids ?? []);
      const texts = [...messages.flatMap(textsOf), tools?.[0].function.description].filter(Boolean);
      const isWhole = texts.every((text) => theirs.includes(text)) && !/<\/think>\s*<think>/.test(theirs);
      const parts = leavesPrompt && !/reasoning|tags/.test(chat);
      // GLM closes no turn, so ours has the end id more.
      const length = ids.length - Number(name.startsWith('glm'));
      if (isWhole && !parts) assert.deepEqual(ids.slice(0, length), own[at].input_ids.slice(0, length), where);
      else if (isWhole) assert.equal(withoutThoughts(ours.decode(ids)), withoutThoughts(theirs), where);

      if (ids.slice(0, length).join() !== trl[at]?.input_ids.slice(0, length).join()) return false;
      const masks = trl[at].assistant_masks;
      const differing = ids.slice(0, length).filter((_, token) => marks[token] !== masks[token]);
      assert.ok(!masks.slice(ids.length).includes(1), `${where} ends early`);
      if (EDGES_DIFFER.test(name))
        assert.match(ours.decode(differing), /^(\s|<\/?think>|<\|turn>model|<\|channel>thought)*$/, where);
      else if (!(MASKS_REASONING.test(name) && /reasoning|tags/.test(chat))) assert.deepEqual(differing, [], where);
      return differing.length === 0;
    });
  }
  // Those that open a thought.
  for (const name of parting)
    assert.match(name, /^(deepseek|qwen3_[t5-8]|olmo3_think|nemotron|glm|gemma4|lfm2_2_5_v3)/);
  return agreed;
}

test("TRL's templates give transformers' ids and TRL's masks, and lose nothing of a row", needsPeers(), (t) => {
  const agreed = compare('qwen3');
  const plain = ['single', 'several', 'system'];
  for (const name of ['qwen2_5', 'qwen3_coder', 'llama3_1', 'llama3_2'])
    assert.deepEqual(agreed[name], [...plain, 'tags', 'tools'], name);
  assert.deepEqual(agreed.smollm2, [...plain, 'tags']);
  // TRL's own form of Qwen3's template puts an empty thought in every turn, where the model's puts it in the last.
  assert.deepEqual(agreed.qwen3, ['single', 'reasoning', 'tags']);
  assert.deepEqual(agreed.qwen3_thinking_2507, ['reasoning', 'tags']);
  t.diagnostic(`${Object.values(agreed).flat().length} chats on ${Object.keys(agreed).length} templates are TRL's`);
});

test('so they do with both kinds of SentencePiece tokenizer', needsPeers(), () => {
  const template = readFileSync(join(pipelineFolder('metaspace'), 'chat_template.jinja'), 'utf8');
  for (const pipeline of ['sentencepiece', 'metaspace'])
    assert.deepEqual(compare(pipeline, { mistral: template }).mistral.slice(0, 3), ['single', 'several', 'system']);
});

test("so does SmolLM3's template, which marks its own turns", { ...needsPeers(), ...needsHub() }, async () => {
  const snapshot = await openSnapshot('HuggingFaceTB/SmolLM3-3B', 'main', quiet);
  const smollm3 = readFileSync(await snapshot.fetch('chat_template.jinja'), 'utf8');
  assert.deepEqual(compare('qwen3', { smollm3 }).smollm3, ['single', 'several', 'system', 'tags']);
});
