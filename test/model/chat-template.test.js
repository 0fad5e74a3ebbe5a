// Chat templates follow Python's rules. test/model/templates.long.test.js compares whole templates with transformers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileTemplate } from '../../dist/model/chat-template.js';
import { RULES, VARIABLES } from '../support/template-rules.js';

for (const [rule, cases] of Object.entries(RULES))
  test(`in a template, ${rule}`, () => {
    for (const [template, text] of cases) {
      const render = compileTemplate(template);
      if (text === null) assert.throws(() => render(VARIABLES), { name: 'Error' }, template);
      else assert.equal(render(VARIABLES), text, template);
    }
  });

test('a template that fails says why', () => {
  const render = (template) => () => compileTemplate(template)({ parts: [{ text: 'a' }] });
  assert.throws(render("{{ 'User: ' + parts }}"), { message: "expected text, but got [{'text': 'a'}]" });
  assert.throws(render('{{ parts[1].text }}'), { message: 'cannot read "text" of a missing value' });
  assert.throws(render("{{ raise_exception('Roles must alternate') }}"), { message: 'Roles must alternate' });
});
