import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AnswerForcer, continuationOf } from '../../../../dist/parts/shared/rewards/forced-answer.js';

test('a probe keeps the sampled ids, whatever the text would be encoded as', () => {
  const pieces = ['<end>', 'Q', 'So', 'S', 'o', ' \\boxed', '{', '{-', '7', '}', '\n', 'The answer is \\boxed{', ' 7'];
  pieces.push('The answer is', '<think>', '</think>\n\n');
  const idsOf = (...own) => own.map((piece) => pieces.indexOf(piece));
  const longestFirst = pieces.toSorted((a, b) => b.length - a.length);
  function greedy(text) {
    const piece = longestFirst.find((one) => text.startsWith(one));
    return text === '' ? [] : [...idsOf(piece), ...greedy(text.slice(piece.length))];
  }
  const spell = (ids) => ids.map((id) => (id ? pieces[id] : '')).join('');
  const tokenizer = { endId: 0, stopIds: [0], specialTexts: [], encodeFollowing: greedy, decode: spell };
  function probed(answerCue, own, { contextLength = 99, kept, stop } = {}) {
    const forcer = new AnswerForcer({ tokenizer, contextLength }, { answerCue, stepSeparator: '\n' }, { stop });
    const rollout = { context: [1], tokens: idsOf(...own, '<end>'), finish: 'stop', problem: { answer: '7' } };
    const probe = kept === undefined ? forcer.instead(rollout) : forcer.after(rollout, kept);
    const spelled = (ids) => ids.map((id) => pieces[id]).join('|');
    return probe && Object.values(continuationOf(rollout, probe)).map(spelled).join(' -> ');
  }
  const [box, plain] = ['The answer is \\boxed{', 'The answer is'];
  assert.equal(probed(box, ['S', 'o', ' \\boxed', '{', '7', '}']), 'Q|S|o| \\boxed|{ -> 7|}');
  assert.equal(probed(box, ['S', 'o', ' \\boxed', '{-', '7', '}']), 'Q|S|o| \\boxed|{ -> 7|}');
  assert.equal(probed(box, ['S', 'o']), `Q|S|o|\n|${box} -> 7|}`);
  assert.equal(probed(plain, ['S', 'o', '\n', 'So'], { kept: 3, stop: true }), `Q|S|o|\n|${plain} ->  7|<end>`);
  assert.equal(probed(plain, ['<think>', 'So'], { kept: 2 }), `Q|<think>|So|\n|</think>\n\n|${plain} ->  7`);
  assert.equal(probed(plain, ['S', 'o', 'So', 'So', plain], { contextLength: 5 }), `Q|S|\n|${plain} ->  7`);
  assert.equal(probed(plain, ['So'], { contextLength: 2 }), undefined);
});
