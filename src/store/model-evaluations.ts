// The evaluations of models that are no step of a run, by the names that they were asked for under.
import type { DatasetSpec } from '../data/spec.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { parseEvaluation } from './evaluations.js';
import type { Evaluation, EvaluationRow } from './evaluations.js';
import type { Store } from './store.js';

export interface ModelEvaluation extends Evaluation {
  /** Of the recipe that it was evaluated with, which decides how its bench is read. */
  dataset?: DatasetSpec;
}

export function nameEvaluation(store: Store, name: string, evaluation: number, dataset?: DatasetSpec): void {
  store
    .sql('INSERT OR REPLACE INTO model_evaluations VALUES (?, ?, ?)')
    .run(name, evaluation, dataset ? JSON.stringify(withoutSecrets(dataset)) : null);
}

/** `name` is as `labelOf` gives it. Oldest first, and only those of the weights that the name last stood for. */
export function findModelEvaluations(store: Store, name: string): ModelEvaluation[] {
  const rows = store
    .sql<EvaluationRow & { dataset: string | null }>(
      `SELECT id, weights_sha256 AS weightsSha256, settings, summary, dataset FROM model_evaluations
       JOIN evaluations ON id = evaluation_id WHERE name = ? ORDER BY model_evaluations.rowid`,
    )
    .all(name);
  return rows
    .filter(({ weightsSha256 }) => weightsSha256 === rows.at(-1)!.weightsSha256)
    .map(({ dataset, ...row }) => ({
      ...parseEvaluation(row),
      ...(dataset && { dataset: JSON.parse(dataset) as DatasetSpec }),
    }));
}
