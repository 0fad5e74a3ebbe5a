// A converted config in words, for the terminal and for the recipe's comments.
import { printable } from '../../util/terminal-text.js';
import type { Conversion } from './convert.js';

const WIDTH = 110;

const wrapped = (text: string): string[] => text.match(new RegExp(`\\S.{0,${WIDTH}}(?=\\s|$)|\\S+`, 'g')) ?? [];

export function describeConversion({ trainer, processes, differences, ignored }: Omit<Conversion, 'recipe'>): string[] {
  const devices = `${processes} device${processes === 1 ? '' : 's'}`;
  const lines = [
    `It was read as a config for TRL's ${trainer} trainer (--trainer) on ${devices} (--processes), with TRL 1.20's defaults.`,
    'A prompt that is plain text goes through the chat template here. If yours must not, set model.chat to false.',
    ...(differences.length > 0 ? ['', 'No exact equivalent:'] : []),
    ...differences.map(({ key, why }) => `  ${key}: ${why}.`),
    ...(ignored.length > 0 ? ['', 'Not needed here:'] : []),
    ...wrapped(ignored.join(', ')).map((line) => `  ${line}`),
  ];
  // A key may hold a line break, which would end its comment.
  return lines.map((line) => printable(line).replace(/[\n\r\u0085\u2028\u2029]/g, ' '));
}
