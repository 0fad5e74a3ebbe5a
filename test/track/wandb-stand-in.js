// As much of a W&B server as logging needs. The real client logs to it too: see real-tools.long.test.js.
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

export const WANDB_KEY = '0123456789abcdef'.repeat(3).slice(0, 40);

/** `runs` is by `entity/project/id`. An id in `deleted` is refused, as the real service refuses it. */
export function wandbStandIn() {
  const [runs, requests, deleted] = [new Map(), [], new Set()];
  const pathOf = ({ entity, project, name }) => `${entity || 'me'}/${project}/${name}`;

  function graphql({ query, variables }) {
    if (query.includes('upsertBucket')) {
      const path = variables.id ?? pathOf(variables);
      const [entity, project, name] = path.split('/');
      if (deleted.has(name))
        return [409, { errors: [{ message: `run ${name} was previously created and deleted; try a new run id` }] }];
      const given = Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== null));
      runs.set(path, Object.assign(runs.get(path) ?? { history: [], summary: {} }, given));
      const owner = { id: 'p', name: project, entity: { id: 'e', name: entity } };
      return [200, { data: { upsertBucket: { bucket: { id: path, name, project: owner } } } }];
    }
    if (query.includes('createRunFiles')) return [200, { data: { createRunFiles: { uploadHeaders: [], files: [] } } }];
    if (!query.includes('bucket(')) return [200, { data: { viewer: { id: 'u', entity: 'me' } } }];
    const run = runs.get(pathOf(variables));
    const bucket = run && {
      id: pathOf(variables),
      name: run.name,
      config: run.config,
      summaryMetrics: JSON.stringify(run.summary),
      historyLineCount: run.history.length,
      historyTail: JSON.stringify(run.history.slice(-1).map((row) => JSON.stringify(row))),
      eventsLineCount: 0,
      logLineCount: 0,
      eventsTail: '[]',
      wandbConfig: '{"t": {}}',
    };
    return [200, { data: { model: { bucket: bucket ?? null } } }];
  }

  function stream(run, { files = {}, complete, exitcode }) {
    const [history, summary] = [files['wandb-history.jsonl'], files['wandb-summary.json']];
    history?.content.forEach((line, at) => (run.history[history.offset + at] = JSON.parse(line)));
    if (summary) run.summary = JSON.parse(summary.content.at(-1));
    if (complete) run.exitcode = exitcode;
    return [200, { exitcode: null, limits: {} }];
  }

  function answer({ url, headers }, bytes) {
    if (headers.authorization !== `Basic ${btoa(`api:${WANDB_KEY}`)}`)
      return [401, { errors: [{ message: 'user is not logged in' }] }];
    const run = runs.get(decodeURIComponent(/^\/files\/(.+)\/file_stream$/.exec(url)?.[1]));
    if (!run && url !== '/graphql') return [404, {}];
    const body = JSON.parse(headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes);
    requests.push({ url, headers, body });
    return run ? stream(run, body) : graphql(body);
  }

  async function handler(request, response) {
    const [status, body] = answer(request, await buffer(request));
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }
  return { handler, runs, requests, deleted };
}
