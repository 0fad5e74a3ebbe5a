// Decides, once for a whole file, which column plays which part.
import { goldFromSolution } from '../grade/math.js';
import { isRecord, range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { some } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { suggest } from '../util/suggest.js';
import { endsWithCalls, holdsCalls } from './calls.js';
import { chatIn, isChat } from './chat.js';
import { choicesOf, goldReaderFor, isBareLines, NAMED_FIRST_OPTIONS } from './choices.js';
import type { GoldReader } from './choices.js';
import { areLinesOptions, holdsTools, isHistory, isInstruction } from './extra-columns.js';
import { CONVERSATION_NAMES, MEDIA_NAMES, parseCell, SCORED_OPTIONS, SYSTEM_NAMES, TOOLS_NAMES } from './names.js';
import { ANSWER_NAMES, CHOICES_NAMES, CHOSEN_NAMES, COMPLETION_NAMES, ID_NAMES, PASSAGE_NAMES } from './names.js';
import {
  cellAt,
  columnNames,
  plainName,
  PROMPT_NAMES,
  REJECTED_NAMES,
  SOLUTION_NAMES,
  textOf,
  valueAt,
} from './names.js';
import type { PairColumns } from './preference.js';
import { namedColumns, templatesOf } from './spec.js';
import type { Reading } from './spec.js';
import { isMostly, isStray } from './stray.js';
import { placeholdersOf } from './template.js';
import { holdsTests } from './test-forms.js';
import { listIn } from './tools.js';
import type { FileTraits, Row } from './types.js';

/** Rows spread evenly through the file stand in for all of it. */
const SAMPLED_ROWS = 2000;
const LONGEST_BARE_ANSWER = 80;

export interface Layout extends Reading {
  /** The prompt's. */
  template?: string;
  /** Columns that are joined to make the question. Empty where the file has none. */
  prompt: string[];
  /** The one of them that is no passage or input. */
  question?: string;
  /** Where `map` has made the prompt: the column with the question as the file has it. */
  original?: string;
  /** That column is a prompt by name, so a closing turn of the assistant's there is the start of the completion. */
  startsReply: boolean;
  /** The turns before the question. */
  history?: string;
  systemColumn?: string;
  tools?: string;
  /** More variables for the chat template. */
  variables?: string;
  /** Pictures or sounds, which no model here takes. */
  media?: string;
  answer?: string;
  solution?: string;
  completion?: string;
  /** The thought before the completion. */
  reasoning?: string;
  paraphrase?: string;
  pair?: PairColumns;
  /** The gold is a completion with tool calls: in `answer`, or else the conversation's last message. */
  calls?: boolean;
  /** The recipe does not insist that `answer` holds golds, so a row's cell there may hold its tests. */
  answerMayBeTests: boolean;
  /** The signature that a program is to have. */
  starter?: string;
  id?: string;
  /** Set for multiple choice. Without a column, the options stand in lettered columns. */
  choices?: { column?: string; readGold: GoldReader };
  /** The template's placeholders that are columns of the file. */
  placeholders: Set<string>;
  /** Whether the template takes the question from the `prompt` columns. */
  usesQuestion: boolean;
  /** The template less its own words. */
  bareTemplate?: string;
  /** An environment poses the problems, so many may have one prompt. */
  played: boolean;
  /** Its rows have no question at all. */
  unprompted: boolean;
  traits?: FileTraits;
}

export function sampleOf<T>(items: List<T>, most = SAMPLED_ROWS): T[] {
  const stride = Math.ceil(items.length / most);
  return range(Math.ceil(items.length / stride) || 0).map((at) => items.at(at * stride)!);
}

export const hasColumn = (rows: List<Row>, name: string): boolean =>
  some(rows, ({ values }) => valueAt(values, name) !== undefined);

export const isBareAnswer = (text: string): boolean => text.length <= LONGEST_BARE_ANSWER && !text.includes('\n');

/** Placeholders that can be filled without a column of that name. A single letter is mathematics, as in "{x}". */
export const isImplicit = (name: string): boolean => /^(prompt|question|choices|.)$/.test(name);

export function requireColumn(rows: List<Row>, name: string, key: string, file: string): void {
  if (hasColumn(rows, name)) return;
  const hint = suggest(name, columnNames(rows));
  throw new UserError(`dataset.${key} names "${name}", but there is no such column.${hint}`, { file });
}

type Fits = (value: unknown) => boolean;

const isText = (value: unknown): boolean => textOf(value) !== undefined;
const isProse = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const isPrompt = (value: unknown): boolean => isText(value) || isChat(value);
const isReply = (value: unknown): boolean => isText(value) || chatIn(value) !== undefined;
/** An answer with named fields. */
const isFields = (name: string) => (value: unknown) =>
  isRecord(value) && !holdsTests(name, value) && !holdsCalls(value);
const isDialogue = (value: unknown): boolean =>
  (chatIn(value) ?? []).some(({ role, from }) => /^(assistant|gpt)$/.test(String(role ?? from)));

export function detectLayout(rows: List<Row>, file: string, reading: Reading = {}): Layout {
  const [{ fields = {} }, template] = [reading, templatesOf(reading).prompt];
  for (const [part, name] of namedColumns(reading)) requireColumn(rows, name, `fields.${part}`, file);
  const mentioned = placeholdersOf(template ?? '', (name) => hasColumn(rows, name));
  for (const name of mentioned) if (!isImplicit(name)) requireColumn(rows, name, 'template', file);

  const sample = sampleOf(rows);
  const taken = new Set(Object.values(fields));
  const cells = (name: string): unknown[] =>
    sample.map(({ values }) => valueAt(values, name)).filter((value) => value !== undefined && value !== null);
  const often = (name: string, fits: Fits): boolean => !isStray(cells(name).filter(fits).length, sample.length);
  const mostly = (name: string, fits: Fits): boolean => often(name, fits) && isMostly(cells(name), fits);
  // What bears on other rows is not decided by a stray few. What adds only to its own row may be in one alone.
  const findCommon = (names: string[], fits: Fits): string | undefined =>
    names.find((name) => !taken.has(name) && often(name, fits));
  const find = (names: string[], fits: Fits): string | undefined =>
    findCommon(names, fits) ?? names.find((name) => !taken.has(name) && cells(name).some(fits));

  // UltraChat and its like repeat the first turn of their conversation as `prompt`.
  const [reply, solution] = [fields.completion ?? find(COMPLETION_NAMES, isReply), find(SOLUTION_NAMES, isText)];
  const hasReplies = fields.completion ?? findCommon(COMPLETION_NAMES, isReply) ?? findCommon(SOLUTION_NAMES, isText);
  const dialogue = hasReplies ? undefined : findCommon(CONVERSATION_NAMES, isDialogue);
  const isAllThere = !fields.answer && !fields.chosen && !findCommon(ANSWER_NAMES, () => true);
  // Outside CodeContests, a `description` is seldom the question.
  const promptNames = hasColumn(sample, 'public_tests') ? [...PROMPT_NAMES, 'description'] : PROMPT_NAMES;
  const unprompted = fields.prompt === false;
  const question = (fields.prompt ?? (isAllThere ? dialogue : undefined) ?? find(promptNames, isPrompt)) || undefined;
  const before = !fields.prompt && question === 'question' ? find(PASSAGE_NAMES, isProse) : undefined;
  const after = !fields.prompt && question === 'instruction' ? find(['input', 'context'], isProse) : undefined;

  const rejected = fields.rejected ?? (fields.chosen ? find : findCommon)(REJECTED_NAMES, isReply);
  // In ms-swift's files, only the worse completion has a name of its own.
  const usual = /^rejected_/.test(rejected ?? '') && !fields.rejected ? (reply ?? dialogue) : undefined;
  const chosen = fields.chosen ?? CHOSEN_NAMES.find((name) => often(name, isReply)) ?? usual;
  if ((fields.chosen && !rejected) || (fields.rejected && !chosen))
    throw new UserError('a pair needs both dataset.fields.chosen and dataset.fields.rejected.', { file });

  const choicesNames = CHOICES_NAMES.filter((name) => name !== SCORED_OPTIONS || !fields.answer);
  const choicesColumn = (fields.choices ?? find(choicesNames, () => true)) || undefined;
  const withChoices = sample.flatMap(({ values }) => {
    const choices = fields.choices !== false && choicesOf(values, choicesColumn);
    return choices ? [{ values, choices }] : [];
  });
  const isShort = (value: unknown): boolean => typeof value !== 'boolean' && isBareAnswer(textOf(value) ?? '\n');
  const holdsAnswer = (value: unknown): boolean => isShort(value) || goldFromSolution(textOf(value) ?? '') !== null;
  const namesOptions = (value: unknown): boolean => [value].flat().every(isShort);
  // With `steps`, a label marks the first wrong step.
  const vague = [...(withChoices.length > 0 ? ['correct'] : []), ...(often('steps', () => true) ? [] : ['label'])];
  const answer =
    fields.answer ??
    (choicesColumn === SCORED_OPTIONS && !isStray(withChoices.length, sample.length) ? SCORED_OPTIONS : undefined) ??
    findCommon(ANSWER_NAMES, (value) => !isRecord(value)) ??
    (solution && mostly(solution, holdsAnswer) ? solution : undefined) ??
    [...vague, 'result', ...(hasColumn(sample, 'input') ? ['output'] : [])].find(
      (name) => !taken.has(name) && mostly(name, withChoices.length > 0 ? namesOptions : isShort),
    ) ??
    findCommon(['tool_calls', ...(hasColumn(sample, 'input') ? ['output'] : [])], holdsCalls) ??
    (often(question ?? '', endsWithCalls) ? undefined : find(ANSWER_NAMES, (value) => !isRecord(value))) ??
    ANSWER_NAMES.find((name) => !name.startsWith('reward_model') && !taken.has(name) && mostly(name, isFields(name)));
  const hasCalls = answer ? often(answer, holdsCalls) : often(question ?? '', endsWithCalls);

  const golds = withChoices.map(({ values, choices }) => ({ gold: answer && valueAt(values, answer), choices }));
  const isAskedFor = fields.choices !== undefined || reading.checker === 'choice' || mentioned.includes('choices');
  const areLines = isMostly(withChoices, ({ values }) => isBareLines(cellAt(values, choicesColumn)));
  if (!isAskedFor && areLines && !areLinesOptions(golds))
    return detectLayout(rows, file, { ...reading, fields: { ...fields, choices: false } });
  // Columns named a and b are as often the operands of a sum, so they count only where the golds are letters.
  const isLetter = (value: unknown): boolean => /^\s*\(?[A-Z]\)?\s*$/i.test(textOf(value) ?? '');
  const areNamed = NAMED_FIRST_OPTIONS.some((name) => hasColumn(sample, name));
  const isChoice =
    golds.length > 0 && (choicesColumn !== undefined || (answer && (areNamed || mostly(answer, isLetter))));
  if (mentioned.includes('choices') && !isChoice) requireColumn(rows, 'choices', 'template', file);
  // {question} brings its passage along, unless the template places that itself.
  const joinsPassage = before !== undefined && !mentioned.map(plainName).includes(before);
  const isColumn = (name: string): boolean =>
    name !== 'prompt' && !(name === 'question' && joinsPassage) && hasColumn(rows, name);
  const filled = mentioned.filter((name) => isColumn(name) || /^(prompt|question)$/.test(name));
  // Without a question, the words between columns are what is asked, as in "{a}+{b}".
  const isFormula = question === undefined && filled.length > 1;
  // A template that places a column itself has the say over it.
  const placed = new Set(mentioned.map(plainName));
  const unplaced = (names: string[]): string[] => names.filter((name) => !placed.has(plainName(name)));
  const isChatFile =
    question === 'instruction' ||
    Boolean(chosen && rejected) ||
    often(question ?? '', (cell) => isChat(parseCell(cell)));
  /** The column that the recipe names, or else a usual one of whose filled cells at least half fit. */
  const findExtra = (
    named: string | false | undefined,
    names: string[],
    fits: (cell: unknown, name: string) => boolean,
  ) => {
    if (named !== undefined) return named || undefined;
    return unplaced(names).find((name) => {
      const filled = taken.has(name) ? [] : cells(name).filter((cell) => listIn(cell).length > 0);
      return filled.length > 0 && !isMostly(filled, (cell) => !fits(cell, name));
    });
  };
  return {
    ...reading,
    template,
    prompt: [before, question, after].filter((name) => name !== undefined),
    question,
    original: reading.written?.has(question ?? '')
      ? findCommon(
          promptNames.filter((name) => !reading.written!.has(name)),
          isProse,
        )
      : undefined,
    startsReply: /prompts?$/i.test(question ?? ''),
    history: findExtra(fields.history, ['history'], (cell) => isHistory(cell, isChatFile || !answer)),
    systemColumn: findExtra(fields.system, SYSTEM_NAMES, (cell, name) =>
      isInstruction(cell, isChatFile || name !== 'system'),
    ),
    tools: findExtra(fields.tools, TOOLS_NAMES, (cell) => holdsTools(cell, isChatFile || hasCalls)),
    variables: find(['chat_template_kwargs'], (value) => isRecord(parseCell(value))),
    media: find(MEDIA_NAMES, (value) => listIn(value).length > 0),
    answer,
    solution,
    completion: (dialogue === question ? undefined : dialogue) ?? reply,
    reasoning: find(['reasoning_content'], isProse),
    paraphrase: fields.paraphrase ?? find(['paraphrase'], isProse),
    pair: chosen && rejected ? { chosen, rejected } : undefined,
    calls: reading.checker ? reading.checker === 'calls' : hasCalls,
    answerMayBeTests: !fields.answer && reading.checker !== 'exact',
    starter: find(unplaced(['starter_code']), isProse),
    id: fields.id ?? find(ID_NAMES, isText),
    choices: isChoice ? { column: choicesColumn, readGold: goldReaderFor(golds) } : undefined,
    placeholders: new Set(mentioned.filter(isColumn)),
    usesQuestion:
      !unprompted &&
      (template === undefined ||
        mentioned.some((name) => /^(prompt|question)$/.test(name) && !isColumn(name)) ||
        mentioned.map(plainName).includes(plainName(question ?? ''))),
    bareTemplate: template === undefined || isFormula ? template : filled.map((name) => `{${name}}`).join(' '),
    played: unprompted || reading.checker === 'environment',
    unprompted,
  };
}
