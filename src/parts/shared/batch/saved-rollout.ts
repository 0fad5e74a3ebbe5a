// A rollout as JSON, for the buffers that keep it in a part's state.
import { sealedCopy } from '../../../util/sealed.js';
import type { ScoredRollout } from '../../seams.js';

export type SavedRollout = Omit<ScoredRollout, 'written' | 'rival'> & { written?: number[] };

export function saveRollout(rollout: ScoredRollout): SavedRollout {
  const { written } = rollout;
  return sealedCopy({ ...rollout, rival: undefined, written: written && Array.from(written) });
}

/** It keeps the log-probabilities that it was sampled with, which the losses' ratios are taken against. */
export const restoreRollout = (saved: SavedRollout): ScoredRollout => ({
  ...saved,
  written: saved.written && Uint8Array.from(saved.written),
});
