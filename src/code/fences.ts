// The fenced blocks of a completion, which may begin inside one that its prompt opened.
import { bareCode, isCodeLine, statementsIn } from './statements.js';

const OPENING = /^([ \t]*)(?![ \t])(?:[^`]*(`{3,})|(~{3,})(?!~))(?![^`]*`)[ \t]*([\w+#-]*)/;
const PYTHON = /^(py(thon|py)?[\d.]*)?$/i;
/** A base model goes on to a task of its own. `Problem: it is slow` is no such task. */
const NEW_TASK = /^[#* ]*(?:(?:Question|Q|Human|User)(?: \d+)?\**:|Problem(?: \d+)?\**:[*\s]*(?:Write|Given)\b)/m;
/** The last sentence before a block that shows what not to write. */
const WARNS =
  /(?:^|[.!?] |\n)[#* ]*(?:(?:a|one|another) )?(?:common (?:mistake|error|pitfall|bug)|(?:an? )?(?:wrong|incorrect|buggy) (?:version|approach|way|solution))[^.!?\n]*:?\**\s*$/i;
const MENDS = /\b(?:fix|fixed|corrected|correct (?:version|code|way)|instead:)/i;

interface Block {
  /** The text since the block before. */
  lead: string;
  code: string;
  language: string;
  closed: boolean;
}

/** In a string or in the middle of a comment, a fence closes nothing. */
function placeOf(fence: string, line: string): number {
  if (!line.includes(fence)) return -1;
  return (line.trimEnd().endsWith(fence) && !line.includes(`"${fence}`) ? line : bareCode(line)).indexOf(fence);
}

function blocksIn(lines: readonly string[]): Block[] {
  const blocks: Block[] = [];
  for (let at = 0, from = 0; at < lines.length; at++) {
    const [opens, indent = '', ticks, tildes, language = ''] = OPENING.exec(lines[at]!) ?? [];
    if (opens === undefined) continue;
    const fence = ticks ?? tildes!;
    const block = {
      lead: lines.slice(from, at).join('') + lines[at]!.split(fence)[0]!,
      code: '',
      language,
      closed: false,
    };
    let inDocstring = false;
    while (!block.closed && ++at < lines.length) {
      const line = lines[at]!.startsWith(indent) ? lines[at]!.slice(indent.length) : lines[at]!;
      const place = inDocstring && /^\s/.test(line) ? -1 : placeOf(fence, line);
      block.closed = place >= 0;
      block.code += block.closed ? line.slice(0, place).trimEnd() : line;
      if (line.split('"""').length % 2 === 0) inDocstring = !inDocstring;
      // It opens the next block too.
      if (line.startsWith(fence) && /^[`~]+py\w*\s*$/i.test(line)) at--;
    }
    blocks.push(block);
    from = at + 1;
  }
  return blocks;
}

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

/** The code in a fence that `prompt` opens and leaves open. */
export function leftOpen(prompt: string): string | undefined {
  const last = prompt.includes('```') ? blocksIn(linesOf(prompt)).at(-1) : undefined;
  return last && !last.closed && last.language && PYTHON.test(last.language) ? last.code : undefined;
}

function isCode(text: string): boolean {
  const lines = bareCode(text).match(/^.*\S.*$/gm) ?? [];
  return lines.length > 0 && isCodeLine(lines[0]!) && isCodeLine(lines.at(-1)!);
}

/** Once a completion has given code, a block may be a warning, pseudocode, a line quoted from it, or another task's answer. */
function withoutAsides(blocks: Block[]): Block[] {
  const first = blocks.findIndex(({ code }) => isCode(code));
  if (first < 0) return blocks;
  const end = blocks.findIndex(({ lead }, at) => at > first && NEW_TASK.test(lead) && !MENDS.test(lead));
  const own = end < 0 ? blocks : blocks.slice(0, end);
  const given = linesOf(blocks[first]!.code.trim()).map((line) => line.trim());
  const isProse = (line: string): boolean => !/^\s*(match|case) /.test(line) && !isCodeLine(`  ${line}`);
  const isAside = ({ lead, code, language }: Block): boolean =>
    (WARNS.test(lead.slice(-300)) && !MENDS.test(lead)) ||
    (!language && linesOf(bareCode(code)).some(isProse)) ||
    (given.length > 1 && given.includes(code.trim()));
  return own.filter((block, at) => at <= first || !isAside(block));
}

/** `head` after the code that the prompt began, unless it begins again. */
function continuing(opened: string, head: string): string {
  const begun = statementsIn(opened).flatMap(({ kind, names }) => (kind === 'definition' ? names : []));
  const restarts = statementsIn(head).some(({ names }) => names.some((name) => begun.includes(name)));
  return restarts || !head.trim() ? head : opened + head;
}

/** The blocks that may be Python. Where there are none, the text before any fence. */
export function codeBlocks(completion: string, opened = ''): string[] {
  const lines = linesOf(completion);
  const first = lines.findIndex((line) => OPENING.test(line));
  if (first < 0) return [continuing(opened, completion.split(/^```/m)[0]!)];
  const [, before = '', after = ''] = /^([^]*?)(?:`{3,}|~{3,})([^]*)/.exec(lines[first]!)!;
  const head = continuing(opened, lines.slice(0, first).join('') + before);
  const beginsInside = isCode(head);
  const closes = beginsInside && !/^\w/.test(after);
  const blocks = blocksIn(lines.slice(closes ? first + 1 : first)).filter(
    ({ code, language }) => PYTHON.test(language) && code.trim(),
  );
  if (beginsInside || blocks.length === 0) blocks.unshift({ lead: '', code: head, language: '', closed: true });
  return withoutAsides(blocks).map(({ code }) => code);
}
