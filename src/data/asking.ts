// How a bench's problems were asked, for the record.
import { benchBehind, isPublicDataset, PUBLIC_DATASETS } from './catalog.js';
import type { Reading, SourceSpec } from './spec.js';
import type { HeldOutSplit } from './types.js';

/** The system message is part of how problems are asked, so it is recorded with the template. */
export function recordedTemplate({ source = '', template, system }: Reading & { source?: string }): string {
  const prompt = template ?? benchBehind(source)?.template ?? '{prompt}';
  return system === undefined ? prompt : `[system] ${system}\n[user] ${prompt}`;
}

/** Of a dataset's own held-out problems. A built-in's keep their built-in bench's name. */
export function ownBenchName(name: string, { source }: SourceSpec, split: HeldOutSplit): string {
  return isPublicDataset(source) && split === 'test' ? PUBLIC_DATASETS[source].bench : `${name}:${split}`;
}
