// ToolRL's reward, and the files that hold reference calls.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeCalls } from '../../../dist/grade/calls.js';
import { block, call, reply, RESPONSE, RIGHT } from './call-rows.js';

test("a completion is right with the reference's calls, in any order and in a chat template's blocks", () => {
  const hermes = `${block('{\n "name": "g",\n "arguments": {}\n}')}\n${block('{"name": "f", "arguments": "{\\"a\\": 1}"}')}`;
  assert.ok(gradeCalls(hermes, reply(call({ a: 1 }), call({}, 'g'))).correct);
  assert.ok(gradeCalls('Hello.', RESPONSE).correct);
  const deep = block(`{"name": "f", "parameters": {"a": ${'['.repeat(1e5)}${']'.repeat(1e5)}}}`);
  for (const wrong of [reply(RIGHT, RIGHT), `<tool_call>\n${RIGHT}`, block('null'), block(''), deep])
    assert.equal(gradeCalls(wrong, reply(RIGHT)).correct, false);
});
