import type { Command } from 'commander';
import type { EvaluateOptions } from '../eval/request.js';
import { UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { readingFiles } from './dialect.js';
import {
  commaSeparated,
  engineCommand,
  finiteNumber,
  MODEL_NAMES,
  nonNegativeNumber,
  stopFlag,
  wholeNumber,
} from './flags.js';
import type { CommonFlags } from './flags.js';
import { print, storeFlag } from './output.js';
import { onAllRanks } from './ranks.js';
import { describeEvaluation } from './views/evaluation.js';

interface Flags extends CommonFlags, EvaluateOptions {
  scorer?: string;
  bestOf?: number;
  threshold?: number;
}

async function isScorerRun(name: string | undefined, flags: Flags): Promise<boolean> {
  if (name === undefined || flags.server) return false;
  const [{ findRun }, { withStore }, { trainsScorer }] = await Promise.all([
    import('../store/runs.js'),
    import('../store/store.js'),
    import('../recipe/schema.js'),
  ]);
  const run = await withStore(flags, 'read', (store) => findRun(store, name));
  return run !== undefined && trainsScorer(run.recipe);
}

/** Returns whether the flags were about a scorer. */
async function evaluateScorer(subject: string | undefined, flags: Flags & Supervision): Promise<boolean> {
  const { bestOf, server, samples, temperature, maxTokens, stop } = flags;
  const scorer = flags.scorer ?? ((await isScorerRun(subject, flags)) ? subject : undefined);
  if (flags.threshold !== undefined && (bestOf !== undefined || scorer === undefined))
    throw new UserError('--threshold is for testing a scorer on labelled steps, with --scorer and --bench.');
  if (bestOf === undefined && scorer === undefined) return false;
  const { describeBestOf, describeScorer } = await import('./views/scorers.js');
  if (bestOf !== undefined) {
    const { evaluateBestOf } = await import('../score/assess/best-of.js');
    print(flags, await evaluateBestOf({ ...flags, subject, bestOf }), describeBestOf);
    return true;
  }
  const sampling = Object.entries({ server, samples, temperature, 'max-tokens': maxTokens, stop });
  const [unused] = sampling.find(([, value]) => value !== undefined) ?? [];
  if (unused) throw new UserError(`--${unused} is for sampling completions. To rerank those, add --best-of <n>.`);
  const { assessScorer } = await import('../score/assess/assess.js');
  const run = subject === scorer ? undefined : subject;
  print(flags, await assessScorer({ ...flags, scorer: scorer!, run }), describeScorer);
  return true;
}

async function evaluateSubject(subject: string | undefined, flags: Flags & Supervision): Promise<void> {
  if (await evaluateScorer(subject, flags)) return;
  const { evaluate } = await import('../eval/evaluate.js');
  const result = await evaluate({ ...flags, subject });
  print(flags, result, describeEvaluation);
  const trials = result.results.flatMap(({ id, trial }) => (trial ? id : []));
  if (trials.length > 0)
    flags.reporter.info(
      `\nThis is kept as a trial, apart from the run's own results. To remove it: rlr rm --eval ${trials.join()}${storeFlag(flags)}`,
    );
  const foreign = result.results.find(({ bench }) => !/^lab\b|\//.test(bench));
  if (!result.from_scratch || !foreign) return;
  flags.reporter.info(
    `\nThis tiny model was trained from nothing, and knows only its own task, so expect about 0 on ${foreign.bench}.\n` +
      `To evaluate a real model: rlr eval HuggingFaceTB/SmolLM2-135M-Instruct --bench ${foreign.bench}`,
  );
}

export function evalCommand(): Command {
  return readingFiles(engineCommand('eval', 'evaluate a run, a model or a scorer on benchmarks'))
    .argument('[subject]', `${MODEL_NAMES} (default: the latest run)`)
    .option(
      '--bench <names>',
      "built-in benches or files, separated by commas (default: the run's own)",
      commaSeparated,
    )
    .option('--samples <n>', 'completions to each problem', wholeNumber)
    .option('--limit <n>', 'use only a fixed sample of n problems', wholeNumber)
    .option('--max-tokens <n>', 'the longest completion', wholeNumber)
    .option(
      '--temperature <t>',
      "0 is greedy (default: the bench's; 0.7 for several samples of a greedy bench)",
      nonNegativeNumber,
    )
    .addOption(stopFlag())
    .option(
      '--recipe <recipe>',
      "evaluate a model, by default this recipe's own, with its data, benches, tools and rewards",
    )
    .option('--scorer <scorer>', 'test a run, model or reward on the files of --bench, or rerank with it')
    .option('--best-of <n>', "pick the best of n completions by --scorer (default: by the run's rewards)", wholeNumber)
    .option('--threshold <score>', 'a step that scores less is called wrong (default: 0.5)', finiteNumber)
    .option('--server <url>', 'evaluate the model behind an OpenAI-compatible API, which the subject then names')
    .option('--key-env <variable>', "the environment variable that holds the server's key")
    .option('--revision <label>', "names the server's weights, so that stored completions under this label are reused")
    .option('--workers <n>', 'the most requests to the server at once (default: 8)', wholeNumber)
    .option('--body <json>', 'more fields for each request to the server')
    .action((subject: string | undefined, flags: Flags, command: Command) =>
      onAllRanks(command, (engine) => evaluateSubject(subject, { ...flags, ...engine })),
    );
}
