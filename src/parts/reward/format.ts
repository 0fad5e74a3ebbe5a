import { Choice, definePart, Options } from '../define.js';
import type { Completion, DetailedScore } from '../scores.js';
import { scoreEach, UNCLOSED_REASONING } from '../shared/rewards/scoring.js';

const unpaid = (reason: string): DetailedScore => ({ value: 0, extracted: null, reason });

/** The text around and inside a completion's only pair of these tags, where it has one pair with something in it. */
function onlyPair(text: string, tag: string): { before: string; inside: string; after: string } | undefined {
  const [before, opened, ...reopened] = text.split(`<${tag}>`);
  const [inside, after, ...reclosed] = opened?.split(`</${tag}>`) ?? [];
  if (after === undefined || reopened.length + reclosed.length > 0 || before!.includes(`</${tag}>`)) return undefined;
  return inside!.trim() ? { before: before!.trim(), inside: inside!.trim(), after: after.trim() } : undefined;
}

function answerTags(text: string, alone: boolean): DetailedScore {
  const answer = onlyPair(text, 'answer');
  if (!answer) return unpaid('needs exactly one <answer>...</answer>, not empty');
  if (answer.after) return unpaid('has text after </answer>');
  if (alone && answer.before) return unpaid('has text between </think> and <answer>');
  return { value: 1, extracted: answer.inside, reason: 'ends with its answer in tags' };
}

function thinkTags(text: string, thenAnswerTags: boolean): DetailedScore {
  const thought = onlyPair(text, 'think');
  if (!thought) return unpaid('needs exactly one <think>...</think>, not empty');
  if (thought.before) return unpaid('has text before <think>');
  if (!thought.after) return unpaid('has nothing after </think>');
  return thenAnswerTags ? answerTags(thought.after, true) : { value: 1, reason: 'thinks in tags, then replies' };
}

function episodeForm({ text, turns = [] }: Completion, thinks: boolean): DetailedScore {
  if (turns.some(({ calls }) => calls.some(({ failed }) => failed))) return unpaid('a call failed');
  if (turns.some(({ warning }) => warning)) return unpaid('a turn was neither a call nor an answer');
  if (/<\/?(information|result|tool_response)>/.test(text)) return unpaid('writes a result of its own');
  const names = ['think', 'answer', 'tool_call', ...turns.flatMap(({ calls }) => calls.map(({ name }) => name))];
  const tags = [...text.matchAll(/<(\/?)([\w-]+)>/g)].filter(([, , name]) => names.includes(name!));
  const isPaired = ([, slash, name]: RegExpMatchArray, at: number): boolean =>
    at % 2 === 0 ? !slash && tags[at + 1]?.[0] === `</${name}>` : true;
  if (!tags.every(isPaired)) return unpaid('has a tag that is unpaired, or inside another');
  if (thinks && !/^\s*<think>\s*(?!<\/think>)\S/.test(text)) return unpaid('does not open with a <think> block');
  return answerTags(text, false);
}

function lastBox(text: string): DetailedScore {
  const opening = [...text.matchAll(/\\boxed\s*\{/g)].at(-1);
  if (!opening) return unpaid('has no \\boxed{...}');
  const start = opening.index + opening[0].length;
  for (let index = start, depth = 1; index < text.length; index++) {
    if (text[index] === '\\') index++;
    else if (text[index] === '{') depth++;
    else if (text[index] === '}' && --depth === 0) {
      const inside = text.slice(start, index).trim();
      return inside ? { value: 1, extracted: inside, reason: 'boxes its answer' } : unpaid('the box is empty');
    }
  }
  return unpaid('the box is never closed');
}

export default definePart({
  seam: 'reward',
  type: 'format',
  summary: 'Pays for the form of a completion, right or wrong: by default, for declaring a final answer.',
  formula: '1 if the completion has the form, else 0',
  options: Options({
    style: Choice(['declared', 'boxed', 'answer', 'think', 'think-answer', 'episode', 'think-episode'], {
      default: 'declared',
      description:
        '`declared`: a final answer that a strict grader reads, and no more different ones than the gold has parts. ' +
        '`boxed`: a `\\boxed{...}`. `answer`: ends with one ' +
        '`<answer>` block. `think`: one `<think>` block, then a completion. `think-answer`: those two blocks and nothing else. ' +
        '`episode`: ends with one `<answer>` block, after no failed call, warning, unpaired tag or made-up result. ' +
        '`think-episode`: also opens with a `<think>` block.',
    }),
  }),
  async create({ style }) {
    const { declaresGuesses, extractAnswer, stripReasoning } = await import('../../grade/math.js');
    return scoreEach((completion) => {
      if (style === 'episode' || style === 'think-episode') return episodeForm(completion, style === 'think-episode');
      const { text, problem } = completion;
      const visible = stripReasoning(text);
      if (visible === null) return UNCLOSED_REASONING;
      if (style === 'think' || style === 'think-answer') return thinkTags(text, style === 'think-answer');
      if (style === 'answer') return answerTags(visible, false);
      if (style === 'boxed') return lastBox(visible);
      const extracted = extractAnswer(text, 'strict');
      if (extracted === null) return unpaid('no final answer is declared');
      if (declaresGuesses(text, problem.answer)) return { value: 0, extracted, reason: 'declares several answers' };
      return { value: 1, extracted, reason: 'declares a final answer' };
    });
  },
});
