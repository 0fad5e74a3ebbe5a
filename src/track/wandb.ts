// Weights & Biases, by the requests that its own client makes: GraphQL for the run, and a stream of lines for the curves.
import type { TrackerSpec } from '../recipe/track-keys.js';
import { jsonIn } from '../util/json.js';
import { baseOf, basic, jsonClient } from './http.js';
import { chunks, isEvaluation, TrackerError } from './tracker.js';
import type { Destination, TrackedRun } from './tracker.js';
import { wandbLogin, wandbSetting } from './wandb-login.js';

const LINES_AT_ONCE = 500;
const MOST_DELETED = 20;
const EXIT_CODES = { finished: 0, failed: 1, interrupted: 255 };

const FIND = `query RunResumeStatus($project: String, $entity: String, $name: String!) {
  model(name: $project, entityName: $entity) {
    bucket(name: $name, missingOk: true) { summaryMetrics }
  }
}`;
const UPSERT = `mutation UpsertBucket($name: String, $project: String, $entity: String, $config: JSONString,
  $displayName: String, $groupName: String, $jobType: String, $notes: String, $tags: [String!]) {
  upsertBucket(input: { name: $name, modelName: $project, entityName: $entity, config: $config,
    displayName: $displayName, groupName: $groupName, jobType: $jobType, notes: $notes, tags: $tags }) {
    bucket { project { name entity { name } } }
  }
}`;

interface Found {
  model: { bucket: { summaryMetrics: string | null } | null } | null;
}
interface Upserted {
  upsertBucket: { bucket: { project: { name: string; entity: { name: string } } } };
}
/** The latest value of each metric. `_rlr` is what has been sent: by series, a stage's last step or those evaluated. */
type Summary = Record<string, unknown> & { _step?: number; _rlr?: Record<string, number[]> };

/** W&B's own step must rise from line to line, so `m` has each metric plotted against `step`, its first entry. */
function configOf({ recipe }: TrackedRun, summary: Summary): string {
  const names = Object.keys(summary).filter((name) => name.includes('/'));
  const m = [{ 1: 'step', 6: [], 7: [] }, ...names.map((name) => ({ 1: name, 5: 1, 6: [1, 3], 7: [] }))];
  // Without `t`, the client takes a run for one that has not started.
  const entries = Object.entries({ ...recipe, _wandb: { m, t: {} } });
  return JSON.stringify(Object.fromEntries(entries.map(([key, value]) => [key, { value }])));
}

/** Only a new run gets them, so that what a person has since changed on its page stays. */
function labelsOf({ name, group }: TrackedRun) {
  const { WANDB_RUN_GROUP, WANDB_JOB_TYPE: jobType, WANDB_NOTES: notes, WANDB_TAGS } = process.env;
  const tags = WANDB_TAGS?.split(',').flatMap((tag) => tag.trim() || []);
  return { displayName: name, groupName: WANDB_RUN_GROUP || group, jobType, notes, tags };
}

const siteOf = (server: URL): string =>
  baseOf(server)
    .replace('//api.wandb.', '//wandb.')
    .replace('//api.forge.coreweave.com', '//forge.coreweave.com/wandb')
    .replace('//api.', '//app.');

export async function openWandb(run: TrackedRun, spec: TrackerSpec<'wandb'>, deleted = 0): Promise<Destination> {
  const { server, key } = wandbLogin();
  const call = jsonClient(server, { authorization: basic('api', key) }, 'Check WANDB_API_KEY and the entity');
  const where = {
    entity: spec.entity ?? wandbSetting('entity'),
    project: spec.project ?? wandbSetting('project') ?? 'rlr',
    name: deleted > 0 ? `${run.id}-${deleted}` : run.id,
  };
  const graphql = async <Data>(query: string, more = {}): Promise<Data> =>
    (await call<{ data: Data }>('/graphql', { query, variables: { ...where, ...more } })).data;

  const found = (await graphql<Found>(FIND)).model?.bucket;
  const summary = (jsonIn(found?.summaryMetrics ?? '') ?? {}) as Summary;
  const sent = (summary._rlr ??= {});
  let config = configOf(run, summary);
  let upserted: Upserted;
  try {
    upserted = await graphql<Upserted>(UPSERT, { config, ...(!found && labelsOf(run)) });
  } catch (error) {
    // The id of a deleted run can never be used again.
    const wasDeleted = error instanceof TrackerError && error.message.includes('previously created and deleted');
    if (wasDeleted && deleted < MOST_DELETED) return openWandb(run, spec, deleted + 1);
    throw error;
  }
  const { project } = upserted.upsertBucket.bucket;
  const path = [project.entity.name, project.name].map(encodeURIComponent).join('/');
  const stream = (body: object): Promise<void> => call(`/files/${path}/${where.name}/file_stream`, body);

  return {
    address: `${siteOf(server)}/${path}/runs/${where.name}`,
    missing: (rows) =>
      rows.filter(
        (row) => !sent[row.series]?.some((step) => (isEvaluation(row) ? step === row.step : step >= row.step)),
      ),
    async send(rows) {
      // A run that sends nothing for some minutes is shown as crashed.
      if (rows.length === 0) return stream({});
      for (const some of chunks(rows, LINES_AT_ONCE)) {
        // The summary says where to go on. If it lags behind the curves, the same lines go to the same places again.
        const offset = (summary._step ?? -1) + 1;
        const content = some.map((row, at) => {
          const { series, step, time } = row;
          const [values, earlier] = [Object.fromEntries(row.values), sent[series] ?? []];
          const clock = { step, _timestamp: time / 1000, _runtime: (time - run.began) / 1000 };
          if (earlier.every((other) => other < step)) Object.assign(summary, values, !isEvaluation(row) && clock);
          sent[series] = isEvaluation(row) ? [...earlier, step] : [step];
          return JSON.stringify({ ...values, ...clock, _step: (summary._step = offset + at) });
        });
        const withNewNames = configOf(run, summary);
        if (withNewNames !== config) await graphql(UPSERT, { config: (config = withNewNames) });
        const files = {
          'wandb-history.jsonl': { offset, content },
          'wandb-summary.json': { offset: 0, content: [JSON.stringify(summary)] },
        };
        await stream({ files });
      }
    },
    end: (status) => stream({ complete: true, exitcode: EXIT_CODES[status] }),
  };
}
