import type { Change } from '../recipe/change-keys.js';
import { describeChange } from '../recipe/changes.js';
import { describeStop } from '../store/patience.js';
import type { EarlyStop } from '../store/patience.js';

/** A sentence for each thing that a resume changed, and one if the run stopped early. */
export const steeringNotes = ({ changes, stopped }: { changes: Change[]; stopped: EarlyStop | null }): string[] => [
  ...changes.map((change) => `Changed: ${describeChange(change)}.`),
  ...(stopped ? [describeStop(stopped)] : []),
];
