import { setImmediate } from 'node:timers/promises';
import { PAGE_TOKENS } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import { RunError } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import { uniformAt } from '../util/random.js';
import { untilAborted } from '../util/waiting.js';
import { pagesFor, TokenForest } from './forest.js';
import type { Branch } from './forest.js';
import type { Limits } from './limits.js';
import { buildPrefixTree } from './prefix-tree.js';
import type { PrefixNode, PrefixTree } from './prefix-tree.js';
import type { Caches, Transformer } from '../nn/transformer.js';
import type { Dialogue, GenerateOptions, Generation, GenerationRequest, Tokenizer } from '../model/types.js';

interface Reply {
  request: number;
  branch: Branch;
  generation: Generation;
  /** Where its latest turn begins among its tokens. */
  turnStart: number;
}

/** What a dialogue answered to a reply's turn. */
type Answer = { reply: Reply; given: number[] | null } | { error: unknown };

/**
 * Generates replies on one token forest. A shared context is computed once, when its first request is admitted, and
 * released with its last; a reply that ends leaves the batch, and a waiting request takes its place. A reply that
 * waits between two turns sits out the batches, and keeps its pages.
 */
export class Generator {
  private readonly forest = new TokenForest();
  private readonly contexts: PrefixTree;
  private readonly contextBranches = new Map<PrefixNode, Branch>();
  private readonly pageCount: number;
  /** Pages that admitted requests hold or may yet need, so that a running reply never finds the cache full. */
  private promisedPages = 0;
  private admitted = 0;
  private running: Reply[] = [];
  /** Replies between two turns. Those in `answers` can go on. */
  private paused = 0;
  private readonly answers: Answer[] = [];
  private onAnswer?: () => void;

  constructor(
    private readonly transformer: Transformer,
    private readonly tokenizer: Tokenizer,
    private readonly requests: readonly GenerationRequest[],
    private readonly limits: Limits,
  ) {
    // Each reply feeds in its context's last token itself, which gives it its own row of logits.
    this.contexts = buildPrefixTree(requests.map(({ context }) => context.slice(0, -1)));
    const hungriest = requests.reduce((most, _, request) => Math.max(most, this.pagesToAdmit(request)), 1);
    const everything =
      sum(this.contexts.nodes.map(({ tokens }) => pagesFor(tokens.length))) +
      sum(requests.map(({ maxTokens }) => pagesFor(maxTokens)));
    const allowed = Math.min(Math.floor(limits.cacheTokens / PAGE_TOKENS), limits.replies * hungriest);
    this.pageCount = Math.max(hungriest, Math.min(everything, allowed));
  }

  async run(options: GenerateOptions): Promise<Generation[]> {
    const results = new Array<Generation>(this.requests.length);
    const caches = this.transformer.createCaches(this.pageCount);
    const end = (reply: Reply): void => {
      results[reply.request] = reply.generation;
      this.retire(reply);
      options.onFinish?.(reply.generation, reply.request);
    };
    try {
      for (this.admit(0); this.running.length + this.paused > 0; this.admit(this.resume(end))) {
        await breathe(options.signal);
        if (this.running.length > 0) await this.sampleNext(caches, options);
        this.running = this.running.filter((reply) => {
          if (this.advance(reply, options)) return true;
          if (options.dialogue) this.pause(reply, options.dialogue);
          else end(reply);
          return false;
        });
        if (this.paused > 0) await this.letAnswersIn(options.signal);
      }
    } finally {
      caches.release();
    }
    return results;
  }

  /** The parts of a request's context that are not in the cache, root first. */
  private missingContext(request: number): PrefixNode[] {
    const missing: PrefixNode[] = [];
    for (let node = this.contexts.ends[request]; node && !this.contextBranches.has(node); node = node.parent) {
      missing.unshift(node);
    }
    return missing;
  }

  private pagesToAdmit(request: number): number {
    const contextPages = sum(this.missingContext(request).map(({ tokens }) => pagesFor(tokens.length)));
    return contextPages + pagesFor(this.requests[request]!.maxTokens);
  }

  private pause(reply: Reply, dialogue: Dialogue): void {
    const { request, generation, turnStart } = reply;
    const room = this.requests[request]!.maxTokens - generation.tokens.length - 1;
    const answer = (what: Answer): void => {
      this.answers.push(what);
      this.onAnswer?.();
    };
    this.paused++;
    dialogue.respond(request, { tokens: generation.tokens.slice(turnStart), finish: generation.finish, room }).then(
      (given) =>
        answer(given && given.length > room ? { error: new Error('no room for these ids') } : { reply, given }),
      (error: unknown) => answer({ error }),
    );
  }

  /** Waits only when there is nothing to generate. */
  private async letAnswersIn(signal?: AbortSignal): Promise<void> {
    if (this.running.length === 0 && this.answers.length === 0)
      await untilAborted(new Promise<void>((resolve) => (this.onAnswer = resolve)), signal);
    await setImmediate();
  }

  /** Ends or continues the replies that have their answers. Returns how many tokens that adds to the next batch. */
  private resume(end: (reply: Reply) => void): number {
    let newTokens = 0;
    while (this.answers.length > 0 && newTokens < this.limits.microBatch) {
      const answer = this.answers.shift()!;
      if ('error' in answer) throw answer.error;
      const { reply, given } = answer;
      this.paused--;
      if (given === null) {
        end(reply);
        continue;
      }
      const { generation, branch } = reply;
      this.forest.append(branch, generation.tokens.at(-1)!);
      for (const token of given) {
        this.forest.append(branch, token);
        generation.tokens.push(token);
        generation.logProbs.push(0);
        generation.entropies.push(0);
      }
      generation.given = (generation.given ?? 0) + given.length;
      generation.finish = 'length';
      reply.turnStart = generation.tokens.length;
      this.running.push(reply);
      newTokens += given.length;
    }
    return newTokens;
  }

  /** `newTokens` are in the next batch already, besides one for each reply. */
  private admit(newTokens: number): void {
    while (this.admitted < this.requests.length && this.running.length + this.paused < this.limits.replies) {
      const request = this.contexts.order[this.admitted]!;
      const missing = this.missingContext(request);
      const pages = this.pagesToAdmit(request);
      if (this.promisedPages + pages > this.pageCount) return;
      if (missing.length > 0 && newTokens >= this.limits.microBatch) return;

      for (const node of missing) {
        this.contextBranches.set(node, this.forest.fork(this.branchOf(node.parent), node.tokens));
        newTokens += node.tokens.length;
      }
      const branch = this.forest.fork(
        this.branchOf(this.contexts.ends[request]),
        this.requests[request]!.context.slice(-1),
      );
      const generation: Generation = { tokens: [], logProbs: [], entropies: [], finish: 'length' };
      this.running.push({ request, branch, generation, turnStart: 0 });
      this.promisedPages += pages;
      this.admitted++;
    }
  }

  private branchOf(node: PrefixNode | undefined): Branch | undefined {
    return node && this.contextBranches.get(node);
  }

  private async sampleNext(caches: Caches, { temperature, topK, topP }: GenerateOptions): Promise<void> {
    const { device } = this.transformer;
    const lastOffsets = this.running.map(({ branch }) => branch.pending - 1);
    const hidden = await this.transformer.infer(this.forest.takeBatch(), caches);
    const last = device.gatherRows(
      hidden,
      new Int32Array(this.running.map(({ branch }, at) => branch.firstRow + lastOffsets[at]!)),
    );
    const uniforms = new Float64Array(
      this.running.map(({ request, generation }) => uniformAt(this.requests[request]!.seed, generation.tokens.length)),
    );
    const greedy = temperature === 0;
    const softmax = { temperature: greedy ? 1 : temperature, vocabulary: this.tokenizer.size };
    const head = device.head(last, this.transformer.head, softmax);
    const { ids, logProbs, entropies } = await head.sample({ topK: greedy ? 1 : topK, topP, uniforms });
    device.release(hidden, last, head);

    if (!logProbs.every(Number.isFinite))
      throw new RunError("The model's output is not finite: its weights are damaged, or train.lr is far too high.");
    this.running.forEach(({ generation }, row) => {
      generation.tokens.push(ids[row]!);
      generation.logProbs.push(logProbs[row]!);
      generation.entropies.push(entropies[row]!);
    });
  }

  /** Feeds the newest token back in, unless it ends the reply or its turn. */
  private advance(
    { request, branch, generation, turnStart }: Reply,
    { ignoreStop, dialogue }: GenerateOptions,
  ): boolean {
    const token = generation.tokens.at(-1)!;
    if (!ignoreStop && this.tokenizer.stopIds.includes(token)) generation.finish = 'stop';
    if (dialogue && this.completesStop(generation.tokens, turnStart, dialogue)) generation.finish = 'stop';
    if (dialogue && generation.tokens.length - turnStart >= dialogue.turnTokens) return false;
    if (generation.finish === 'stop' || generation.tokens.length >= this.requests[request]!.maxTokens) return false;
    this.forest.append(branch, token);
    return true;
  }

  private completesStop(tokens: readonly number[], turnStart: number, { stops }: Dialogue): boolean {
    if (stops.length === 0) return false;
    // A token has at least one byte, and a character at most three for each of its UTF-16 units.
    const reach = 3 * Math.max(...stops.map(({ length }) => length));
    const tail = this.tokenizer.decode(tokens.slice(Math.max(turnStart, tokens.length - reach)));
    return stops.some((stop) => tail.includes(stop));
  }

  private retire({ request, branch }: Reply): void {
    this.forest.release(branch);
    this.promisedPages -= pagesFor(this.requests[request]!.maxTokens);
    for (let node = this.contexts.ends[request]; node; node = node.parent) {
      if (--node.users > 0) continue;
      this.forest.release(this.contextBranches.get(node)!);
      this.contextBranches.delete(node);
      this.promisedPages -= pagesFor(node.tokens.length);
    }
  }
}
