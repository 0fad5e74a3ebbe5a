// Tool calls after a marker of their model's own: LFM2's and OLMo 3's in Python, and Mistral's and Granite 3's in JSON.
import { jsonIn } from '../util/json.js';
import { parsePython } from '../util/literal.js';

/** What follows one runs to its closing marker, to the next call, or to the end of the turn. */
const OPENING = /<\|tool_call_start\|>|<function_calls>|\[TOOL_CALLS\]|<\|tool_call\|>/;
const CLOSING = /<\|tool_call_end\|>|<\/function_calls>/;
const NAME_FIRST = /^([\w.-]+)(?:\[CALL_ID\]\w*)?\[ARGS\](.*)$/s;
const PYTHON_TOKEN = /('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|([\w.-]+)\s*([(=])?|\)/gs;

/** Rewrites `f(a=1)` as a dictionary, and reads that. */
function pythonCalls(body: string): unknown {
  const literal = body.replace(PYTHON_TOKEN, (token, quoted?: string, name?: string, sign?: string) => {
    if (quoted) return quoted.replaceAll('\n', '\\n');
    if (sign) return sign === '=' ? `'${name}':` : `{'name': '${name}', 'arguments': {`;
    return token === ')' ? '}}' : token;
  });
  return parsePython(body.startsWith('[') ? literal : `[${literal}]`);
}

/** Each is `{name, arguments}`, or anything else where it cannot be read. */
export function markedCallsIn(text: string): unknown[] {
  const [, ...blocks] = text.split(OPENING);
  return blocks.flatMap((block) => {
    const body = block.split(CLOSING)[0]!.trim();
    const [, name, given] = NAME_FIRST.exec(body) ?? [];
    return name ? { name, arguments: given } : (jsonIn(body) ?? pythonCalls(body));
  });
}
