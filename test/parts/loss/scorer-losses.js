// The losses of scorers, on given scores.
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { range } from '../../../dist/util/collections.js';
import { frozen } from '../../support/frozen.js';
import { evaluate, partOf } from '../parts.js';

const cardOf = ({ heads = ['score'], members = 1 }) => ({ kind: 'reward-model', heads, members });

/** A model that gives each text the outputs that `scores` lists for it. */
export const modelOf = (scores, members = 1) => ({
  scorer: cardOf({ members }),
  tokenizer: byteTokenizer,
  contextLength: 99,
  score: async (all) =>
    all.map(({ tokens }) => ({
      values: Float32Array.from(tokens.flatMap(() => scores[byteTokenizer.decode(tokens)])),
    })),
});

/** `scores` is [completion][output], and neighbours are paired. A completion is named by its index. */
export async function prepared(spec, scores, { lengths, logProbs, columns = [], labels, models = {}, ...card } = {}) {
  const part = await partOf('loss', { ...spec });
  const examples = scores.map((_, at) => {
    const tokens = range((lengths?.[at] ?? 1) + 1);
    const problem = { id: `${at >> 1}`, prompt: '?', columns: columns[at >> 1] ?? {} };
    return {
      tokens,
      places: [tokens.length - 1],
      group: at >> 1,
      problem,
      text: `${at}`,
      labels: labels && [labels[at]],
    };
  });
  const problems = examples.map(({ problem }) => problem);
  part.preflight({ scorerOf: () => cardOf(card), compares: !labels, problems, task: {} });
  const outputs = examples.map(({ tokens }, at) => ({
    logProbs: Float64Array.from(tokens, (token) => (token === 0 ? (logProbs?.[at] ?? 0) : 0)),
    values: Float64Array.from(tokens.flatMap(() => scores[at])),
  }));
  const termAt = (current) => part.prepare(examples, { current, update: {}, model: async (name) => models[name] });
  return { termAt, outputs };
}

export async function lossOf(...given) {
  const { termAt, outputs } = await prepared(...given);
  return evaluate(await termAt(outputs), outputs).value;
}

export const pairs = frozen({ type: 'bradley-terry' });
export const AHEAD_BY_1 = frozen([[1], [0]]);
