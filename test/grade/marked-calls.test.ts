import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeCalls, writeCalls } from '../../src/grade/calls.js';
import { byteTokenizer } from '../../src/model/byte-tokenizer.js';
import { chatProtocol } from '../../src/parts/shared/episode/chat.js';

const RUN = { name: 'run', arguments: { code: "f(a='\\d')\n\tg()", limits: [1.5e3, { on: true }], skip: null } };
const CALLS = [RUN, { name: 'ping', arguments: {} }];
const [JSON_CALLS, ARGUMENTS] = [JSON.stringify(CALLS), JSON.stringify(RUN.arguments)];
const FORMS = {
  lfm2: String.raw`<|tool_call_start|>[run(code='f(a=\'\\d\')\n\tg()', limits=[1.5e3, {"on": true}], skip=None), ping()]<|tool_call_end|>Running.`,
  'lfm2, with a bare line break': `<|tool_call_start|>[run(code="f(a='\\d')\n\\tg()", limits=[1500, {'on': True}], skip=None), ping()]<|tool_call_end|>`,
  olmo3: `<function_calls>run(code=${JSON.stringify(RUN.arguments.code)}, limits=[1500, {"on": true}], skip=null)\nping()</function_calls>`,
  'mistral nemo': `[TOOL_CALLS] ${JSON_CALLS}`,
  'mistral small 3.2': `[TOOL_CALLS]run[CALL_ID]a1B2c3D4e[ARGS]${ARGUMENTS}[TOOL_CALLS]ping[CALL_ID]a1B2c3D4f[ARGS]{}`,
  ministral3: `First this.[TOOL_CALLS]run[ARGS]${ARGUMENTS}[TOOL_CALLS]ping[ARGS]{}`,
  granite3: `<|tool_call|>${JSON_CALLS}`,
};

const gold = writeCalls(CALLS.map(({ name, arguments: parameters }) => ({ name, parameters })));
const { callsIn } = chatProtocol({ ...byteTokenizer, chat: {} } as never, [RUN] as never, {} as never);

test("episodes and the checker read the calls of each family's own format", () => {
  for (const [family, turn] of Object.entries(FORMS)) {
    assert.deepEqual(callsIn(turn), CALLS, family);
    assert.equal(gradeCalls(turn, gold).correct, true, family);
    assert.deepEqual(callsIn(`<think>${turn}</think>No.`), [], family);
  }
});

test('a broken call is one that cannot be read, and a call in the text of another is none', () => {
  for (const turn of ['<function_calls>run(1)', "<|tool_call_start|>[run(a='", '[TOOL_CALLS]run', '<|tool_call|>[{']) {
    assert.deepEqual(callsIn(turn), [{ name: '', arguments: null }], turn);
    assert.equal(gradeCalls(turn, gold).reason, 'a call cannot be read', turn);
  }
  const quoting = { name: 'run', arguments: { code: FORMS.granite3 } };
  for (const turn of [`<tool_call>${JSON.stringify(quoting)}</tool_call>`, JSON.stringify(quoting)])
    assert.deepEqual(callsIn(turn), [quoting]);
});
