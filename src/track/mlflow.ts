// MLflow's REST API.
import { unescape } from 'node:querystring';
import type { TrackerSpec } from '../recipe/track-keys.js';
import { groupBy, isRecord } from '../util/collections.js';
import { baseOf, basic, jsonClient, serverAt } from './http.js';
import { chunks, isEvaluation, TrackerError } from './tracker.js';
import type { Destination, Row, TrackedRun } from './tracker.js';

// The server's limits.
const MOST_METRICS = 1000;
const MOST_PARAMS = 100;
const LONGEST_KEY = 240;
const LONGEST_VALUE = 6000;
const STATUS = { finished: 'FINISHED', interrupted: 'KILLED', failed: 'FAILED' };

interface Pair {
  key: string;
  value: string;
}
interface Point {
  key: string;
  step?: number | string;
}
interface RemoteRun {
  info: { run_id: string };
  /** Of each metric, the point with the highest step. */
  data?: { params?: Pair[]; metrics?: Point[] };
}
type Call = <Answer>(path: string, body?: object) => Promise<Answer>;

/** MLflow allows few signs in a name, and wants it to be a plain relative path. */
const keyOf = (name: string): string =>
  name
    .slice(0, LONGEST_KEY)
    .split('/')
    .map((part) => part.replace(/[^\p{L}\p{N}_. -]|^\.{0,2}$/gu, '_'))
    .join('/');

/** A server without a database keeps each metric as a file, so `reward` and `reward/math` cannot both be. */
const metricKey = (series: string, name: string): string =>
  keyOf(`${series}/${name.slice(series.length + 1).replaceAll('/', '.')}`);

function paramsOf(value: unknown, path: string[] = []): Pair[] {
  if (isRecord(value)) return Object.entries(value).flatMap(([key, item]) => paramsOf(item, [...path, key]));
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return [{ key: keyOf(path.join('.')), value: [...text].slice(0, LONGEST_VALUE).join('') }];
}

/** A recipe may come from anyone, so credentials go only to the server that the environment names. */
function connect(uri: string | undefined): { base: string; call: Call } {
  const { env } = process;
  const address = env.MLFLOW_TRACKING_URI ?? '';
  const server = serverAt(uri ?? address, 'MLFLOW_TRACKING_URI', 'http://127.0.0.1:5000 after `mlflow server`');
  const trusted = URL.canParse(address) && new URL(address).origin === server.origin ? new URL(address) : undefined;
  const headers: Record<string, string> = env.MLFLOW_WORKSPACE ? { 'x-mlflow-workspace': env.MLFLOW_WORKSPACE } : {};
  if (trusted) {
    const user = env.MLFLOW_TRACKING_USERNAME || unescape(trusted.username);
    const password = env.MLFLOW_TRACKING_PASSWORD || unescape(trusted.password);
    if (user && password) headers.authorization = basic(user, password);
    else if (env.MLFLOW_TRACKING_TOKEN) headers.authorization = `Bearer ${env.MLFLOW_TRACKING_TOKEN.trim()}`;
  }
  const advice = trusted
    ? 'Check MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD'
    : 'Credentials go only to the server in MLFLOW_TRACKING_URI, so set that too';
  const client = jsonClient(server, headers, advice);
  return { base: baseOf(server), call: (path, body) => client(`/api/2.0/mlflow/${path}`, body) };
}

const unless =
  (reason: string) =>
  (error: unknown): undefined => {
    if (!(error instanceof TrackerError && error.reason === reason)) throw error;
  };

async function experimentNamed(call: Call, name: string): Promise<string> {
  const path = `experiments/get-by-name?experiment_name=${encodeURIComponent(name)}`;
  const find = async () => (await call<{ experiment: { experiment_id: string } }>(path)).experiment.experiment_id;
  const found = await find().catch(unless('RESOURCE_DOES_NOT_EXIST'));
  // Another run of a sweep may get there first.
  if (found === undefined) await call('experiments/create', { name }).catch(unless('RESOURCE_ALREADY_EXISTS'));
  return found ?? find();
}

async function findOrCreate(call: Call, experiment_id: string, { id, name, group, began }: TrackedRun) {
  const search = { experiment_ids: [experiment_id], filter: `tags.\`rlr.id\` = '${id}'`, max_results: 1 };
  const { runs = [] } = await call<{ runs?: RemoteRun[] }>('runs/search', search);
  const tags = [{ key: 'rlr.id', value: id }, ...(group === null ? [] : [{ key: 'rlr.group', value: group }])];
  const created = { experiment_id, run_name: name, start_time: began, tags };
  return runs[0] ?? (await call<{ run: RemoteRun }>('runs/create', created)).run;
}

export async function openMlflow(run: TrackedRun, spec: TrackerSpec<'mlflow'>): Promise<Destination> {
  const { base, call } = connect(spec.uri);
  const name = spec.experiment ?? process.env.MLFLOW_EXPERIMENT_NAME;
  const experiment = (!name && process.env.MLFLOW_EXPERIMENT_ID) || (await experimentNamed(call, name || 'rlr'));
  const { info, data = {} } = await findOrCreate(call, experiment, run);
  const { run_id } = info;
  await call('runs/update', { run_id, status: 'RUNNING' });

  // A parameter cannot change, so a value that a resume has changed becomes a tag.
  const known = new Map(data.params?.map(({ key, value }) => [key, value]));
  const params = new Map(paramsOf(run.recipe).map((pair) => [pair.key, pair]));
  const news = [...params.values()].filter(({ key, value }) => !known.has(key) || (known.get(key) ?? '') !== value);
  for (const some of chunks(news, MOST_PARAMS)) {
    const tags = some.filter(({ key }) => known.has(key)).map(({ key, value }) => ({ key: `now.${key}`, value }));
    await call('runs/log-batch', { run_id, params: some.filter(({ key }) => !known.has(key)), tags });
  }

  /** Steps arrive in order, but an evaluation may be of any step. */
  async function missingOf(rows: Row[]): Promise<Row[]> {
    const marker = metricKey(rows[0]!.series, rows[0]!.values.at(-1)![0]);
    const latest = data.metrics?.find(({ key }) => key === marker);
    if (!latest) return rows;
    if (!isEvaluation(rows[0]!)) return rows.filter(({ step }) => step > Number(latest.step));
    const query = new URLSearchParams({ run_id, metric_key: marker, max_results: '25000' });
    const { metrics = [] } = await call<{ metrics?: Point[] }>(`metrics/get-history?${query.toString()}`);
    return rows.filter((row) => !metrics.some(({ step = 0 }) => Number(step) === row.step));
  }

  return {
    address: `${base}/#/experiments/${experiment}/runs/${run_id}`,
    async missing(rows) {
      const bySeries = [...groupBy(rows, ({ series }) => series).values()];
      return (await Promise.all(bySeries.map(missingOf))).flat();
    },
    async send(rows) {
      // Whole rows go together, so that a break leaves none in part.
      const widest = rows.reduce((most, { values }) => Math.max(most, values.length), 1);
      for (const some of chunks(rows, Math.max(1, Math.floor(MOST_METRICS / widest)))) {
        const points = some.flatMap(({ series, step, time, values }) =>
          values.map(([name, value]) => ({ key: metricKey(series, name), value, step, timestamp: time })),
        );
        for (const metrics of chunks(points, MOST_METRICS)) await call('runs/log-batch', { run_id, metrics });
      }
    },
    end: (status, time) => call('runs/update', { run_id, status: STATUS[status], end_time: time }),
  };
}
