// What a live page asks for. The store is open only while an answer is made, and is never written.
import { randomUUID } from 'node:crypto';
import type { Problem } from '../../data/types.js';
import { benchAsItWas } from '../../eval/outdated.js';
import { readEvaluations } from '../../store/evaluations.js';
import { findSubject } from '../../store/groups.js';
import { headlineOf } from '../../store/headline.js';
import { requireRun } from '../../store/runs.js';
import type { Run } from '../../store/runs.js';
import { withStore } from '../../store/store.js';
import type { Store, StoreOptions } from '../../store/store.js';
import { UserError } from '../../util/errors.js';
import { cardsOf } from '../cards.js';
import type { Cards } from '../cards.js';
import type { Plot } from '../figures.js';
import { chooseSubjects, gather } from '../gather.js';
import { Histories } from '../history.js';
import type { History } from '../history.js';
import { restAfter } from '../pace.js';
import { renderPage } from '../page/page.js';
import { seriesOf } from '../scores.js';
import { searchEvaluation } from '../search-evaluation.js';
import { pageOfRollouts } from '../search-rollouts.js';
import type { Cursor, Found, Query } from '../search.js';

export interface Snapshot {
  version: string;
  page: string;
  plots: Plot[];
  runs: History[];
}

export interface SearchRequest extends Query {
  kind: 'rollouts' | 'failures';
  run: string;
  /** The name of a `Source`. */
  source: string;
  step?: number;
  cursor?: Cursor;
  limit: number;
}

export class LiveReport {
  private readonly histories = new Histories();
  /** By their hash, since a bench may take seconds to read. */
  private readonly problems = new Map<string, readonly Problem[] | undefined>();
  private latest?: Snapshot;
  private answer!: Promise<Snapshot>;
  private restUntil = 0;

  constructor(private readonly options: StoreOptions & { subjects?: readonly string[] }) {}

  private read<T>(use: (store: Store) => Promise<T>): Promise<T> {
    return withStore(this.options, 'read', (store) => {
      store.sql('PRAGMA query_only = ON').run();
      return use(store);
    });
  }

  private async refresh(store: Store): Promise<Snapshot> {
    const { latest } = this;
    // A name must mean something at the start, but its runs may be removed later.
    const names = this.options.subjects ?? [];
    const known = latest ? names.filter((name) => findSubject(store, name)) : names;
    const chosen = known.length === 0 && names.length > 0 ? [] : chooseSubjects(store, known);
    const subjects = await gather(store, chosen, this.histories);
    const runs = subjects.flatMap((subject) => subject.runs);
    if (latest?.runs.length === runs.length && runs.every((run, at) => run === latest.runs[at])) return latest;
    return (this.latest = { version: randomUUID(), runs, ...renderPage(subjects) });
  }

  /** However many pages ask, the store is read once in a while. */
  snapshot(): Promise<Snapshot> {
    if (performance.now() < this.restUntil) return this.answer;
    this.restUntil = Infinity;
    const began = process.cpuUsage();
    return (this.answer = this.read((store) => this.refresh(store)).finally(() => {
      this.restUntil = performance.now() + restAfter(began);
    }));
  }

  private async failures(store: Store, run: Run, request: SearchRequest): Promise<Found & { matched: number }> {
    const { step = request.step, skip = 0 } = request.cursor ?? {};
    const evaluation = readEvaluations(store, run).findLast(
      (one) => (step ?? one.step) === one.step && seriesOf({ ...one.summary, ...one }) === request.source,
    );
    if (!evaluation) throw new UserError(`the run "${run.name}" has no such evaluation.`);
    const key = evaluation.settings.problems_sha256;
    if (!this.problems.has(key)) this.problems.set(key, (await benchAsItWas(run, evaluation))?.problems);
    const { found, toSample } = searchEvaluation(store, { ...evaluation, problems: this.problems.get(key) }, request);
    if (headlineOf(evaluation.summary).metric === 'reward')
      found.sort((a, b) => (a.reward ?? -Number.MAX_VALUE) - (b.reward ?? -Number.MAX_VALUE));
    const end = skip + request.limit;
    const next = end < found.length ? { step: evaluation.step, skip: end } : undefined;
    return { samples: found.slice(skip, end).map(toSample), matched: found.length, next };
  }

  /** Only among the runs that the page shows. */
  search(request: SearchRequest): Promise<Cards & { next?: Cursor; matched?: number }> {
    return this.read(async (store) => {
      if (!this.latest?.runs.some(({ run }) => run === request.run))
        throw new UserError(`this report has no run named "${request.run}".`);
      const run = requireRun(store, request.run);
      const { samples, ...rest } = await (request.kind === 'failures'
        ? this.failures(store, run, request)
        : pageOfRollouts(store, run, { ...request, stage: request.source }));
      return { ...cardsOf(samples), ...rest };
    });
  }
}
