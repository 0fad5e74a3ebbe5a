// rlr as a library: the operations of the command line, and what a part of your own needs.
export { doctor } from './device/doctor.js';
export type { Diagnosis } from './device/doctor.js';
export { linkTensorflow } from './device/tfjs/link.js';
export type { LinkOptions, LinkResult } from './device/tfjs/link.js';
export { compare, recipeDifferences } from './eval/compare.js';
export type {
  BenchResult,
  ComparedSubject,
  CompareOptions,
  CompareResult,
  Comparison,
  ControlResult,
  Cost,
  Coverage,
  Efficiency,
  RecipeDifference,
} from './eval/compare.js';
export { pairedDifference } from './eval/statistics.js';
export type { DifferenceOptions, PairedDifference, Scores, Verdict } from './eval/statistics.js';
export { evaluate } from './eval/evaluate.js';
export type { EngineOptions } from './eval/engine.js';
export type { EvaluateOptions, EvaluateResult } from './eval/request.js';
export { exportModel } from './export/export.js';
export type { ExportOptions, ExportResult } from './export/export.js';
export { generate } from './generate/generate.js';
export type { GenerateRequest, GenerateResult } from './generate/generate.js';
export type { Completion as GeneratedCompletion } from './generate/speaker.js';
export { gradeConstraints } from './grade/constraints.js';
export { init } from './recipe/init.js';
export type { InitResult } from './recipe/init.js';
export { list } from './recipe/list.js';
export type { Listings, ListKind } from './recipe/list.js';
export { loadRecipe } from './recipe/load.js';
export type { Change } from './recipe/change-keys.js';
export type { RecipeInput, RecipeRequest } from './recipe/load.js';
export type { DpoStage, PrmStage, Recipe, RewardModelStage, RlStage, SftStage, Stage } from './recipe/schema.js';
export { assessScorer } from './score/assess/assess.js';
export type { Assessment, AssessOptions, AssessResult } from './score/assess/assess.js';
export { evaluateBestOf } from './score/assess/best-of.js';
export type { BestOfOptions, BestOfResult } from './score/assess/best-of.js';
export type { Reranking } from './score/assess/reranking.js';
export type { RunScores } from './score/rescore.js';
export { score } from './score/score.js';
export type { FileScores, ScoreOptions, ScoreResult } from './score/score.js';
export { report } from './report/report.js';
export type { ReportOptions, ReportResult } from './report/report.js';
export { samples } from './report/samples.js';
export type { Sample, SamplesOptions, SamplesResult } from './report/sample.js';
export { serveReport } from './report/serve/server.js';
export type { ServedReport, ServeOptions } from './report/serve/server.js';
export { show } from './report/show.js';
export type { ShowOptions, ShowResult } from './report/show.js';
export type { RunWarning } from './report/warnings.js';
export type { EvalSettings, EvalSummary } from './store/evaluations.js';
export { importStores } from './store/import/import.js';
export type { ImportedRun, ImportOptions, ImportResult } from './store/import/import.js';
export type { EarlyStop } from './store/patience.js';
export { removeRuns } from './store/remove.js';
export type { RemoveOptions, RemoveResult } from './store/remove.js';
export type { StepRecord } from './store/steps.js';
export { runs } from './store/summary.js';
export type { RunListing, RunSummary } from './store/summary.js';
export { sweep } from './sweep/sweep.js';
export type { SweepOptions, SweepResult, SweptRun } from './sweep/sweep.js';
export { track } from './track/track.js';
export type { Delivery, TrackOptions } from './track/track.js';
export { dryRun } from './train/dry-run.js';
export type { DryRun, DryRunOptions } from './train/dry-run.js';
export type { StepEvent } from './train/session.js';
export { resume, train } from './train/train.js';
export type { ResumeOptions, TrainOptions } from './train/train.js';
export { Interrupted, RunError, UserError } from './util/errors.js';
export type { Activity, Reporter } from './util/reporter.js';

export type { Preference, Problem, ProblemList, Task } from './data/types.js';
export type * from './model/types.js';
export { definePart } from './parts/define.js';
export type { PartContext, PartDefinition } from './parts/define.js';
export type { Reset } from './parts/environment/module.js';
export type * from './parts/shared/episode/types.js';
export type { Learner, Part, Setting, Signal, Trait } from './parts/part.js';
export type * from './parts/scores.js';
export type * from './parts/seams.js';
export { generate as generateRollouts, givenPrefix } from './parts/shared/generation/sample.js';
export { restoreRollout, saveRollout } from './parts/shared/batch/replay.js';
export type { OwnFunction } from './parts/tool/functions.js';
export { Choice, Options, Path, Type } from './util/schema.js';
