import { PAGE_TOKENS } from '../device/types.js';
import type { ForestBatch } from '../device/types.js';

/** A run of tokens that continues its parent. */
export interface Branch {
  readonly parent: Branch | undefined;
  readonly children: Set<Branch>;
  /** Of its first token. */
  readonly position: number;
  readonly pages: number[];
  /** Counts the pending tokens too. */
  length: number;
  /** Appended, but not yet run through the model. */
  pending: number[];
  /** The row of its first new token in the latest batch. */
  firstRow: number;
}

export const pagesFor = (tokens: number): number => Math.ceil(tokens / PAGE_TOKENS);

/**
 * Token trees with no padding, and the cache pages that hold their keys and values. Training lays out a whole forest
 * at once; generation keeps one alive, appending to it and releasing branches as they end. A branch with nothing
 * pending simply sits out a batch.
 */
export class TokenForest {
  private readonly roots = new Set<Branch>();
  private readonly freePages: number[] = [];
  private pageCount = 0;

  fork(parent: Branch | undefined, tokens: readonly number[]): Branch {
    const position = parent ? parent.position + parent.length : 0;
    const branch: Branch = { parent, children: new Set(), position, pages: [], length: 0, pending: [], firstRow: -1 };
    (parent?.children ?? this.roots).add(branch);
    for (const token of tokens) this.append(branch, token);
    return branch;
  }

  append(branch: Branch, token: number): void {
    if (branch.children.size > 0) throw new Error('a branch cannot grow once it has been forked');
    if (branch.length++ % PAGE_TOKENS === 0) branch.pages.push(this.freePages.pop() ?? this.pageCount++);
    branch.pending.push(token);
  }

  release(branch: Branch): void {
    if (branch.children.size > 0) throw new Error('a branch cannot be released before its children');
    (branch.parent?.children ?? this.roots).delete(branch);
    this.freePages.push(...branch.pages);
  }

  /** Lays out the pending tokens, which the caller must then run through the model. */
  takeBatch(): ForestBatch {
    const ids: number[] = [];
    const positions: number[] = [];
    const slots: number[] = [];
    const segments: number[] = [];
    const pageTable: number[] = [];

    const visit = (branch: Branch): void => {
      const [segment, firstPage] = [segments.length, pageTable.length];
      branch.firstRow = ids.length;
      let offset = branch.length - branch.pending.length;
      for (const token of branch.pending) {
        ids.push(token);
        positions.push(branch.position + offset);
        slots.push(branch.pages[Math.floor(offset / PAGE_TOKENS)]! * PAGE_TOKENS + (offset++ % PAGE_TOKENS));
      }
      branch.pending = [];
      const endField = segments.push(firstPage, branch.length, branch.position, branch.firstRow, 0) - 1;
      pageTable.push(...branch.pages);
      branch.children.forEach(visit);
      segments[endField] = ids.length;
      if (ids.length === branch.firstRow) [segments.length, pageTable.length] = [segment, firstPage];
    };
    this.roots.forEach(visit);

    return {
      ids: new Int32Array(ids),
      layout: {
        positions: new Int32Array(positions),
        slots: new Int32Array(slots),
        segments: new Int32Array(segments),
        pageTable: new Int32Array(pageTable),
        pageCount: this.pageCount,
      },
    };
  }
}
