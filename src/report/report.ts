// `rlr report` and `rlr compare --html`: runs and groups on one page that needs no network.
import type { CompareResult } from '../eval/compare.js';
import { withStore } from '../store/store.js';
import type { StoreOptions } from '../store/store.js';
import { requireRuns } from './choose.js';
import { chooseSubjects, gather, sampleRollouts } from './gather.js';
import { Histories } from './history.js';
import { renderPage } from './page/page.js';
import { writeOutput } from './write.js';

export interface ReportOptions extends StoreOptions {
  /** Runs or groups. By default every group, and every run that is in none. */
  subjects?: readonly string[];
  /** The file to write. */
  html: string;
  /** Its verdicts head the page. */
  comparison?: CompareResult;
}

export interface ReportResult {
  /** The page's absolute path. */
  html: string;
  bytes: number;
  subjects: { name: string; runs: string[] }[];
}

export async function report(options: ReportOptions): Promise<ReportResult> {
  const { subjects, sampled } = await withStore(options, 'read', async (store) => {
    const chosen = chooseSubjects(store, options.subjects);
    if (chosen.length === 0) requireRuns(store);
    const runs = chosen.flatMap((subject) => subject.runs);
    return { subjects: await gather(store, chosen, new Histories()), sampled: await sampleRollouts(store, runs) };
  });
  const { page } = renderPage(subjects, { sampled, comparison: options.comparison });
  return {
    html: writeOutput(options.html, page),
    bytes: Buffer.byteLength(page),
    subjects: subjects.map(({ name, runs }) => ({ name, runs: runs.map(({ run }) => run) })),
  };
}
