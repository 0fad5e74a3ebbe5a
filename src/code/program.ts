// The one Python program that a completion offers. No test is run to choose it, so offering several earns nothing.
import { withoutReasoning } from '../util/text.js';
import { codeBlocks } from './fences.js';
import { lastTagged } from './reply.js';
import { bareCode, freeNames, isCodeLine, namesIn, statementsIn } from './statements.js';
import type { Statement } from './statements.js';
import { isStream } from './types.js';
import type { Suite } from './types.js';

type Block = Statement[];
type Test = (block: Block) => boolean;

const READS = /\binput *\(|(= *|\biter\()input\b|\b(stdin|fileinput)\b|\b(open|read|FileIO)\( *(0|"{12})/;
const WRITES = /\b(print|stdout|write|writelines)\b/;
/** It makes up an input, to try a program on. */
const FEEDS = /\bstdin *= *(io\.)?StringIO\((?!.*(\.read|\binput)\()|\b(subprocess|unittest|pytest)\b/;

const textOf = (block: Block): string => block.map(({ text }) => text).join('');
const bareOf = (block: Block): string => block.map(({ bare }) => bare).join('\n');
const linesOf = ({ bare, text }: Statement): string =>
  text.slice(0, bare.trimEnd().length).replace(/(?<!\s)\s*\n/g, '\n');
const isDefinition = ({ kind }: Statement): boolean => kind === 'definition';
const onlyDefines: Test = (block) => block.every(({ kind, bare }) => kind !== 'other' || !bare.trim());
const reads: Test = (block) => READS.test(bareOf(block)) && !FEEDS.test(bareOf(block));
const writes: Test = (block) =>
  WRITES.test(bareOf(block).replace(/^\w+ *= *[\w.]+ *$/gm, '')) && !FEEDS.test(bareOf(block));
const isCode: Test = (block) => isCodeLine(/^.*\S.*$/m.exec(bareOf(block))?.[0] ?? '');

/** An explanation quotes a function's first lines, or its signature. That is no new version of it. */
function withoutQuotes(blocks: Block[]): Block[] {
  const seen: Statement[] = [];
  const quotes = (own: Statement, earlier: Statement): boolean =>
    earlier.names[0] === own.names[0] &&
    (/^.*:[\s"]*(\.\.\.|pass)?$/.test(own.bare.trimEnd()) || linesOf(earlier).startsWith(`${linesOf(own)}\n`));
  const isQuote = (own: Statement): boolean => isDefinition(own) && seen.some((earlier) => quotes(own, earlier));
  return blocks.map((block) => {
    const kept = block.filter((own) => !isQuote(own));
    seen.push(...kept.filter(isDefinition));
    return kept;
  });
}

/** The names that the tests call, and do not define. */
function calledBy({ cases, setup = '' }: Suite): string[] {
  const bare = bareCode([setup, ...cases.filter((test) => typeof test === 'string')].join('\n'));
  const own = new Set([...bare.matchAll(/\b(?:def|class) +(\w+)/g)].map(([, name]) => name));
  return namesIn((bare.match(/[\p{L}\p{N}_.]+(?= *\()/gu) ?? []).join(' ')).filter((name) => !own.has(name));
}

/** What marks the solution, best first. */
function marksOf(suite: Suite | undefined, wanted: string[]): Test[] {
  if (suite?.cases.some(isStream)) return [(block) => reads(block) && writes(block), writes];
  const binds =
    (names: string[], kinds = ['definition']): Test =>
    (block) =>
      block.some((own) => kinds.includes(own.kind) && own.names.some((name) => names.includes(name)));
  const continues: Test = (block) => Boolean(suite?.starter) && /^\s*[ \t]{2}\S|^\s*\t\S/.test(bareOf(block));
  // A class that the tests call may only be their data, which a usage example defines too.
  const functions = wanted.filter((name) => !/^[A-Z]/.test(name));
  return [
    ...[suite?.entries ?? [], functions, wanted].map((names) => binds(names)),
    (block) => continues(block) && /\breturn\b/.test(bareOf(block)),
    binds(wanted, ['assignment']),
    (block) => block.some(isDefinition),
  ];
}

/** `blocks[main]`, with the definitions that later blocks correct, and with what it needs from the others. */
function assembled(blocks: Block[], main: number, wanted: string[], isDraft: Test): string {
  const corrections = blocks
    .slice(main + 1)
    .filter(onlyDefines)
    .flat()
    .filter(isDefinition);
  const own = blocks[main]!.map(
    (one) => (isDefinition(one) && corrections.findLast(({ names }) => names[0] === one.names[0])) || one,
  );
  // A draft's variables are not the program's, but its constants are.
  const offered = blocks.flatMap((block, at) =>
    block.filter(({ kind, names, bare }) => {
      if (at === main || kind === 'other' || /^from +(solution|__future__)\b/.test(bare)) return false;
      if (kind === 'assignment' && names.includes('input') && !READS.test(bare)) return false;
      return kind !== 'assignment' || (at < main && (!isDraft(block) || !/[a-z]/.test(names.join())));
    }),
  );
  const opening = blocks
    .slice(0, main)
    .filter((block) => !isDraft(block))
    .flat();
  const taken = new Set(offered.filter((one) => one.names[0] === '*' && opening.includes(one)));
  for (let size = -1; size < taken.size;) {
    size = taken.size;
    const all = [...own, ...taken];
    const bound = new Set(all.flatMap(({ names }) => names));
    for (const name of new Set([...wanted, ...all.flatMap(({ bare }) => freeNames(bare))])) {
      const giving = bound.has(name) ? [] : offered.filter(({ names }) => names.includes(name));
      const source = giving.findLast(isDefinition) ?? (wanted.includes(name) ? undefined : giving.at(-1));
      if (source) taken.add(source);
    }
  }
  const start = own.findLastIndex(({ bare }) => bare.startsWith('from __future__')) + 1;
  const imports = own.slice(start).filter(({ kind }) => kind === 'import' && taken.size > 0);
  const whole = [...own.slice(0, start), ...imports, ...offered.filter((one) => taken.has(one)), ...own.slice(start)];
  return whole.map(({ text }, at) => (at < whole.length - 1 && !text.endsWith('\n') ? `${text}\n` : text)).join('');
}

/** Where the last run of blocks that read the input begins. One whose names are bound again is a draft. */
function firstReading(blocks: Block[]): number {
  const namesOf = (block: Block): string[] => block.flatMap(({ kind, names }) => (kind === 'import' ? [] : names));
  let first = blocks.findLastIndex(reads);
  for (let at = first - 1; at >= 0 && !writes(blocks[at]!); at--) {
    const later = namesOf(blocks.slice(first).filter(reads).flat());
    if (namesOf(blocks[at]!).some((name) => later.includes(name))) break;
    if (reads(blocks[at]!)) first = at;
  }
  return first;
}

function programAmong(texts: string[], suite?: Suite): string {
  if (texts.length === 1) return texts[0]!;
  const blocks = withoutQuotes(texts.map(statementsIn));
  const wanted = suite ? [...(suite.entries ?? []), ...calledBy(suite)] : [];
  const marks = [...marksOf(suite, wanted), isCode, () => true];
  const mark = marks.find((one) => blocks.some(one))!;
  const main = blocks.findLastIndex(mark);
  if (/^\s*[ \t]\S/.test(bareOf(blocks[main]!))) return textOf(blocks[main]!);
  const first = firstReading(blocks.slice(0, main + 1));
  // A script that is told step by step.
  if (mark === writes && first >= 0)
    blocks[main] = blocks
      .slice(first, main + 1)
      .filter(isCode)
      .flat();
  const program = assembled(blocks, main, wanted, mark);
  if (!suite?.cases.some(isStream) || !onlyDefines(blocks[main]!)) return program;
  // A later block starts it.
  const defined = blocks[main]!.filter(isDefinition).flatMap(({ names }) => names);
  const starts: Test = (block) =>
    !FEEDS.test(bareOf(block)) && freeNames(bareOf(block)).some((name) => defined.includes(name));
  return `${program}\n${textOf(blocks.slice(main + 1).find(starts) ?? [])}`;
}

/** Null where the completion has none. */
export function programIn(completion: string, suite?: Suite): string | null {
  const spoken = withoutReasoning(completion).split(/^<think>/m)[0]!;
  const [code, answer] = ['code', 'answer'].map((tag) => lastTagged(spoken, tag));
  // In prose, a tag may hold only a name or a remark.
  const isProgram = (text?: string): boolean => /```/.test(text ?? '') || isCode(statementsIn(text?.trim() ?? ''));
  const fenced = /```/.test(spoken);
  const tagged = [code, answer].find((text) => text !== undefined && (!fenced || (isProgram(text) && /\n/.test(text))));
  const texts = codeBlocks(tagged ?? spoken, tagged === undefined ? suite?.opened : '');
  const program = programAmong(
    texts.map((text) => text.replace(/^ (?=\S)/, '')),
    suite,
  );
  return program.trim() ? program : null;
}
