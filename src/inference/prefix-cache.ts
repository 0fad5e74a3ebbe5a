// A model's keys, values and states. They outlast a call, so that a later context that begins alike is not computed again.
import { PAGE_TOKENS } from '../device/types.js';
import type { Device } from '../device/types.js';
import { stateBytesOf } from '../nn/states.js';
import type { Caches, Transformer } from '../nn/transformer.js';
import { sum } from '../util/numbers.js';
import { BranchStates, stateless, statesFor } from './branch-states.js';
import { pagesFor, TokenForest } from './forest.js';
import type { Branch } from './forest.js';
import { mostPrefill } from './limits.js';
import type { Limits } from './limits.js';
import { sharedLength } from './prefix-tree.js';
import type { Path } from './prefix-tree.js';

/** Those that hold memory, least recently used first. */
const onDevice = new WeakMap<Device, Set<PrefixCache>>();

/** For when weights change, or the memory is needed. One that is in use goes when its call ends. Returns whether any went. */
export function dropCaches(device: Device): boolean {
  return [...(onDevice.get(device) ?? [])].filter((cache) => cache.drop()).length > 0;
}

/** Drops caches that are not in use, until the rest fit in the plan beside work that takes `bytes`. */
export function makeRoom(device: Device, bytes: number, { sharedBytes = 0 }: Limits, beside?: PrefixCache): void {
  const others = [...(onDevice.get(device) ?? [])].filter((cache) => cache !== beside);
  for (const cache of others)
    if (!cache.inUse && bytes + sum(others.map((other) => other.bytes)) > sharedBytes) cache.clear();
}

/** What a completion asks of the cache. */
export interface Claim {
  /** All of its context but the last token, which it feeds in itself to have its own row of logits. */
  prefix: Path;
  maxTokens: number;
}

/** The cached beginning of a path: `length` tokens, the last of them in `branch`. */
export interface Match {
  branch?: Branch;
  length: number;
}

export interface CacheSize {
  /** The most tokens in one step. The rest are in pages. */
  stepTokens: number;
  /** For the largest completion alone. */
  least: number;
  /** For the completions that may run at once. */
  live: number;
  /** With what earlier calls left, and what this one will leave. */
  wanted: number;
  most: number;
  /** How many recurrent states, beside those pages. */
  states: { live: number; wanted: number };
}

/** A branch that starts inside a page shares it with its parent. */
const ownPages = ({ pages, offset }: Branch): number => pages.length - Number(offset > 0);

export class PrefixCache {
  forest = this.newForest();
  caches?: Caches;
  inUse = false;
  /** The pages that take as many bytes as one state. */
  readonly pagesPerState: number;
  private stale = false;
  /** The branches of the completions that have not ended, with the pages that each may come to hold. */
  private readonly growing = new Map<Branch, number>();
  /** For each branch above those, how many lie below it. */
  private readonly users = new Map<Branch, number>();
  /** All others, least recently used first. A branch comes before its parent. */
  private readonly idle = new Set<Branch>();
  /** Pages that completions hold or may yet need, so that a running one never finds the cache full. */
  private promised = 0;
  /** Only a recurrent model has them. */
  private states?: BranchStates;

  constructor(
    readonly transformer: Transformer,
    private readonly bytesPerToken: { cached: number; working: number },
  ) {
    this.pagesPerState = stateBytesOf(transformer.blueprint.blocks) / (PAGE_TOKENS * bytesPerToken.cached);
    this.forget();
  }

  get bytes(): number {
    return this.bytesOf(this.caches?.pageCount ?? 0, this.caches?.stateCount ?? 0);
  }

  private bytesOf(pages: number, states: number): number {
    return (pages + states * this.pagesPerState) * PAGE_TOKENS * this.bytesPerToken.cached;
  }

  private newForest(): TokenForest {
    return new TokenForest(() => {
      for (const oldest of this.idle) {
        if (this.forest.pagesInUse < this.caches!.pageCount) return;
        this.idle.delete(oldest);
        this.states?.drop(oldest);
        this.forest.release(oldest);
      }
    });
  }

  /** `claims` are in dictionary order. What they will reuse counts as just used. */
  sizeFor(claims: readonly Claim[], limits: Limits): CacheSize {
    let [least, afresh, added, longest, missing] = [1, 0, 0, 0, 0];
    claims.forEach(({ prefix, maxTokens }, at) => {
      const shared = at === 0 ? 0 : sharedLength(claims[at - 1]!.prefix, prefix);
      const match = this.match(prefix);
      this.hold(match.branch, 1);
      this.hold(match.branch, -1);
      this.states?.touch(match.branch);
      const own = pagesFor(maxTokens);
      least = Math.max(least, pagesFor(prefix.length) + own);
      afresh += pagesFor(prefix.length - shared) + own;
      added += pagesFor(prefix.length - Math.max(shared, match.length)) + own;
      // A state may be gone by the time that it is needed.
      const lacking = prefix.length - Math.max(shared, this.states ? 0 : match.length);
      longest = Math.max(longest, lacking);
      missing += lacking;
    });
    const allowed = Math.floor(limits.cacheTokens / PAGE_TOKENS);
    const kept = Math.min(allowed, pagesFor(limits.keptTokens ?? Infinity));
    const atOnce = Math.min(claims.length, limits.replies);
    const liveStates = this.liveStates(allowed - least, afresh / claims.length, atOnce);
    const beside = (pages: number, states: number): number => Math.floor(pages - states * this.pagesPerState);
    const live = Math.max(least, Math.min(afresh, beside(allowed, liveStates), limits.replies * least));
    const states = { live: liveStates, wanted: this.wantedStates(liveStates, live, kept, claims.length) };
    const most = Math.max(live, beside(kept, states.wanted));
    const wanted = Math.max(least, Math.min(most, this.forest.pagesInUse + added));
    const stepTokens = Math.min(missing, mostPrefill(limits) + longest) + atOnce;
    return { stepTokens, least, live, wanted, most, states };
  }

  /** For as many completions, of `each` pages, as fit with their states in the pages that the first one leaves. */
  private liveStates(left: number, each: number, most: number): number {
    if (!this.states) return 0;
    const [first, further] = [statesFor(1), statesFor(2) - statesFor(1)].map((count) => count * this.pagesPerState);
    return statesFor(Math.max(1, Math.min(most, 1 + Math.floor((left - first!) / (each + further!)))));
  }

  /** States that are kept for later calls grow into half of the room that the running completions leave. */
  private wantedStates(least: number, live: number, kept: number, claims: number): number {
    if (!this.states) return 0;
    const { pageCount = 0, stateCount = 0 } = this.caches ?? {};
    const affordable = (kept - Math.max(live, pageCount)) / this.pagesPerState;
    const useful = Math.min(this.states.inUse + 3 * claims, (least + affordable) / 2);
    return Math.max(least, Math.floor(Math.min(affordable, Math.max(stateCount, useful))));
  }

  /** Begins a call. The caches are not replaced again until `close` or `clear`. */
  open({ stepTokens, live, wanted, most, states: { wanted: states } }: CacheSize, limits: Limits): void {
    // Neither pages nor states can give up a part of their room to the other.
    const { pageCount = 0, stateCount = 0 } = this.caches ?? {};
    if (stateCount > states || (stateCount < states && pageCount > most)) this.clear();
    const { transformer, caches } = this;
    let pages = wanted;
    if (caches && caches.pageCount < wanted) {
      // Growing holds one block's old pages beside the new ones.
      const room = most - Math.ceil(caches.pageCount / caches.byBlock.size);
      if (Math.max(room, caches.pageCount) >= live) pages = Math.min(room, Math.max(wanted, 2 * caches.pageCount));
      else this.clear();
    }
    this.inUse = true;
    if (!onDevice.has(transformer.device)) onDevice.set(transformer.device, new Set());
    onDevice.get(transformer.device)!.delete(this);
    onDevice.get(transformer.device)!.add(this);
    pages = Math.max(pages, this.caches?.pageCount ?? 0);
    makeRoom(transformer.device, this.bytesOf(pages, states) + stepTokens * this.bytesPerToken.working, limits, this);
    if (pages !== this.caches?.pageCount || states !== this.caches.stateCount)
      this.caches = transformer.createCaches(pages, states, this.caches);
    this.states?.growTo(states);
  }

  /** Ends a call in which every completion ended. */
  close(): void {
    this.inUse = false;
    if (this.stale) this.clear();
  }

  drop(): boolean {
    this.stale = true;
    if (this.inUse) return false;
    this.clear();
    return true;
  }

  /** Forgets everything, and frees the memory. */
  clear(): void {
    onDevice.get(this.transformer.device)?.delete(this);
    this.caches?.release();
    this.caches = undefined;
    this.inUse = this.stale = false;
    this.forget();
  }

  private forget(): void {
    this.forest = this.newForest();
    for (const branches of [this.growing, this.users, this.idle]) branches.clear();
    this.promised = 0;
    this.states = this.pagesPerState > 0 ? new BranchStates() : undefined;
    this.states?.growTo(this.caches?.stateCount ?? 0);
  }

  /** Completions to one context may begin alike, so more than one child can lead on. */
  match(path: Path, from: Match = { length: 0 }): Match {
    let best = from;
    if (from.length === path.length) return best;
    for (const branch of from.branch?.children ?? this.forest.roots) {
      if (branch.tokens[0] !== path[from.length] || this.growing.has(branch)) continue;
      const shared = sharedLength(branch.tokens, path, from.length);
      const own = { branch, length: from.length + shared };
      const found = shared === branch.length ? this.match(path, own) : own;
      if (found.length > best.length) best = found;
    }
    return best;
  }

  /** How many of a match's tokens need not be computed again. */
  reusable({ branch, length }: Match): number {
    if (!this.states || !branch) return length;
    const { source } = stateless(length < branch.position + branch.length ? branch.parent : branch);
    return source ? source.position + source.length : 0;
  }

  /**
   * Starts a completion with `tokens` pending, after what `match` lacks of its prefix. Returns nothing while it does not fit.
   * `pauses` says whether it may go on after a turn has ended.
   */
  admit(claim: Claim, { branch: found, length }: Match, tokens: Path, pauses = false): Branch | undefined {
    const [{ prefix, maxTokens }, { states, forest }] = [claim, this];
    const inside = found && length < found.position + found.length;
    if (inside && found.pending > 0 && states?.makeRoom(1) === false) return undefined;
    let parent = inside ? this.split(found, length - found.position) : found;
    this.hold(parent, 1);
    states?.touch(parent);
    const { branches: again, source } = stateless(states && parent);
    const fallsBack = states !== undefined && pauses && this.transformer.device.createDecoder !== undefined;
    const fits =
      this.promised + pagesFor(prefix.length - length) + pagesFor(maxTokens) <= this.caches!.pageCount &&
      (states?.makeRoom(again.length + Number(length < prefix.length) + 1 + Number(fallsBack), source) ?? true);
    if (!fits) {
      this.hold(parent, -1);
      if (this.growing.size > 0) return undefined;
      // A path of many short branches takes more pages and states than one that is computed afresh.
      this.forget();
      return this.admit(claim, { length: 0 }, tokens, pauses);
    }
    for (const above of again.reverse()) {
      forest.rewind(above, 0);
      states!.give(above);
    }
    if (length < prefix.length) {
      parent = forest.fork(parent, prefix.slice(length));
      states?.give(parent);
      this.users.set(parent, 1);
      this.promised += ownPages(parent);
    }
    const branch = forest.fork(parent, tokens);
    if (states) branch.state = states.take();
    if (fallsBack) branch.fallback = { state: states.take(), computed: -1 };
    this.growing.set(branch, pagesFor(maxTokens));
    this.promised += pagesFor(maxTokens);
    return branch;
  }

  /** What the completion computed stays until its pages are needed. */
  retire(branch: Branch): void {
    this.promised -= this.growing.get(branch)!;
    this.growing.delete(branch);
    this.forest.reserve(branch, 0);
    this.states?.retire(branch);
    this.idle.add(branch);
    this.hold(branch.parent, -1);
  }

  private split(branch: Branch, count: number): Branch {
    const head = this.forest.split(branch, count);
    if (this.users.has(branch)) this.users.set(head, this.users.get(branch)!);
    if (head.pending > 0) this.states?.give(head);
    return head;
  }

  /** Adds a user to a branch and its ancestors, or takes one away. */
  private hold(branch: Branch | undefined, change: 1 | -1): void {
    for (; branch; branch = branch.parent) {
      const before = this.users.get(branch) ?? 0;
      if (before === 0 || before + change === 0) this.promised += change * ownPages(branch);
      if (before + change > 0) {
        this.users.set(branch, before + change);
        this.idle.delete(branch);
      } else {
        this.users.delete(branch);
        this.idle.add(branch);
      }
    }
  }
}
