import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeCalls, writeCalls } from '../../src/grade/calls.js';
import { typedValue, xmlCallIn } from '../../src/grade/xml-calls.js';
import { actionReader } from '../../src/parts/shared/episode/actions.js';

test('a value keeps its own spaces, and a call that is not whole is none', () => {
  const code = '    if a < b:\n        print("</b>")\n';
  const call = { name: 'run', entries: [['code', code]] };
  assert.deepEqual(xmlCallIn(`\n<function=run>\n<parameter=code>\n${code}\n</parameter>\n</function>\n`), call);
  assert.deepEqual(xmlCallIn(`run<arg_key>code</arg_key><arg_value>${code}</arg_value>`), call);
  for (const bare of ['<function=run></function>', 'run\n'])
    assert.deepEqual(xmlCallIn(bare), { name: 'run', entries: [] });
  for (const broken of [
    '<function=run><parameter=a>1</function>',
    '<function=run><parameter=a>1<parameter=b>2</parameter></function>',
    '<function=run><parameter=a>1</parameter>',
    'run it now',
    'run<arg_key>a</arg_key>',
    '{"name": "run"}',
  ])
    assert.equal(xmlCallIn(broken), undefined, broken);
});

test('the schema decides whether text is a value', () => {
  for (const [text, schema, value] of [
    ['12', { type: 'string' }, '12'],
    ['null', { type: 'string' }, 'null'],
    ['{"a": 1}', { type: 'string' }, '{"a": 1}'],
    ['1', { enum: ['1', '2'] }, '1'],
    ['12', { type: 'integer' }, 12],
    ['twelve', { type: 'integer' }, 'twelve'],
    ['True', { type: 'boolean' }, true],
    ['None', { type: 'string', nullable: true }, null],
    ['1.5', { type: ['integer', 'string'] }, '1.5'],
    ['[1]', { anyOf: [{ type: 'string' }, { type: 'array' }] }, [1]],
    ['[1]', undefined, [1]],
  ] as const)
    assert.deepEqual(typedValue(text, schema), value, text);
});

test('calls in XML are graded against a reference in JSON', () => {
  const gold = writeCalls([{ name: 'ship', parameters: { zip: '10115', count: 2, fast: true, items: ['a'] } }]);
  const forms = [
    (own) =>
      `<function=ship>\n${own.map(([key, text]) => `<parameter=${key}>\n${text}\n</parameter>\n`).join('')}</function>`,
    (own) => `ship${own.map(([key, text]) => `<arg_key>${key}</arg_key><arg_value>${text}</arg_value>`).join('')}`,
  ];
  for (const form of forms) {
    const graded = (count) =>
      gradeCalls(
        `<tool_call>${form(Object.entries({ zip: 10115, count, fast: 'True', items: '["a"]' }))}</tool_call>`,
        gold,
      );
    assert.equal(graded(2).correct, true);
    // The name, the keys and three of four values, out of six points.
    assert.deepEqual([graded(3).correct, graded(3).nearness], [false, 5 / 6]);
  }
});

test("an environment's action is the text itself where it has one field, and otherwise JSON", () => {
  const [text, number] = [{ type: 'string' }, { type: 'integer' }];
  const lone = actionReader({ properties: { metadata: {}, message: text } });
  assert.deepEqual([lone.guide, lone.read('42')], [undefined, { message: '42' }]);
  const move = actionReader({ properties: { row: number, column: number }, required: ['row', 'column'] }, 'move');
  assert.match(move.guide!, /between <move> and <\/move> as a JSON object.*"row"/);
  assert.deepEqual(move.read('```json\n{"row": 1, "column": 2}\n```'), { row: 1, column: 2 });
  assert.equal(move.read('the middle'), null);
});
