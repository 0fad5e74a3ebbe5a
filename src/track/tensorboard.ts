// TensorBoard's event files. The fields' numbers are those of its event.proto, summary.proto and tensor.proto.
import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { PbfWriter } from 'pbf';
import type { TrackerSpec } from '../recipe/track-keys.js';
import { checkRunName } from '../store/runs.js';
import { stringify } from '../util/libraries/yaml.js';
import type { Destination, Row, TrackedRun } from './tracker.js';

// The package has types only for its other checksum, whose calls are the same.
const crc32c = createRequire(import.meta.url)('crc-32/crc32c.js') as typeof import('crc-32');

const EVENT_FILE = 'events.out.tfevents.';
const SESSION_START = 1;
const DT_STRING = 7;

function checksum(bytes: Uint8Array): Buffer {
  const crc = crc32c.buf(bytes);
  const masked = Buffer.alloc(4);
  masked.writeUInt32LE((((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0);
  return masked;
}

/** An Event, framed as a TFRecord. `nest` writes a field that is a message. */
function event(time: number, step: number, write: (pbf: PbfWriter, nest: Nest) => void): Buffer {
  const pbf = new PbfWriter();
  pbf.writeDoubleField(1, time / 1000);
  pbf.writeVarintField(2, step);
  write(pbf, (field, inner) => pbf.writeMessage(field, inner, undefined));
  const [data, length] = [pbf.finish(), Buffer.alloc(8)];
  length.writeUInt32LE(data.length);
  return Buffer.concat([length, checksum(length), data, checksum(data)]);
}
type Nest = (field: number, write: () => void) => void;

const scalars = ({ time, step, values }: Row): Buffer =>
  event(time, step, (pbf, nest) =>
    nest(5, () => {
      for (const [tag, value] of values) {
        nest(1, () => {
          pbf.writeStringField(1, tag);
          pbf.writeFloatField(2, value);
        });
      }
    }),
  );

const text = (time: number, tag: string, markdown: string): Buffer =>
  event(time, 0, (pbf, nest) =>
    nest(5, () =>
      nest(1, () => {
        pbf.writeStringField(1, tag);
        nest(9, () => nest(1, () => pbf.writeStringField(1, 'text')));
        nest(8, () => {
          pbf.writeVarintField(1, DT_STRING);
          pbf.writeStringField(8, markdown);
        });
      }),
    ),
  );

const eventFilesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(EVENT_FILE)) : [];

/** Begins a new file in place of the run's last, so that the curves are always the store's. */
export function openTensorboard(run: TrackedRun, spec: TrackerSpec<'tensorboard'>): Destination {
  // The name is about to be a path, and a store may come from anyone.
  checkRunName(run.name);
  const root = resolve(spec.folder ?? (process.env.TENSORBOARD_LOGGING_DIR || 'tensorboard'));
  const isOwn = (name: string): boolean => name.endsWith(`.${run.id}`);
  // TensorBoard takes all the files of a folder for one run, and another may have had this name.
  const [plain, marked] = [join(root, run.name), join(root, `${run.name}-${run.id.slice(0, 6)}`)];
  const folder = existsSync(marked) || !eventFilesIn(plain).every(isOwn) ? marked : plain;
  const earlier = eventFilesIn(folder).filter(isOwn);
  const file = join(folder, `${EVENT_FILE}${(Date.now() / 1000).toFixed(3)}.rlr.${run.id}`);
  const heading = [
    event(run.began, 0, (pbf) => pbf.writeStringField(3, 'brain.Event:2')),
    // Tells a TensorBoard that is open to forget the earlier file.
    event(run.began, 0, (pbf, nest) => nest(7, () => pbf.writeVarintField(1, SESSION_START))),
    text(run.began, 'recipe', stringify(run.recipe).replace(/^/gm, '    ')),
  ];
  mkdirSync(folder, { recursive: true });
  for (const name of earlier) rmSync(join(folder, name));
  writeFileSync(file, Buffer.concat(heading));
  return {
    address: folder,
    missing: (rows) => rows,
    send: (rows) => appendFileSync(file, Buffer.concat(rows.map(scalars))),
  };
}
