import type { Passage } from '../../../data/corpus.js';
import type { EpisodeContext } from '../episode/types.js';

export interface Retriever {
  /** Best first. A `failure` is this query's own; whatever would meet every query is thrown. */
  find(query: string, count: number, context: EpisodeContext): Found | Promise<Found>;
  close?(): void;
}

export type Found = Passage[] | { failure: string; outage?: boolean };
