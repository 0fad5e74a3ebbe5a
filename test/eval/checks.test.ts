import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHECKERS } from '../../src/data/checkers.js';
import { fillEvaluation, TOO_LONG } from '../../src/eval/run-bench.js';
import { withStore } from '../../src/store/store.js';
import { supervise } from '../../src/util/reporter.js';
import { scratch } from '../support/scratch.js';

const [COMMA, QUOTES, TITLE] = ['punctuation:no_comma', 'startend:quotation', 'detectable_format:title'];

test("IFEval's four figures count each instruction once, and a truncated text as it stands", async () => {
  const rows = [
    [[COMMA], { text: 'It was cut of', finish: 'length', length: 4 }],
    [[COMMA, QUOTES, TITLE], { text: 'Well, here:\n"<<Hi>>"', finish: 'stop', length: 4 }],
    [[QUOTES, COMMA], { text: 'No quotes', finish: 'stop', length: 2 }],
    [[COMMA], TOO_LONG],
  ];
  const problems = rows.map(([ids], at) => ({
    id: `${at}`,
    prompt: `Ask ${at}`,
    columns: { instruction_id_list: ids },
  }));
  const bench = { name: 'b', problems, samples: 1, facets: [], checker: 'constraints', check: CHECKERS.constraints };
  const answer = async (slots, give) => slots.forEach((slot) => give(slot, rows[slot.problem][1]));
  const { summary } = await withStore({ store: scratch({}) }, 'write', (store) =>
    fillEvaluation(store, { key: 'k', weightsSha256: '', device: '', answer }, bench, supervise({})),
  );
  assert.deepEqual(summary.ifeval, {
    prompt_level_strict_acc: 1 / 4,
    inst_level_strict_acc: 3 / 7,
    prompt_level_loose_acc: 2 / 4,
    inst_level_loose_acc: 5 / 7,
  });
  assert.deepEqual(summary.checks.by_name[COMMA], { count: 4, accuracy: 2 / 4, lenient_accuracy: 3 / 4 });
});
