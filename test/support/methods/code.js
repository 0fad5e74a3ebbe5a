// For the methods about code, on the lab's language.
import { compile } from '../../../dist/lab/code/language.js';

export const passesOf = (program, { prompt }) =>
  [0, 1, 2, 3, 4, 5].map((x) => Number(String(compile(program)?.(x)) === prompt[x]));
export const codeIn = (text, tag = 'code') => new RegExp(`<${tag}>(.*)</${tag}>`).exec(text)?.[1];
