import assert from 'node:assert/strict';
import { test } from 'node:test';
import { partOf } from '../parts.js';
import { completions, userError } from './support.js';

test('step-labels compares names and labels in order, and extra steps earn nothing', async () => {
  const reward = await partOf('reward', { type: 'step-labels', column: 'path' });
  const path = [{ name: 'Blinding', label: 'yes' }, ['Dropouts', 12]];
  const scoreOf = async (reply, gold = path) =>
    (await reward.score(completions([{ text: reply, columns: { path: gold } }]), {}))[0];
  const reply = 'Let me see\nblinding: Yes.\nDropouts = 13\n';
  const { value, steps } = await scoreOf(reply);
  assert.deepEqual([value, steps.map((step) => step.value)], [0.75, [null, 1, 0.5]]);
  assert.equal((await scoreOf(`${reply}Dropouts = 12\nBlinding: yes`)).value, 0.75);
  assert.equal((await scoreOf('Dropouts: 12\nBlinding: yes')).value, 0);
  assert.equal((await scoreOf('Blinding: yes')).value, 0.5);
  assert.equal((await scoreOf(reply, '["yes", 12]')).value, 0.5);
  for (const gold of [null, [], 'yes', [{ name: 'Blinding' }]])
    assert.equal((await scoreOf(reply, gold)).lacksGold, true);

  const setting = { problems: [{ columns: {} }], task: { name: 'mine' } };
  assert.throws(() => reward.preflight(setting), userError(/gold steps in the column "path", and mine has none/));
  await assert.rejects(partOf('reward', { type: 'step-labels', pattern: '(.*)' }), userError(/needs a group/));
});
