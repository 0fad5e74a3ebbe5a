// Every chat template that TRL ships, and SmolLM3's, against transformers' apply_chat_template.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { openSnapshot } from '../../dist/checkpoint/hub.js';
import { compileTemplate } from '../../dist/model/chat-template.js';
import { quiet } from '../support/models.js';
import { CHATS } from '../support/conversations.js';
import { needsHub, needsPeers } from '../support/needs.js';
import { askPeer } from '../support/pipelines.js';
import { RULES, VARIABLES } from '../support/template-rules.js';

const special = { bos_token: '<s>', eos_token: '</s>' };

/** Without `templates`, the peer takes TRL's. Returns the names of those compared. */
function compare(templates) {
  const answers = askPeer('render_templates.py', { templates, special, chats: CHATS });
  for (const { name, template, texts } of answers) {
    assert.ok(texts.some(Boolean), `transformers rendered nothing with ${name}`);
    const render = compileTemplate(template);
    CHATS.forEach((chat, at) => {
      const ours = () => render({ ...special, tools: null, documents: null, ...chat });
      if (texts[at] === null) assert.throws(ours, { name: 'Error' }, `${name} should refuse chat ${at}`);
      else assert.deepEqual({ name, at, text: ours() }, { name, at, text: texts[at] });
    });
  }
  return answers.map(({ name }) => name);
}

test("TRL's templates give the text of transformers, and refuse what it refuses", needsPeers(), () => {
  const names = compare();
  for (const name of ['qwen3', 'qwen3_training', 'qwen3_coder', 'llama3_1', 'gptoss'])
    assert.ok(names.includes(`${name}.jinja`), name);
});

test("SmolLM3's template gives the text of transformers", { ...needsPeers(), ...needsHub() }, async () => {
  const snapshot = await openSnapshot('HuggingFaceTB/SmolLM3-3B', 'main', quiet);
  compare({ smollm3: readFileSync(await snapshot.fetch('chat_template.jinja'), 'utf8') });
});

test('the texts that the tests of the rules expect are those of transformers', needsPeers(), () => {
  const cases = Object.values(RULES).flat();
  const templates = Object.fromEntries(cases.map(([template]) => [template, template]));
  const answers = askPeer('render_templates.py', { templates, special, chats: [VARIABLES] });
  assert.deepEqual(
    answers.map(({ template, texts }) => [template, texts[0]]),
    cases,
  );
});
