// Turns a row into a problem.
import { goldFromSolution } from '../grade/math.js';
import type { Message } from '../model/types.js';
import { isRecord } from '../util/collections.js';
import { atPlace } from '../util/errors.js';
import { firstEqual, toArray, visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { deriveSeed } from '../util/random.js';
import { referenceIn, withTools } from './calls.js';
import { finalText, isChat, questionOf, toMessages, withQuestion, withSystem } from './chat.js';
import { bestScored, choicesOf, letterOfLabel, listChoices, parseList } from './choices.js';
import { applyTemplates } from './column-templates.js';
import { readConversation, replyFields, replyIn, withVariables } from './conversation.js';
import type { Conversation } from './conversation.js';
import { fillSlots, SLOT } from './json-template.js';
import { detectLayout, isBareAnswer } from './layout.js';
import type { Layout } from './layout.js';
import { cellAt, parseCell, SCORED_OPTIONS, textOf, valueAt } from './names.js';
import type { Reading } from './spec.js';
import { fillTemplate } from './template.js';
import { holdsTests } from './test-forms.js';
import { toToolCalls } from './tools.js';
import { ORIGIN } from './types.js';
import type { Problem, Row, Values } from './types.js';

function applyTemplate(
  question: string,
  values: Values,
  layout: Layout,
  choices?: string[],
  template = '{prompt}',
): string {
  let listed = false;
  const cells: unknown[] = [];
  const cellFor = (name: string): unknown => {
    if (choices && (name === 'choices' || name === layout.choices?.column)) {
      listed = true;
      return listChoices(choices);
    }
    const isColumn = layout.placeholders.has(name);
    if (name === 'prompt' || (name === 'question' && !isColumn)) return question;
    if (!isColumn) return undefined;
    const value = valueAt(values, name) ?? '';
    return isChat(value) ? questionOf(toMessages(value)) : value;
  };
  const marked = fillTemplate(template, (name) => {
    const cell = cellFor(name);
    return cell === undefined ? undefined : (cells.push(cell), SLOT);
  });
  const filled = fillSlots(marked, cells);
  if (!choices || listed) return filled;
  const shown = choices.every((text) => filled.includes(text)) && /\bA[).:][^]*\bB[).:]/.test(filled);
  return shown ? filled : `${filled}\n${listChoices(choices)}`;
}

/** GSM8K and TRL's datasets give a whole solution where the answer should be. */
const isWorked = (text: string): boolean => /####|\\boxed|\\fbox/.test(text);

/** The gold and then its aliases. */
function readAnswers(values: Values, layout: Layout, completion?: string): string[] {
  if (layout.calls) return [(layout.answer ? referenceIn(values, layout.answer) : completion) ?? []].flat();
  const cell = layout.answer === SCORED_OPTIONS ? bestScored(values) : cellAt(values, layout.answer);
  if (layout.answerMayBeTests && holdsTests(layout.answer ?? '', cell)) return [];
  const parts = [parseCell(cell)].flat();
  const isJson = parts.some(isRecord) || (String(layout.checker) === 'json' && Array.isArray(cell));
  if (isJson && !/answers$/i.test(layout.answer ?? '')) return [textOf(cell)?.trim() ?? JSON.stringify(cell)];
  // Search-R1's files list their aliases in `target`. A text there, such as [1, 2], is one answer.
  const listsAliases =
    /answers(\.text)?$/i.test(layout.answer ?? '') ||
    (Array.isArray(cell) && layout.answer === 'reward_model.ground_truth.target');
  const list = listsAliases ? parseList(cell) : cell;
  const items: unknown[] = Array.isArray(list) ? list : [list];
  const texts = items.map((item) => textOf(item)?.trim() ?? (item ? JSON.stringify(item) : '')).filter(Boolean);
  const golds = texts.flatMap((text) => {
    if (isWorked(text)) return goldFromSolution(text) ?? [];
    return layout.answer === layout.solution && !isBareAnswer(text) ? (goldFromSolution(text) ?? []) : text;
  });
  return listsAliases || golds.length < 2 ? golds : [golds.join(', ')];
}

/** A gold that names no option stays as it is, for the checker to refuse. */
function letterOf(gold: string, choices: string[], values: Values, { choices: given }: Layout): string {
  return letterOfLabel(gold, cellAt(values, given?.column)) ?? given?.readGold(gold, choices) ?? gold;
}

/** The reference completion, from the first place that has one. */
function readReply(values: Values, layout: Layout, { prompt, reply, preference }: Conversation): Message[] | undefined {
  if (reply) return reply;
  if (preference && (layout.completion === layout.pair?.chosen || !layout.completion))
    return preference.messages?.chosen ?? [{ role: 'assistant', content: preference.chosen }];
  const answer = textOf(cellAt(values, layout.answer));
  const own =
    replyIn(cellAt(values, layout.completion), prompt) ??
    replyIn(textOf(cellAt(values, layout.solution)) ?? (answer && isWorked(answer) ? answer : undefined), prompt);
  const reasoning = textOf(cellAt(values, layout.reasoning));
  return own && reasoning ? own.with(0, { reasoning_content: reasoning, ...own[0]! }) : own;
}

/** The finished prompt, with the row's paraphrase where its question stood. */
function readParaphrase(values: Values, layout: Layout, prompt: Problem['prompt'], question: string) {
  const [reworded, asked] = [textOf(cellAt(values, layout.paraphrase))?.trim(), questionOf(prompt)];
  if (!reworded || !question || !asked.includes(question)) return undefined;
  const changed = withQuestion(prompt, asked.split(question).join(reworded));
  return layout.system === undefined ? changed : withSystem(changed, layout.system);
}

/** What the row lacks comes out as an empty prompt or a null answer. A malformed row throws a user error. */
export function toProblem(values: Values, layout: Layout, id: string): Problem {
  const conversation = readConversation(values, layout);
  const { prompt: plain, reply, preference } = conversation;
  const choices = layout.choices && choicesOf(values, layout.choices.column);
  const worded = (template?: string) =>
    withQuestion(plain, applyTemplate(questionOf(plain), values, layout, choices, template));
  const prompt = worded(layout.template);
  const bare = layout.bareTemplate === layout.template ? prompt : worded(layout.bareTemplate);
  const [gold = null, ...aliases] = readAnswers(values, layout, reply && finalText(reply));
  const paraphrase = readParaphrase(values, layout, prompt, questionOf(plain));
  const stemColumn = layout.original ?? (layout.prompt.length > 1 ? layout.question : undefined);
  const stem = stemColumn ? textOf(cellAt(values, stemColumn)) : plain;
  const instructed = layout.system === undefined ? prompt : withSystem(prompt, layout.system);
  return {
    id,
    prompt: withVariables(layout.calls ? withTools(instructed, values, layout) : instructed, values, layout),
    answer: gold !== null && choices ? letterOf(gold, choices, values, layout) : gold,
    ...(aliases.length > 0 && { aliases }),
    ...(choices && { choices }),
    ...replyFields(conversation, readReply(values, layout, conversation), layout),
    ...(preference && { preference }),
    ...(paraphrase && { paraphrase: withVariables(paraphrase, values, layout) }),
    ...(layout.sandbox && { sandbox: layout.sandbox }),
    ...(layout.fields?.tests && { testsColumn: layout.fields.tests }),
    columns: values,
    [ORIGIN]: {
      row: values,
      question: layout.played ? null : bare,
      paraphrase: paraphrase && readParaphrase(values, layout, bare, questionOf(plain)),
      stem: layout.usesQuestion ? stem : undefined,
      traits: layout.traits,
      ...(layout.calls && { demonstration: () => withCallsAsGiven(values, layout, id) }),
      tolerance: layout.tolerance,
    },
  };
}

/** A row of reference calls with nothing written out. Undefined where the file itself has them as text. */
function withCallsAsGiven(values: Values, layout: Layout, id: string): Problem | undefined {
  const cell = cellAt(values, layout.answer) || [];
  if (!Array.isArray(parseCell(cell))) return undefined;
  const completion = layout.completion === layout.answer ? undefined : layout.completion;
  const problem = toProblem(values, { ...layout, calls: false, answer: undefined, completion }, id);
  const calls = toToolCalls(cell);
  if (calls.length === 0) return problem;
  return { ...problem, completion: '', completionMessages: [{ role: 'assistant', content: '', tool_calls: calls }] };
}

/** The row's question before any template, for telling whether it has one and whether two rows ask the same. */
export function bareQuestion(values: Values, layout: Layout): Problem['prompt'] {
  return readConversation(values, layout).prompt;
}

/** The id column where it names every row differently; otherwise row numbers, from 1. */
export async function namerOf(
  rows: List<Row>,
  layout: Layout,
  signal?: AbortSignal,
): Promise<(row: Row, at: number) => string> {
  const byNumber = (_: Row, at: number): string => String(at + 1);
  const byColumn = ({ values }: Row): string => textOf(cellAt(values, layout.id))?.trim() ?? '';
  if (!layout.id) return byNumber;
  const hashes = new Float64Array(rows.length);
  await visit(rows, signal, (row, at) => (hashes[at] = deriveSeed(byColumn(row))));
  const repeats = (first: number, at: number): boolean =>
    first < at && byColumn(rows.at(first)!) === byColumn(rows.at(at)!);
  return hashes.includes(deriveSeed('')) || firstEqual(hashes).some(repeats) ? byNumber : byColumn;
}

/** One problem for every row, none rejected: for files of completions, which need neither prompts nor answers. */
export async function problemsFromRows(given: readonly Row[], file: string, like: Reading = {}): Promise<Problem[]> {
  const { rows, reading } = applyTemplates({ rows: given, reading: like }, file);
  const layout = detectLayout(rows, file, reading);
  const idOf = await namerOf(rows, layout);
  const problems: Problem[] = [];
  for (const [at, row] of toArray(rows).entries()) {
    problems.push(await atPlace({ file, line: row.line }, () => toProblem(row.values, layout, idOf(row, at))));
  }
  return problems;
}
