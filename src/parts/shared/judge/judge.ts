// Asks a judge, wherever it lives: a model in this process, a server, or the task's stand-in.
import { standInOf } from '../../../data/generated.js';
import { messagesOf } from '../../../data/judge-prompt.js';
import type { Problem, StandIn } from '../../../data/types.js';
import { spokenPart } from '../../../grade/judge-verdicts.js';
import { isIdentified } from '../../../inputs/named.js';
import { UserError } from '../../../util/errors.js';
import { hashValue } from '../../../util/hash.js';
import { some } from '../../../util/lazy-list.js';
import { deriveSeed } from '../../../util/random.js';
import type { RewardContext, Setting } from '../../seams.js';
import type { ChatServer, Served } from './chat-server.js';
import { askModel } from './local.js';
import type { JudgeSettings } from './options.js';
import type { Answer, Question, Reply, Request } from './question.js';

export type JudgeContext = Pick<RewardContext, 'step' | 'model' | 'signal' | 'log' | 'memo' | 'task'>;

const COUNTS = ['calls', 'cached', 'failures', 'unreadable', 'prompt_tokens', 'reply_tokens'];
const CHOOSE = 'Give it a `model` (policy, an earlier stage, a folder or a Hugging Face id) or a `server`.';

function answerOf(standIn: StandIn | undefined, { standIn: ask, labels }: Question): Served {
  const text = standIn && ask?.(standIn);
  if (text === undefined) return { failure: "the stand-in can answer only the lab's own questions" };
  const probabilities = labels?.map((label) => Number(label === text));
  return { text, cutOff: false, ...(probabilities && { probabilities }), promptTokens: 0, completionTokens: 0 };
}

export class Judge {
  /** For the part's own `models`. */
  readonly models: string[];
  private calls = 0;
  private tally = { step: NaN, counts: new Map<string, number>() };

  private constructor(
    private readonly settings: JudgeSettings,
    private readonly part: { name: string; seed: number },
    private readonly server?: ChatServer,
  ) {
    this.models = settings.model === undefined || settings.model === 'policy' ? [] : [settings.model];
  }

  /** `part` is the context that the asking part was created with. */
  static async open(settings: JudgeSettings, part: { name: string; seed: number }): Promise<Judge> {
    const { model, server, stand_in: standIn } = settings;
    if (model !== undefined && server)
      throw new UserError(`"${part.name}" has both a model and a server. The server's model goes in server.model.`);
    if (model === undefined && !server && !standIn) throw new UserError(`"${part.name}" needs a judge. ${CHOOSE}`);
    if (!server) return new Judge(settings, part);
    const { ChatServer } = await import('./chat-server.js');
    return new Judge(settings, part, new ChatServer(server, `the server of "${part.name}"`));
  }

  get isStandIn(): boolean {
    return this.settings.model === undefined && !this.server;
  }

  /** `suitsStandIn` says which problems the stand-in can answer the part's questions about. */
  preflight(
    setting: Setting,
    suitsStandIn = (standIn: StandIn, problem: Problem): unknown => standIn.criteria(problem),
  ): void {
    const { problems, task } = setting;
    const scorer = this.models.find((name) => setting.scorerOf(name));
    if (scorer)
      throw new UserError(`"${scorer}" is a scorer, and a judge must write. Use it in a reward of the type model.`);
    if (!this.isStandIn) return;
    if (task.standIn && some(problems, (problem) => suitsStandIn(task.standIn!, problem))) return;
    throw new UserError(
      `the stand-in of "${this.part.name}" judges only the lab's problems, and ${task.name} has none. ${CHOOSE}`,
    );
  }

  /** One answer for each question. Equal questions are asked once. Only a whole and readable answer is kept for later. */
  async ask(
    questions: readonly Question[],
    context: JudgeContext,
    isReadable: (completion: Reply, question: Question) => boolean = (completion) => spokenPart(completion) !== '',
  ): Promise<Answer[]> {
    const { server, settings } = this;
    const model = settings.model === undefined ? undefined : await context.model(settings.model);
    const memo = this.memoIn(context);
    // An answer in probabilities is stopped after its first token on purpose.
    const isSound = (completion: Reply, question: Question): boolean =>
      (!completion.cutOff || question.labels !== undefined) && isReadable(completion, question);
    const answers = new Map<string, Answer>();
    const open = new Map<string, { question: Question; request: Request }>();
    const keys = questions.map((question) => {
      const request = this.requestOf(question, model?.tokenizer.specialTexts);
      const key = hashValue(server?.identify(request) ?? request);
      if (answers.has(key)) return key;
      const kept = memo?.get(key) as Reply | undefined;
      if (kept && isSound(kept, question)) answers.set(key, kept);
      else open.set(key, { question, request });
      return key;
    });
    this.spend(open.size);
    this.count('calls', open.size, context);
    this.count('cached', questions.length - open.size, context);

    const [openKeys, asked] = [[...open.keys()], [...open.values()]];
    const take = (served: Served, index: number): void => {
      answers.set(openKeys[index]!, served);
      if ('failure' in served) return this.count('failures', 1, context);
      if (memo && isSound(served, asked[index]!.question)) memo.set(openKeys[index]!, served);
      this.count('prompt_tokens', served.promptTokens, context);
      this.count('reply_tokens', served.completionTokens, context);
    };
    const requests = asked.map(({ request }) => request);
    if (server) await server.complete(requests, take, context.signal);
    else if (model) (await askModel(model, requests, context.signal)).forEach(take);
    else {
      // Outside training there is no task.
      const standIn = context.task ? context.task.standIn : await standInOf('lab');
      asked.map(({ question }) => answerOf(standIn, question)).forEach(take);
    }
    return keys.map((key) => answers.get(key)!);
  }

  /** Adds to a metric of this step, such as `judge_calls/<name>`. Whoever reads the answers counts `unreadable`. */
  count(what: string, amount: number, context: JudgeContext): void {
    if (this.tally.step !== context.step) this.tally = { step: context.step, counts: new Map() };
    const { counts } = this.tally;
    counts.set(what, (counts.get(what) ?? 0) + amount);
    for (const name of [...COUNTS, what]) context.log?.(`judge_${name}/${this.part.name}`, counts.get(name) ?? 0);
  }

  private memoIn({ memo }: JudgeContext): JudgeContext['memo'] {
    const { server } = this.settings;
    if (!server?.cache) return undefined;
    return isIdentified(server) ? memo : memo?.unshared;
  }

  private requestOf(question: Question, specialTexts?: readonly string[]): Request {
    const { temperature, max_tokens: maxTokens } = this.settings;
    const { labels, draw = 0 } = question;
    const messages = messagesOf(question, this.settings, specialTexts);
    const seed = temperature > 0 && !labels ? deriveSeed(this.part.seed, 'judge', hashValue(messages), draw) : 0;
    return { messages, labels, temperature, maxTokens, seed };
  }

  private spend(calls: number): void {
    const { max_calls: most = Infinity } = this.settings;
    if (this.calls + calls > most)
      throw new UserError(
        `"${this.part.name}" has called its judge ${this.calls} times, and ${calls} more would pass its max_calls of ${most}.`,
      );
    this.calls += calls;
  }
}
