// The league's part of docs/results.md, from the figures in results.json and the notes in families.yaml.
import { describeBuiltIns } from '../../dist/recipe/library.js';
import { code, prose, table } from '../../scripts/markdown.js';
import { methodsByFamily } from './families.js';
import { TERMS } from './terms.js';
import { verdictsOf } from './verdicts.js';

const signed = (value) => `${value < 0 ? '−' : '+'}${Math.abs(value).toFixed(3)}`;
const withInterval = ({ difference, interval }) => `${signed(difference)} [${interval.map(signed).join(', ')}]`;
const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 1 : 0)}×`;
const thousands = (value) => `${Math.round(value / 1000)}k`;
const linked = (name) => `[${name}](methods.md#${name})`;
const spread = ({ accuracy, range }) => `${accuracy.toFixed(3)} (${range.map((end) => end.toFixed(3)).join(' to ')})`;

function methodRow(name, result, verdict) {
  if (!result) return [linked(name), '', '', '', '', '', '', '**not measured**'];
  const { test, validation, own, earlier, baseline } = result;
  return [
    linked(name),
    code(baseline.recipe),
    withInterval(test),
    signed(validation.difference),
    String(own.steps),
    `${(own.length / baseline.length).toFixed(2)}×`,
    times(own.seconds / baseline.seconds) + (earlier ? ` + ${Math.ceil(earlier.seconds)} s` : ''),
    verdict === 'inconclusive' ? verdict : `**${verdict}**`,
  ];
}

function familySection({ title, note, members, methods: notes }, results, verdicts) {
  const gain = (name) => results[name]?.test.difference ?? -2;
  const names = members.map(({ name }) => name).toSorted((a, b) => gain(b) - gain(a));
  return [
    `### ${title}`,
    note,
    table(
      ['Method', 'Against', 'Gained on test', 'On validation', 'Steps', 'Length', 'Cost', 'Verdict'],
      names.map((name) => methodRow(name, results[name], verdicts[name])),
    ),
    names.flatMap((name) => (notes[name] ? `- ${code(name)}: ${notes[name]}` : [])).join('\n'),
  ];
}

function tally(methods, verdicts) {
  const count = (verdict) => methods.filter(({ name }) => verdicts[name] === verdict).length;
  const missing = count(undefined) > 0 ? ` Not measured: ${count(undefined)}.` : '';
  return (
    `Of ${methods.length} methods, ${count('better')} do better than their baseline, ${count('worse')} do worse, and ` +
    `${count('inconclusive')} are inconclusive.${missing}`
  );
}

function baselinesTable(results, recipes) {
  const budgeted = Object.values(results).filter(({ earlier }) => !earlier?.tokens);
  const byRecipe = new Map(budgeted.map(({ baseline }) => [baseline.recipe, baseline]));
  return table(
    ['Baseline', 'What it is', 'Seeds', 'Start', 'End (range over seeds)', 'Length', 'Steps', 'Seconds'],
    recipes
      .filter(({ name }) => byRecipe.has(name))
      .map(({ name, title }) => {
        const side = byRecipe.get(name);
        const figures = [side.seeds, side.start.toFixed(3), spread(side), side.length, side.steps];
        return [code(name), prose(title.replace(/ Offline\b.*/, '')), ...figures.map(String), side.seconds.toFixed(1)];
      }),
  );
}

const variantsTable = (variants) =>
  table(
    ['`rlr train lab …`', 'Gained on validation', 'Gained on test', 'Cost'],
    Object.values(variants)
      .toSorted((a, b) => b.validation.difference - a.validation.difference)
      .map(({ validation, test, own, baseline }) => [
        code(own.flags),
        withInterval(validation),
        withInterval(test),
        times(own.seconds / baseline.seconds),
      ]),
  );

const finalsTable = (finals) =>
  table(
    ['Recipe', 'Tokens', 'Seeds', 'Start', 'GRPO (range)', 'Recommended (range)', 'Gained', 'Length', 'Cost'],
    Object.values(finals).map(({ test, own, baseline }) => [
      code(baseline.recipe) + (own.flags.includes(baseline.flags) ? '' : `, and for GRPO ${code(baseline.flags)}`),
      thousands(baseline.tokens),
      String(own.seeds),
      own.start.toFixed(3),
      spread(baseline),
      spread(own),
      withInterval(test),
      `${(own.length / baseline.length).toFixed(2)}×`,
      times(own.seconds / baseline.seconds),
    ]),
  );

/** By the names that bench/results/template.md gives them. */
export function leagueFillings({ methods: results = {}, variants = {}, finals = {} }) {
  const families = methodsByFamily();
  const methods = families.flatMap(({ members }) => members);
  // A result may outlive its overlay, and must not then count among the comparisons.
  const current = Object.fromEntries(methods.flatMap(({ name }) => (results[name] ? [[name, results[name]]] : [])));
  const verdicts = verdictsOf(current, 'test');
  return {
    seeds: String(TERMS.seeds),
    tokens: TERMS.token_budget.toLocaleString('en-US'),
    steps: String(TERMS.most_steps),
    tally: tally(methods, verdicts),
    families: families.map((family) => familySection(family, current, verdicts)),
    baselines: baselinesTable(current, describeBuiltIns('recipe')),
    variants: variantsTable(variants),
    finals: finalsTable(finals),
  };
}
