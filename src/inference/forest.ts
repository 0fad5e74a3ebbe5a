import { SPAN_FIELDS } from '../device/recurrent.js';
import { PAGE_TOKENS, SEGMENT_FIELDS } from '../device/types.js';
import type { ForestBatch } from '../device/types.js';

export const pagesFor = (tokens: number): number => Math.ceil(tokens / PAGE_TOKENS);

/** A run of tokens that continues its parent. Only its forest changes it. */
export class Branch {
  readonly children = new Set<Branch>();
  /** Of its first token. */
  position: number;
  pages: number[] = [];
  /** Where its first token lies in its first page. The tokens before it there are its ancestors'. */
  offset = 0;
  /** How many of its tokens have been laid out for the model. The rest are pending. */
  computed = 0;
  /** Whether tokens may be pending in or below it. */
  due = false;
  /** The row of its first new token in the latest batch. */
  firstRow = -1;
  /** Its span in the latest batch, or -1 if only branches below it had new tokens. */
  span = -1;
  /** For a recurrent model: the row of the cache with the state after its computed tokens, or -1. */
  state = -1;
  /** Whether a decoder ran on past its last token, which spoilt that state. */
  overran = false;
  /** If it must be able to go on after that: the state with which its latest burst began, and the tokens that it covers. */
  fallback: { state: number; computed: number } | undefined = undefined;

  constructor(
    public parent: Branch | undefined,
    public tokens: number[],
  ) {
    this.position = parent ? parent.position + parent.length : 0;
  }

  get length(): number {
    return this.tokens.length;
  }

  get pending(): number {
    return this.tokens.length - this.computed;
  }
}

/**
 * Token trees with no padding, and the cache pages that hold their keys and values. Training lays out a whole forest
 * at once; generation keeps one alive, appending to it and releasing branches. A branch with nothing pending simply
 * sits out a batch.
 */
export class TokenForest {
  readonly roots = new Set<Branch>();
  private readonly freePages: number[] = [];
  /** For each page, how many branches lie in it. */
  private readonly holders: number[] = [];

  /** Tokens that the next batch will hold. */
  pending = 0;

  /** `makeRoom` is called before a page is taken, and may release other branches. */
  constructor(private readonly makeRoom?: () => void) {}

  get pagesInUse(): number {
    return this.holders.length - this.freePages.length;
  }

  fork(parent: Branch | undefined, tokens: readonly number[]): Branch {
    const branch = new Branch(parent, tokens.slice());
    (parent?.children ?? this.roots).add(branch);
    this.reserve(branch, 0);
    this.pending += tokens.length;
    markDue(branch);
    return branch;
  }

  append(branch: Branch, token: number): void {
    if (branch.children.size > 0) throw new Error('a branch cannot grow once it has been forked');
    branch.tokens.push(token);
    this.reserve(branch, 0);
    this.pending++;
    markDue(branch);
  }

  /** For a token that a decoder fed back in, on pages that were reserved for it. */
  appendComputed(branch: Branch, token: number): void {
    branch.computed = branch.tokens.push(token);
  }

  /** Makes its tokens from `computed` on pending again. */
  rewind(branch: Branch, computed: number): void {
    this.pending += branch.computed - computed;
    branch.computed = computed;
    markDue(branch);
  }

  /** Leaves it with just the pages for its tokens and `more`. */
  reserve(branch: Branch, more: number): void {
    const { pages } = branch;
    const wanted = pagesFor(branch.offset + branch.length + more);
    while (pages.length > wanted) this.letGo(pages.pop()!);
    while (pages.length < wanted) {
      this.makeRoom?.();
      const page = this.freePages.pop() ?? this.holders.length;
      this.holders[page] = 1;
      pages.push(page);
    }
  }

  /** Cuts a branch after `count` tokens, which go to its new parent. Nothing moves in the cache. Returns that parent. */
  split(branch: Branch, count: number): Branch {
    const head = new Branch(branch.parent, branch.tokens.splice(0, count));
    const end = branch.offset + count;
    head.pages = branch.pages.slice(0, pagesFor(end));
    head.offset = branch.offset;
    head.computed = Math.min(count, branch.computed);
    head.due = branch.due;
    head.children.add(branch);
    const siblings = branch.parent?.children ?? this.roots;
    siblings.delete(branch);
    siblings.add(head);

    branch.parent = head;
    branch.position += count;
    branch.pages.splice(0, Math.floor(end / PAGE_TOKENS));
    branch.offset = end % PAGE_TOKENS;
    branch.computed -= head.computed;
    if (branch.offset > 0) this.holders[branch.pages[0]!]!++;
    return head;
  }

  release(branch: Branch): void {
    if (branch.children.size > 0) throw new Error('a branch cannot be released before its children');
    (branch.parent?.children ?? this.roots).delete(branch);
    this.pending -= branch.pending;
    for (const page of branch.pages) this.letGo(page);
  }

  private letGo(page: number): void {
    if (--this.holders[page]! === 0) this.freePages.push(page);
  }

  /** Lays out the pending tokens, which the caller must then run through the model. */
  takeBatch(): ForestBatch {
    const listed: Branch[] = [];
    const ends: number[] = [];
    let [rows, pages] = [0, 0];
    const visit = (branch: Branch): void => {
      if (!branch.due) return;
      branch.due = false;
      branch.firstRow = rows;
      rows += branch.pending;
      const index = listed.push(branch) - 1;
      ends.push(0);
      for (const child of branch.children) visit(child);
      ends[index] = rows;
      if (rows === branch.firstRow) listed.length = ends.length = index;
      else pages += branch.pages.length;
    };
    for (const root of this.roots) visit(root);
    this.pending = 0;

    const [ids, positions, slots] = [new Int32Array(rows), new Int32Array(rows), new Int32Array(rows)];
    const [segments, pageTable] = [new Int32Array(listed.length * SEGMENT_FIELDS), new Int32Array(pages)];
    const spans = spansOf(listed);
    let [field, entry] = [0, 0];
    listed.forEach((branch, index) => {
      const { tokens, position, offset, firstRow, pages: own } = branch;
      for (let at = branch.computed, row = firstRow; at < tokens.length; at++, row++) {
        ids[row] = tokens[at]!;
        positions[row] = position + at;
        slots[row] = own[Math.floor((offset + at) / PAGE_TOKENS)]! * PAGE_TOKENS + ((offset + at) % PAGE_TOKENS);
      }
      branch.computed = tokens.length;
      segments[field++] = entry * PAGE_TOKENS + offset;
      segments[field++] = tokens.length;
      segments[field++] = position;
      segments[field++] = firstRow;
      segments[field++] = ends[index]!;
      for (const page of own) pageTable[entry++] = page;
    });
    return { ids, layout: { positions, slots, segments, spans, pageTable, pageCount: this.holders.length } };
  }
}

/** `branches` are depth first. */
function spansOf(branches: readonly Branch[]): Int32Array {
  const spans = new Int32Array(branches.length * SPAN_FIELDS);
  let end = 0;
  for (const branch of branches) {
    const { firstRow, pending, position, computed, parent, state, fallback } = branch;
    branch.span = pending > 0 ? end / SPAN_FIELDS : -1;
    if (pending === 0) continue;
    const own = fallback?.computed === computed ? fallback.state : state;
    spans[end++] = firstRow;
    spans[end++] = pending;
    spans[end++] = position + computed;
    spans[end++] = computed > 0 ? -1 : (parent?.span ?? -1);
    spans[end++] = computed > 0 ? own : (parent?.state ?? -1);
    spans[end++] = state;
  }
  return spans.subarray(0, end);
}

function markDue(branch: Branch | undefined): void {
  for (; branch && !branch.due; branch = branch.parent) branch.due = true;
}
