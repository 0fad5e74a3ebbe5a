// Prompts as a run's model was asked them: with its system message and, for rows, its template and fields.
import { withCallsAsText, withTools } from '../data/calls.js';
import { benchBehind } from '../data/catalog.js';
import { systemOf, withSystem } from '../data/chat.js';
import { detectLayout } from '../data/layout.js';
import type { Layout } from '../data/layout.js';
import { applyMap } from '../data/map.js';
import { describeLack, readingThatFits } from '../data/own-data.js';
import { toProblemSet } from '../data/problem-set.js';
import { dialectOf } from '../data/read/dialect.js';
import type { Dialect } from '../data/read/dialect.js';
import { describeRejection } from '../data/rejection.js';
import { openRows } from '../data/rows.js';
import { soleSource, sourcesOf, templatesOf } from '../data/spec.js';
import type { Reading } from '../data/spec.js';
import { fillTemplate, placeholdersOf } from '../data/template.js';
import type { Problem, ProblemList } from '../data/types.js';
import { asMessages, variablesOf } from '../model/as-content.js';
import { withSecrets } from '../recipe/secrets.js';
import type { Framing } from '../store/inputs.js';
import type { NamedModel } from '../store/model-names.js';
import { UserError } from '../util/errors.js';
import { mapped } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';

export interface Wording extends Framing {
  /** The recipe's way of reading rows. Its `system` replaces a row's own. */
  reading: Reading;
}

/** `system` replaces the run's, and an empty one leaves it out. */
export function wordingOf(named: NamedModel, system?: string): Wording {
  const asked = system === undefined ? {} : { system: system || undefined };
  if (!named.run) return { ...asked, reading: asked };
  const dataset = withSecrets(named.stage.dataset);
  const sole = soleSource(dataset);
  const systems = new Set(sourcesOf(dataset).map((source) => source.system));
  const own = { system: systems.size === 1 ? [...systems][0] : undefined };
  const reading = sole && { ...sole, usualTemplate: benchBehind(sole.source)?.template };
  const { framing } = named.run.inputs[named.stage.name]!;
  return { ...own, ...framing, ...asked, reading: { ...reading, ...own, ...asked } };
}

/** With the run's system message and template variables, unless it has its own. */
export function framed(prompt: Problem['prompt'], { system, variables }: Framing): Problem['prompt'] {
  const told = system === undefined || systemOf(prompt).length > 0 ? prompt : withSystem(prompt, system);
  if (!variables || variablesOf(asMessages(told))) return told;
  const first = asMessages(told).findIndex(({ role }) => role !== 'system');
  return asMessages(told).map((message, at) => (at === first ? { ...message, variables } : message));
}

/** Typed text in the run's template, which must have one place for it. */
export function templated(text: string, { reading }: Wording): string {
  if (reading.map !== undefined && templatesOf({ template: reading.template }).prompt === undefined)
    throw new UserError("the run's prompts come from dataset.map, which takes rows. Give them with --file.");
  const { prompt: template = '{prompt}' } = templatesOf(reading);
  const mentioned = [...new Set(placeholdersOf(template))];
  // Beside a column, a single letter is mathematics.
  const names = mentioned.length > 1 ? mentioned.filter((name) => name.length > 1) : mentioned;
  if (names.length !== 1)
    throw new UserError(`the run's template has the columns ${mentioned.join(', ')}. Give them with --file.`);
  return fillTemplate(template, (name) => (name === names[0] ? text : undefined));
}

export interface Prompts {
  problems: ProblemList;
  /** Of a file. */
  layout?: Layout;
}

export async function readPrompts(
  file: string,
  wording: Wording,
  options: Dialect & { template?: boolean },
  supervision: Supervision,
): Promise<Prompts> {
  const like = { ...wording.reading };
  if (options.template === false) like.template = like.usualTemplate = like.map = undefined;
  const given = await openRows(file, supervision, { ...like, ...dialectOf(options) });
  const { rows, reading: wanted } = await applyMap({ rows: given, reading: like }, file, supervision, true);
  const fitting = readingThatFits(rows, wanted);
  if (templatesOf(fitting).prompt !== templatesOf(wanted).prompt)
    supervision.reporter.warn(
      `${describeLack(file, rows, templatesOf(wanted).prompt)}, so its prompts are used as they are.`,
    );
  const fields = wording.writesCalls ? { ...fitting.fields, tools: false as const } : fitting.fields;
  const reading = { ...fitting, fields, checker: 'none' as const };
  const { entries, rejected } = await toProblemSet({ rows, reading }, file, supervision);
  if (rejected.length > 0) {
    supervision.reporter.warn(
      `${rejected.length} of the ${rows.length} rows of ${file} cannot be used, and are left out (${describeRejection(rejected[0]!)}).`,
    );
  }
  const problems = mapped(entries, ({ problem }) => {
    const { prompt, columns } = problem;
    const own = wording.writesCalls ? withTools(withCallsAsText(asMessages(prompt)), columns, fitting) : prompt;
    return { ...problem, prompt: framed(own, wording) };
  });
  return { problems, layout: detectLayout(rows, file, reading) };
}
