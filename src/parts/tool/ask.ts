import type { Static } from '@sinclair/typebox';
import { standInOf } from '../../data/generated.js';
import { messagesOf } from '../../data/judge-prompt.js';
import { placeholdersOf } from '../../data/template.js';
import { UserError } from '../../util/errors.js';
import { limiter } from '../../util/waiting.js';
import { Count, definePart, NonNegative, Options, Path, Type } from '../define.js';
import { OutageWatch } from '../shared/episode/outage.js';
import { oneText } from '../shared/episode/protocol.js';
import type { EpisodeContext } from '../shared/episode/types.js';
import type { Served } from '../shared/judge/chat-server.js';
import { askModel } from '../shared/judge/local.js';
import { judgeOptions } from '../shared/judge/options.js';
import type { Request } from '../shared/judge/question.js';

const adviser = Options({
  name: Type.String({ pattern: '^[^:\\s]+$', description: 'What the policy calls it.' }),
  about: Type.Optional(Type.String({ description: 'What the policy is told of it, besides its price.' })),
  price: NonNegative(1, 'For each token of its completion.'),
  model: Type.Optional(Path('model', { description: 'An earlier stage, a run, a folder or a Hugging Face id.' })),
  server: Type.Optional(
    Type.Omit(judgeOptions.server, ['cache'], {
      description: judgeOptions.server.description,
      additionalProperties: false,
    }),
  ),
  stand_in: Type.Optional(
    Type.Number({
      minimum: 0,
      maximum: 1,
      description: "Instead of either: it knows this share of lab-routing's words.",
    }),
  ),
});

const options = Options({
  models: Type.Array(adviser, { minItems: 1, description: 'Those that may be asked.' }),
  template: Type.String({
    default: 'Answer briefly. If you do not know, say so.\n\n{question}',
    description: 'What a model is asked.',
  }),
  max_tokens: Count(512, "A model's longest completion, which is greedy."),
});

type Adviser = Static<typeof adviser>;
type Asker = (question: string, context: EpisodeContext) => Promise<Served>;

/** Questions that come while the model is busy are answered together. */
function localAsker(name: string, requestOf: (question: string, specials: readonly string[]) => Request): Asker {
  const oneAtATime = limiter(1);
  let gathering: { questions: string[]; replies: Promise<Served[]> } | undefined;
  return async (question, context) => {
    const model = await context.model(name);
    if (!gathering) {
      const questions: string[] = [];
      const replies = oneAtATime(async () => {
        await new Promise(setImmediate);
        gathering = undefined;
        return askModel(
          model,
          questions.map((one) => requestOf(one, model.tokenizer.specialTexts ?? [])),
          context.signal,
        );
      });
      gathering = { questions, replies };
    }
    const at = gathering.questions.push(question) - 1;
    return (await gathering.replies)[at]!;
  };
}

async function askerOf(one: Adviser, { template, max_tokens: maxTokens }: Static<typeof options>): Promise<Asker> {
  const { name, model, server, stand_in: knows } = one;
  if (model !== undefined && server) throw new UserError(`"${name}" has both a model and a server.`);
  const requestOf = (question: string, specials?: readonly string[]): Request => {
    const messages = messagesOf({ template, material: { question } }, { fence: false }, specials);
    return { messages, temperature: 0, maxTokens, seed: 0 };
  };
  if (model !== undefined) return localAsker(model, requestOf);
  if (server) {
    const { ChatServer } = await import('../shared/judge/chat-server.js');
    const remote = new ChatServer({ ...server, workers: 1, cache: false }, `the server of "${name}"`);
    const limited = limiter(server.workers);
    return (question, { signal }) =>
      limited(async () => {
        let completion!: Served;
        await remote.complete([requestOf(question)], (served) => (completion = served), signal);
        return completion;
      });
  }
  if (knows === undefined) throw new UserError(`"${name}" needs a model or a server.`);
  const standIn = await standInOf('lab-routing');
  return (question, { seed }) => {
    const text = standIn.advice(question, knows, seed);
    return Promise.resolve({ text, cutOff: false, promptTokens: question.length, completionTokens: text.length });
  };
}

export default definePart({
  seam: 'tool',
  type: 'ask',
  summary: 'Lets the policy put a question to other models, here or behind servers. A call reports its `cost`.',
  formula: "cost = price * the completion's tokens",
  source: 'Router-R1 (Zhang et al. 2025)',
  options,
  async create(settings, part) {
    if (!placeholdersOf(settings.template).includes('question')) throw new UserError('the template needs {question}.');
    const advisers = new Map<string, Adviser & { ask: Asker; watch: OutageWatch }>();
    for (const one of settings.models) {
      if (advisers.has(one.name.toLowerCase())) throw new UserError(`two models are named "${one.name}".`);
      const watch = new OutageWatch(`The model "${one.name}" of the tool "${part.name}"`, part);
      advisers.set(one.name.toLowerCase(), { ...one, watch, ask: await askerOf(one, settings) });
    }
    const listed = settings.models.map(
      ({ name, about, price }) => `${name} (${about ? `${about}; ` : ''}price ${price})`,
    );
    const usage = `Write "model: question", where the model is one of ${settings.models.map(({ name }) => name).join(', ')}.`;
    return {
      models: settings.models.flatMap(({ model }) => model ?? []),
      functions: [
        {
          name: 'ask',
          description: `Asks another model. Write "model: question". The models are: ${listed.join(', ')}.`,
          parameters: oneText('request', "A model's name, a colon and the question."),
          async call({ request }, context) {
            const [, name = '', question = ''] = /^([^:]*):(.*)$/s.exec(String(request)) ?? [];
            const asked = advisers.get(name.trim().toLowerCase());
            if (!asked || !question.trim()) return { text: usage, failed: true };
            const completion = await asked.ask(question.trim(), context);
            if ('failure' in completion) {
              // A model in this process fails only on a question that is too long for it.
              const outage = asked.server !== undefined && asked.watch.failed(completion.failure, context);
              return { text: `${asked.name} did not answer.`, failed: true, ...(outage && { outage }) };
            }
            asked.watch.answered();
            return {
              text: completion.text.trim(),
              info: { model: asked.name, cost: asked.price * completion.completionTokens },
            };
          },
        },
      ],
    };
  },
});
