import { conversationOf, usualTemplate } from '../../data/judge-prompt.js';
import { completionIds } from '../../model/conversation.js';
import { UserError } from '../../util/errors.js';
import { definePart, NonNegative, Options, Type } from '../define.js';
import type { Example, LossContext, ScoredRollout, Setting, Turn } from '../seams.js';
import { asTurn } from '../shared/episode/as-text.js';
import { callsOf } from '../shared/episode/counts.js';
import { transcriptOf } from '../shared/episode/transcript.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeOptions } from '../shared/judge/options.js';
import { weightedLikelihood } from '../shared/losses/objectives.js';
import { aggregateOption, tokenWeights } from '../shared/losses/tokens.js';
import { requireEpisodes } from '../shared/preflight.js';

const rewriting = (tag: string): string =>
  usualTemplate(
    ['question', 'response'],
    'Rewrite the response so that it calls no tool. Where it looked something up, let it recall just the facts that ' +
      `it needed, between <${tag}> and </${tag}>. Keep its final answer, in the same form. Write only the new response.`,
  );

/** Each call gives way to its result. Failed calls, repeated results and turns that earned a warning are dropped. */
function inlined(turns: readonly Turn[], tag: string): string {
  const told = new Set<string>();
  const isNew = (text: string): boolean => told.size < told.add(text).size;
  const pieces = turns.map(({ text, calls, warning }) => {
    if (calls.length === 0) return warning ? '' : text;
    const markup = ['tool_call', ...calls.map(({ name }) => name)].map((name) => text.indexOf(`<${name}>`));
    const thought = text.slice(
      0,
      Math.min(...markup.filter((at) => at >= 0), markup.some((at) => at >= 0) ? Infinity : 0),
    );
    return (
      thought +
      calls.flatMap((call) => (!call.failed && isNew(call.text) ? `<${tag}>${call.text}</${tag}>\n` : [])).join('')
    );
  });
  return pieces.join('');
}

export default definePart({
  seam: 'loss',
  type: 'internalise',
  summary:
    'Cross-entropy on right episodes that called a tool, rewritten so that they recall what they looked up. With no ' +
    '`model` or `server` to rewrite them, each call is replaced by its result. Logs `<name>/examples`.',
  formula: 'weight * -log p(rewritten episode), for those that keep their answer and fit in rollout.max_tokens',
  source: 'R1-Searcher++ (Song et al. 2025)',
  options: Options({
    weight: NonNegative(0.1, 'Its coefficient.'),
    from: Type.Number({ default: 1, description: 'The least outcome of an episode that is rewritten.' }),
    tag: Type.String({ pattern: '^[\\w-]+$', default: 'internal', description: 'Recalled facts stand in this tag.' }),
    aggregate: aggregateOption,
    ...Type.Omit(Type.Object(judgeOptions), ['stand_in']).properties,
  }),
  async create({ weight, from, tag, aggregate, ...asking }, part) {
    const writer = asking.model || asking.server ? await Judge.open({ ...asking, stand_in: false }, part) : undefined;
    const rewrites = new WeakMap<ScoredRollout, string | undefined>();
    let setting: Setting;

    async function rewrite(rollouts: readonly ScoredRollout[], context: LossContext): Promise<(string | undefined)[]> {
      if (!writer) return rollouts.map(({ turns }) => inlined(turns!, tag));
      const questions = rollouts.map((rollout) => ({
        template: rewriting(tag),
        material: { question: conversationOf(rollout.problem), response: transcriptOf(rollout) },
      }));
      const answers = await writer.ask(questions, context);
      return answers.map((answer) => ('failure' in answer || answer.cutOff ? undefined : answer.text.trim()));
    }

    function exampleOf(rollout: ScoredRollout): Example[] {
      const { task, tokenizer, contextLength } = setting;
      const [text, { context, group, problem }] = [rewrites.get(rollout), rollout];
      if (text === undefined || callsOf(rollout).some(({ name }) => text.includes(`</${name}>`))) return [];
      const [before, after] = [rollout.text, text].map((completion) => task.check!(completion, problem, 'strict'));
      if (!after!.correct && (after!.extracted === null || after!.extracted !== before!.extracted)) return [];
      const tokens = completionIds(tokenizer, problem.prompt, asTurn(text, tokenizer));
      return tokens.length <= Math.min(setting.rollout!.max_tokens, contextLength - context.length)
        ? [{ context, tokens, group }]
        : [];
    }

    return {
      scope: 'token',
      imitates: true,
      reads: ['outcome'],
      models: writer?.models,
      preflight(given) {
        const label = `the loss "${part.name}"`;
        requireEpisodes(given, label, 'a tool such as search');
        if (!given.task.check) throw new UserError(`${label} needs answers, to tell whether a rewrite keeps its own.`);
        writer?.preflight(given);
        setting = given;
      },
      async prepare(examples, context) {
        const searched = examples.flatMap(({ rollout }) =>
          rollout && (rollout.outcome ?? -Infinity) >= from && callsOf(rollout).length > 0 ? rollout : [],
        );
        const fresh = searched.filter((rollout) => !rewrites.has(rollout));
        (await rewrite(fresh, context)).forEach((text, at) => rewrites.set(fresh[at]!, text));
        const own = searched.flatMap(exampleOf);
        return {
          examples: own,
          touches: () => weight > 0,
          objective: weightedLikelihood(tokenWeights(own, aggregate, weight, setting.rollout!.max_tokens)),
          metrics: () => ({ [`${part.name}/examples`]: own.length }),
        };
      },
    };
  },
});
