// The judge quotes what helped and what harmed, and the tokens of each quotation are paid for it.
import { range } from '../../../../util/collections.js';
import { clamp, sum } from '../../../../util/numbers.js';
import { transcriptOf } from '../../episode/transcript.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import { Positions } from '../../steps/positions.js';
import { samplingTokenizer } from '../../steps/split.js';
import type { OpenCase, Panel } from '../panel.js';
import { undefuse } from '../../../../data/judge-prompt.js';
import type { Reply } from '../question.js';
import { spokenPart } from '../../../../grade/judge-verdicts.js';

const FORMAT =
  'Copy each passage exactly, on a line of its own that starts with "Helpful:" or "Harmful:". If there is none, write "None".';

interface Quotation {
  text: string;
  value: number;
}

function readQuotations(completion: Reply): Quotation[] | undefined {
  if (completion.cutOff) return undefined;
  const spoken = spokenPart(completion);
  const lines = [...spoken.matchAll(/^[-*\d.) ]{0,8}(helpful|harmful)\**:\** *(\S.*)/gim)];
  if (lines.length === 0) return /^\W*none\W*$/im.test(spoken) ? [] : undefined;
  return lines
    .map(([, label, text]) => ({ text: text!.trim(), value: label!.toLowerCase() === 'helpful' ? 1 : -1 }))
    .filter(({ text }) => !/^none\.?$/i.test(text));
}

/** The first place where the text has the quotation, with or without its quotation marks. */
function locate(text: string, quotation: string): [start: number, end: number] | undefined {
  const forms = [quotation, quotation.replace(/^["“'`](.+)["”'`]\.?$/, '$1')].flatMap((form) => [form, undefuse(form)]);
  const found = forms.find((form) => text.includes(form));
  return found === undefined ? undefined : [text.indexOf(found), text.indexOf(found) + found.length];
}

/** The tokens that overlap a stretch of the text, as a range. */
function tokensOver([start, end]: [number, number], positions: Positions) {
  const whole = positions.tokensBefore(end);
  const endsInToken = positions.charactersIn(whole) < end;
  return [positions.tokensBefore(start), whole + Number(endsInToken)] as const;
}

export async function judgeSpans(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const { context } = panel;
  const tokenizer = await samplingTokenizer(context);
  const cases = completions.map((completion): OpenCase => ({
    completion,
    material: { response: transcriptOf(completion) },
    criteria: 'Which short passages of the response made it succeed or fail?',
    format: FORMAT,
    standIn(standIn) {
      const lines = standIn.faults(completion)?.map(({ line }) => `Harmful: "${line}"`);
      return lines && (lines.join('\n') || 'None');
    },
  }));
  let unfound = 0;
  const scores = (await panel.inquire(cases, readQuotations)).map((reading, index): DetailedScore => {
    if (!reading.value) return panel.fallback(reading);
    const [completion, { reason }] = [completions[index]!, reading];
    const spans = reading.value.flatMap(({ text, value }) => {
      const place = locate(completion.text, text);
      return place ? [{ place, value }] : [];
    });
    unfound += reading.value.length - spans.length;
    // Text from a file has no tokens to pay, so there each passage counts once.
    if (!tokenizer || !completion.tokens) return { value: sum(spans.map(({ value }) => value)), reason };
    const { tokens } = completion;
    const positions = new Positions({ ...completion, tokens }, tokenizer);
    const ranges = spans.map(({ place, value }) => ({ value, over: tokensOver(place, positions) }));
    const perToken = range(tokens.length).map((at) =>
      clamp(sum(ranges.map(({ value, over: [from, to] }) => (at >= from && at < to ? value : 0))), -1, 1),
    );
    return { value: 0, perToken, reason };
  });
  panel.judge.count('unfound', unfound, context);
  return scores;
}
