// Every side's evaluations on one bench: those of the runs, and of the models that are no step of a run.
import type { Bench } from '../../data/types.js';
import { loadRecipe } from '../../recipe/load.js';
import type { Evaluation } from '../../store/evaluations.js';
import { findModelEvaluations } from '../../store/model-evaluations.js';
import { labelOf } from '../../store/model-names.js';
import type { Store } from '../../store/store.js';
import { UserError } from '../../util/errors.js';
import { withOverrides } from '../benches.js';
import { evaluateModel } from '../evaluate-model.js';
import { openBenches } from '../evaluate.js';
import { benchAsItWas, limitOf } from '../outdated.js';
import type { RecipeOrigin } from '../recipe-rewards.js';
import type { EvaluateOptions } from '../request.js';
import { chooseBenches, planEvaluations } from './alike.js';
import type { Side, Warn } from './sides.js';

export interface Evaluated {
  /** By side, and then by member. */
  evaluations: Evaluation[][];
  /** Undefined if its problems are no longer those that were asked. */
  open: () => Promise<Bench | undefined>;
}

/** The first run lends the models its data and its tools, and all sides its rewards. */
export async function originOf(sides: readonly Side[], { recipe }: EvaluateOptions): Promise<RecipeOrigin> {
  const run = sides.flatMap(({ members }) => members)[0]?.run ?? sides.find(({ model }) => model?.run)?.model!.run;
  if (run && recipe !== undefined)
    throw new UserError(`--recipe is for models alone. Here they get the data and the rewards of "${run.name}".`);
  return { run, recipe: recipe === undefined ? run?.recipe : (await loadRecipe({ recipe })).recipe };
}

/** With no bench and no recipe, as the first model that has a result was last asked. */
function openForModels(store: Store, sides: readonly Side[], { recipe }: RecipeOrigin, options: EvaluateOptions) {
  const stored = sides.flatMap(({ model }) => findModelEvaluations(store, labelOf(model!)).slice(-1))[0];
  if (options.bench?.length || recipe || !stored) return openBenches(options, recipe);
  const { samples, max_tokens: maxTokens, temperature, stop } = stored.settings;
  const before = { samples, maxTokens, temperature, stop, limit: limitOf(undefined, stored) };
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return openBenches({ ...before, ...Object.fromEntries(given), bench: [stored.summary.bench] }, recipe);
}

/** Refuses what cannot be compared before any model runs. Each function evaluates what is lacking on one bench. */
export async function planBenches(
  store: Store,
  sides: readonly Side[],
  origin: RecipeOrigin,
  options: EvaluateOptions,
  warn: Warn,
): Promise<(() => Promise<Evaluated>)[]> {
  const members = sides.flatMap((side) => side.members);
  async function ofModel({ name, model }: Side, bench: Bench | undefined): Promise<Evaluation[]> {
    if (!bench)
      throw new UserError(`${name} cannot be evaluated as the runs were: their bench is gone or has changed.`);
    const chat = model!.run ? undefined : origin.recipe?.model.chat;
    return (await evaluateModel(store, model!, [bench], options, { ...origin, chat })).evaluations;
  }
  async function ofSides(open: Evaluated['open'], ofRuns: (side: Side) => Evaluation[]): Promise<Evaluated> {
    const evaluations: Evaluation[][] = [];
    for (const side of sides) evaluations.push(side.model ? await ofModel(side, await open()) : ofRuns(side));
    return { evaluations, open };
  }

  if (members.length === 0) {
    const benches = await openForModels(store, sides, origin, options);
    return benches.map(
      (bench) => () =>
        ofSides(
          () => Promise.resolve(bench),
          () => [],
        ),
    );
  }
  const plans = [];
  for (const name of await chooseBenches(members, options, warn)) {
    const evaluate = await planEvaluations(store, name, members, options, warn);
    plans.push(async () => {
      const made = await evaluate();
      const first = made.get(members[0]!)!;
      const { samples, max_tokens: maxTokens, temperature, stop } = first.settings;
      let opened: Promise<Bench | undefined> | undefined;
      const asAsked = (bench?: Bench): Bench | undefined =>
        bench && { ...withOverrides(bench, { samples, maxTokens, temperature, stop }), whole: bench.whole };
      return ofSides(
        () => (opened ??= benchAsItWas(members[0]!.run, first).then(asAsked)),
        (side) => side.members.map((member) => made.get(member)!),
      );
    });
  }
  return plans;
}
