import assert from 'node:assert/strict';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { parseFormula } from '../../dist/util/formula.js';

const NAMES = ['a', 'b', 'cosine-length'];
const seeded = { seed: 11, numRuns: 500 };
const holds = (text, values) => parseFormula(text, Object.keys(values)).test({ lookup: (name) => values[name] });

test('conditions read as people write them', () => {
  const values = { format: 1, math: 0, lost: null, finish: 'length' };
  for (const text of ['format>0 and math=0', "finish == 'length' AND NOT math", 'lost is missing && format >= -1e-3'])
    assert.equal(holds(text, values), true, text);
  assert.equal(holds('finish contains "stop" || !format', values), false);
  assert.equal(holds('lost > 0 or math', values), null);
  assert.deepEqual(parseFormula('b > 0 or a < b', NAMES).names, ['b', 'a']);
  assert.throws(() => holds('fromat > 0', values), /Did you mean "format"/);
  assert.throws(() => holds('math > 0; DROP TABLE runs', values), /found ";"/);
  assert.throws(() => holds(`${'('.repeat(900)}math`, values), /nest at most/);
});

test('the text of a CSV column is true or false as it reads', () => {
  const verdicts = ['0', '0.0', 'False', '', '1', 'true', 'hard'].map((flag) => holds('flag', { flag }));
  assert.deepEqual(verdicts, [false, false, false, false, true, true, true]);
  assert.equal(holds('not flag', { flag: '0' }), true);
});

test('property: precedence and missing values are those of SQLite', () => {
  const database = new Database(':memory:');
  const operand = fc.constantFrom(...NAMES, '0', '1', '-1', '0.5', '1e0');
  const { condition } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 4 },
      fc
        .tuple(operand, fc.constantFrom('==', '=', '!=', '<', '<=', '>', '>='), operand)
        .map((parts) => parts.join(' ')),
      fc.tuple(operand, fc.constantFrom('is missing', 'is not missing')).map((parts) => parts.join(' ')),
      fc.tuple(tie('condition'), fc.constantFrom('and', 'or'), tie('condition')).map((parts) => parts.join(' ')),
      tie('condition').map((inner) => `not ${inner}`),
      tie('condition').map((inner) => `(${inner})`),
    ),
  }));
  const value = fc.constantFrom(null, 0, 1, -1, 0.5);
  const property = fc.property(condition, value, value, value, (text, a, b, c) => {
    const sql = text.replaceAll('missing', 'null').replaceAll('cosine-length', 'c');
    const expected = database.prepare(`SELECT ${sql} FROM (SELECT ? a, ? b, ? c)`).pluck().get(a, b, c);
    assert.equal(holds(text, { a, b, 'cosine-length': c }), expected === null ? null : expected === 1);
  });
  fc.assert(property, seeded);
});

test('property: arithmetic and its missing values are those of SQLite', () => {
  const database = new Database(':memory:');
  const { term } = fc.letrec((tie) => ({
    term: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(...NAMES, '0.0', '2.0', '.5'),
      fc.tuple(tie('term'), fc.constantFrom(' + ', ' - ', '*', '/'), tie('term')).map((parts) => parts.join('')),
      fc
        .tuple(fc.constantFrom('min', 'max', 'default'), tie('term'), tie('term'))
        .map(([f, a, b]) => `${f}(${a}, ${b})`),
      fc.tuple(fc.constantFrom('', ' - ', 'abs', 'sqrt', 'tanh'), tie('term')).map(([f, inner]) => `${f}(${inner})`),
    ),
  }));
  const value = fc.constantFrom(null, 0, 1.5, -1.25);
  const property = fc.property(term, value, value, value, (text, a, b, c) => {
    const sql = text.replaceAll('default', 'ifnull').replaceAll('cosine-length', 'c');
    const expected = database.prepare(`SELECT ${sql} FROM (SELECT ? a, ? b, ? c)`).pluck().get(a, b, c);
    const found = parseFormula(text, NAMES).number({ lookup: (name) => ({ a, b, 'cosine-length': c })[name] });
    assert.ok(
      expected === null ? found === null : Math.abs(found - expected) < 1e-9,
      `${text}: ${found}, not ${expected}`,
    );
  });
  fc.assert(property, seeded);
});

test('a hyphen is part of a name only where that name is known, and powers bind tightest', () => {
  const valueOf = (text) => parseFormula(text, NAMES).number({ lookup: (name) => name.length + 1 });
  assert.deepEqual(
    ['cosine-length-a-1', '-a^2', '2**-1', '2^3^2', 'if(a > 5, 1/0, 7)'].map(valueOf),
    [11, -4, 0.5, 512, 7],
  );
});

test('property: any text is a condition or a user error', () => {
  const piece = fc.oneof(
    fc.constantFrom(...NAMES, '(', ')', 'not', 'and', 'is', '>', '==', "'", '1', '-', '/', ',', 'max('),
    fc.string(),
  );
  const property = fc.property(fc.array(piece, { maxLength: 6 }), (pieces) => {
    let condition;
    try {
      condition = parseFormula(pieces.join(' '), NAMES);
    } catch (error) {
      return assert.equal(error.name, 'UserError');
    }
    assert.ok([true, false, null].includes(condition.test({ lookup: () => 1 })));
  });
  fc.assert(property, seeded);
});
