// The `track` key of a recipe. It belongs to the run and to no stage, and decides nothing of the training.
import type { Static } from '@sinclair/typebox';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { Options, Type } from '../util/schema.js';
import { suggest } from '../util/suggest.js';
import { originOf } from './origins.js';
import type { Tree } from './origins.js';
import { absolute } from './paths.js';
import { validate } from './validate.js';

const Text = (description: string) => Type.Optional(Type.String({ minLength: 1, description }));

const TRACKER_SCHEMAS = {
  tensorboard: Options({
    type: Type.Literal('tensorboard'),
    folder: Text('Gets a folder for each run; by default TENSORBOARD_LOGGING_DIR, or ./tensorboard.'),
  }),
  wandb: Options({
    type: Type.Literal('wandb'),
    project: Text('By default WANDB_PROJECT, or rlr.'),
    entity: Text("The user or team; by default WANDB_ENTITY, or the key's own."),
  }),
  mlflow: Options({
    type: Type.Literal('mlflow'),
    uri: Text("The server's address; by default MLFLOW_TRACKING_URI."),
    experiment: Text('By default MLFLOW_EXPERIMENT_NAME, or rlr.'),
  }),
};

export type TrackerType = keyof typeof TRACKER_SCHEMAS;
export type TrackerSpec<Name extends TrackerType = TrackerType> = Static<(typeof TRACKER_SCHEMAS)[Name]>;

export const TRACKERS = Object.keys(TRACKER_SCHEMAS);
const entrySchema = { anyOf: [{ enum: TRACKERS }, ...Object.values(TRACKER_SCHEMAS)] };

/** As it may be written. */
export const trackSchema = {
  description: 'Where metrics and evaluations are sent: any of `tensorboard`, `wandb` and `mlflow`; see tracking.md.',
  anyOf: [{ type: 'array', items: entrySchema }, entrySchema, { type: 'null' }],
};

export function trackerType(name: unknown, place?: Place): TrackerType {
  if (TRACKERS.includes(name as string)) return name as TrackerType;
  if (typeof name !== 'string')
    throw new UserError('write a tracker as its name, or as a map such as {type: wandb, project: mine}.', place);
  throw new UserError(`no tracker is named "${name}".${suggest(name, TRACKERS)}`, place);
}

/** Takes `track` out of a merged recipe, checked and spelt out. */
export function takeTrackers(tree: Tree): { track?: TrackerSpec[] } {
  const [entries, origin] = [[tree.track ?? []].flat(), originOf(tree, 'track')];
  delete tree.track;
  const seen = new Set<string>();
  const track = entries.map((entry: unknown) => {
    const spec = isRecord(entry) ? entry : { type: entry };
    const place = originOf(spec, 'type') ?? origin;
    const type = trackerType(spec.type, place);
    if (seen.has(type)) throw new UserError(`track names ${type} twice.`, place);
    seen.add(type);
    validate(TRACKER_SCHEMAS[type], spec, `track.${type}`, place);
    if (typeof spec.folder === 'string') spec.folder = absolute(spec.folder, originOf(spec, 'folder'));
    if (typeof spec.uri === 'string' && !(/^https?:\/\/[^@?#]+$/.test(spec.uri) && URL.canParse(spec.uri)))
      throw new UserError(
        'track.mlflow.uri must be an address such as http://localhost:5000, with no password or query. ' +
          'Credentials go in MLFLOW_TRACKING_TOKEN, or in MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD.',
        originOf(spec, 'uri'),
      );
    return spec as TrackerSpec;
  });
  return track.length > 0 ? { track } : {};
}
