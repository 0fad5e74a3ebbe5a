import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../../support/scratch.js';
import { assertPays } from './pays.js';
import { create, scoreWith, userError, values } from './support.js';

test('json-schema takes its schema in place, from a file or from a column', async (t) => {
  const schema = { type: 'object', required: ['age'], properties: { age: { type: 'integer' } } };
  const file = join(
    scratch({ 's.json': JSON.stringify({ $schema: 'http://json-schema.org/draft-07/schema#', ...schema }) }),
    's.json',
  );
  const table = [
    ['{"age": "3"}', 0],
    ['{"age": 3}', 1],
    ['<think>hm</think>```json\n{"age": 3}\n```', 1],
    ['Here: {"age": 3}', 0],
  ];
  const [wrong] = await assertPays(t, 'json-schema', { schema }, {}, table);
  assert.equal(wrong.reason, '/age must be integer');
  await assertPays(t, 'json-schema', { file }, {}, table);
  await assertPays(t, 'json-schema', { column: 'shape' }, { columns: { shape: JSON.stringify(schema) } }, table);
  await assertPays(t, 'json-schema', { schema, extract: 'lenient' }, {}, [['Here: {"age": 3, "pets": []}.', 1]]);
  await assertPays(t, 'json-schema', {}, {}, [
    ['[1]', 1],
    ['[1', 0],
    ['', 0],
  ]);
});

test('json-schema never scores against a bad schema', async (t) => {
  await assert.rejects(create(t, 'json-schema', { schema: { type: 'strnig' } }), userError(/cannot use its schema/));
  await assert.rejects(create(t, 'json-schema', { schema: {}, column: 'shape' }), userError(/only one of/));
  const rows = [{ text: '1' }, { text: '1', columns: { shape: { type: 'strnig' } } }];
  assert.deepEqual(values(await scoreWith(t, 'json-schema', { column: 'shape' }, rows)), [null, null]);
});
