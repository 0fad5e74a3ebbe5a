// How a bench's problems were asked, for the record.
import { basename } from 'node:path';
import { benchBehind, isPublicDataset, PUBLIC_DATASETS } from './catalog.js';
import { templatesOf } from './spec.js';
import type { Reading, SourceSpec } from './spec.js';
import type { HeldOutSplit } from './types.js';

/** The system message and `map` are part of how problems are asked, so they are recorded with the template. */
export function recordedTemplate(reading: Reading & { source?: string }): string {
  const { source = '', map } = reading;
  const usualTemplate = map === undefined ? benchBehind(source)?.template : undefined;
  const { prompt = '{prompt}', system: ofRow } = templatesOf({ ...reading, usualTemplate });
  const system = reading.system ?? ofRow;
  const asked = system === undefined ? prompt : `[system] ${system}\n[user] ${prompt}`;
  return map === undefined ? asked : `[map] ${basename(map)}\n${asked}`;
}

/** Of a dataset's own held-out problems. A built-in's keep their built-in bench's name, unless `map` has changed them. */
export function ownBenchName(name: string, { source, map }: SourceSpec, split: HeldOutSplit): string {
  if (!isPublicDataset(source)) return `${name}:${split}`;
  if (map !== undefined) return `${name}+map:${split}`;
  return split === 'test' ? PUBLIC_DATASETS[source].bench : `${name}:${split}`;
}
