// Reads the model's drafts.jsonl, and writes prompts with constraints: demonstrations.jsonl with the drafts edited to follow them,
// and prompts.jsonl for RL.
import { readFileSync } from 'node:fs';
import { gradeConstraints } from 'rlr';
import { between, pick, random, writeRows } from '../chance.js';
import { KINDS } from './kinds.js';

/** Whole, distinct sentences, without list marks or a preamble such as "Here is a poem:". */
function sentencesOf(draft) {
  const lines = draft.split('\n').map((line) => line.replace(/^\s*(\d+\.|[-*#]+)\s*|[*"]/g, '').trim());
  const pieces = lines.flatMap((line) => line.replace(/,$/, '.').split(/(?<=[a-z]{3}[.!?]) +/));
  return [...new Set(pieces.filter((one) => /^[A-Z].{15,}[.!?]$/.test(one)))];
}

function chooseKinds() {
  const urn = KINDS.flatMap((kind) => Array(kind.share).fill(kind));
  const drawn = Array.from({ length: pick([1, 1, 1, 2, 2, 2, 3]) }, () => pick(urn));
  if (drawn[0].alone) return [drawn[0]];
  return KINDS.filter((kind) => !kind.alone && drawn.find(({ group }) => group === kind.group) === kind);
}

/** Words that begin with a space or a comma go inside the request's last sentence. */
function ask(request, asked) {
  let text = request;
  for (const words of asked.filter((one) => /^[ ,]/.test(one))) text = text.replace(/(?=[.?]?$)/, words);
  for (const { words, place } of asked.map((words) => ({ words, place: random() })).sort((a, b) => a.place - b.place))
    if (/^[A-Z]/.test(words))
      text = place > 0.85 ? `${words.trim()} ${text}` : text + pick([' ', ' ', ' ', '\n']) + words;
  return text.trim();
}

/** Undefined if the edits clash, so that the reply breaks one of its constraints. */
function constrain({ prompt, sentences }, kinds) {
  const results = [];
  const reply = { request: prompt, sentences: sentences.slice(0, between(4, 8)) };
  reply.ask = () =>
    ask(
      reply.request,
      results.map(({ words }) => words),
    );
  const laidOut = KINDS.findLastIndex(({ group }) => group === 'layout');
  for (const kind of kinds) {
    if (KINDS.indexOf(kind) > laidOut) reply.text ??= reply.sentences.join(' ');
    const result = kind.edit(reply);
    if (!result) return;
    results.push(result);
  }
  const row = {
    prompt: reply.ask(),
    instruction_id_list: kinds.map(({ id }) => id),
    kwargs: results.map(({ kwargs }) => kwargs),
  };
  const completion = reply.text ?? reply.sentences.join(' ');
  if (gradeConstraints(completion, row, 'strict').correct) return { row, completion };
}

const drafts = readFileSync('drafts.jsonl', 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))
  .map(({ prompt, completion }) => ({ prompt, sentences: sentencesOf(completion) }))
  .filter(({ sentences }) => sentences.length >= 3);

function examples(count) {
  const made = [];
  while (made.length < count) {
    const example = constrain(drafts[made.length % drafts.length], chooseKinds());
    if (example) made.push(example);
  }
  return made;
}

writeRows(
  'demonstrations.jsonl',
  examples(4000).map(({ row, completion }) => ({ ...row, completion })),
);
writeRows(
  'prompts.jsonl',
  examples(2000).map(({ row }) => row),
);
