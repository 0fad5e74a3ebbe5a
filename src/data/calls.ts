// Rows whose gold is tool calls. ToolRL's stay as they are; OpenAI's `tools` and `tool_calls` are written out in its form.
import { OPEN, toCall, UNREADABLE_REFERENCE, writeCalls } from '../grade/calls.js';
import { withResultsFromUser } from '../model/as-content.js';
import type { Message } from '../model/types.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { mapped } from '../util/lazy-list.js';
import { isChat, systemOf, withSystem } from './chat.js';
import { tasksIn } from './mix.js';
import { parseCell, textOf, valueAt } from './names.js';
import { sourcesOf } from './spec.js';
import type { DatasetSpec, Reading } from './spec.js';
import { listIn } from './tools.js';
import { ORIGIN } from './types.js';
import type { Bench, Problem, Task, Values } from './types.js';

const INSTRUCTIONS = `First think between <think> and </think>. Then, on a new line, either call tools, one on each line:
<tool_call>
{"name": "...", "parameters": {"...": "..."}}
</tool_call>
or answer between <response> and </response>.`;

export const checksCalls = (task: Task): boolean => tasksIn(task).some(({ checker }) => checker === 'calls');

export const asksNatively = (dataset: DatasetSpec): boolean =>
  sourcesOf(dataset).some(({ calls }) => calls === 'native');

/** Its reference stays as it is, since the checker reads any form. */
const askedNatively = (problem: Problem): Problem => ({
  ...problem,
  prompt: problem[ORIGIN]?.demonstration?.()?.prompt ?? problem.prompt,
});

export const withNativePrompts = (bench: Bench): Bench =>
  bench.checker === 'calls' ? { ...bench, problems: bench.problems.map(askedNatively) } : bench;

/** The task with nothing written out in its training problems: tools and calls are left to the model's own template. */
export function withNativeCalls(task: Task, imitates = true): Task {
  const train = mapped(task.train, (problem) => {
    if (!imitates) return askedNatively(problem);
    const given = problem[ORIGIN]?.demonstration?.();
    return given ? { ...given, id: problem.id, dataset: problem.dataset } : problem;
  });
  return { ...task, train, fingerprint: `${task.fingerprint}-native` };
}

export const holdsCalls = (cell: unknown): boolean =>
  Boolean(textOf(cell)?.includes(OPEN)) || (Array.isArray(parseCell(cell)) && listIn(cell).some(toCall));

export function endsWithCalls(cell: unknown): boolean {
  const chat = parseCell(cell);
  if (!isChat(chat)) return false;
  const { tool_calls, function_call, role, from } = chat.at(-1)!;
  return listIn(tool_calls ?? function_call).length > 0 || /^(function|tool)_call$/.test(String(role ?? from));
}

function callsAsText(cell: unknown): string | undefined {
  const calls = listIn(cell).map(toCall);
  if (!calls.every((call) => call !== undefined)) throw new UserError(UNREADABLE_REFERENCE);
  return calls.length > 0 ? writeCalls(calls) : undefined;
}

/** An assistant's words beside its calls become its thought. */
function replyOf(content: string, cell: unknown): string {
  if (content.includes(OPEN)) return content;
  const calls = callsAsText(cell);
  if (calls) return `<think>${content.replace(/<\/?think>/g, '')}</think>\n${calls}`;
  if (content.includes('<response>')) return content;
  const [, thought = '<think></think>', words] = /^(?:\s*(<think>.*?<\/think>)\s*)?(.*)$/s.exec(content)!;
  return `${thought}\n<response>${words}</response>`;
}

/** Not every template knows the role `tool`, and many insist that roles alternate. */
export function withCallsAsText(chat: readonly Message[]): Message[] {
  const written = chat.map(({ role, content, reasoning_content: thought, tool_calls: calls }) => {
    if (role !== 'assistant') return { role, content };
    return { role, content: replyOf(thought ? `<think>${thought}</think>${content}` : content, calls) };
  });
  return withResultsFromUser(written, (result) => `<obs>${result}</obs>`);
}

/** The reference completion in a column: text as it stands, or a list of calls, which is empty where none is needed. */
export function referenceIn(values: Values, column: string): string | undefined {
  const own = valueAt(values, column);
  const cell = column === 'tool_calls' ? own || [] : own;
  if (!Array.isArray(parseCell(cell))) return textOf(cell)?.trim() || undefined;
  return `<think></think>\n${callsAsText(cell) ?? '<response></response>'}`;
}

/** Describes the row's `tools`, which may be in any form, and how to call them, after any system message. */
export function withTools(prompt: Problem['prompt'], values: Values, { fields }: Reading): Problem['prompt'] {
  const column = fields?.tools;
  if (column === false) return prompt;
  const tools = listIn(valueAt(values, column ?? 'tools') ?? valueAt(values, column ?? 'functions'));
  if (tools.length === 0) return prompt;
  const lines = tools.map((tool) => textOf(tool) ?? JSON.stringify((isRecord(tool) && tool.function) || tool));
  return withSystem(
    prompt,
    [...systemOf(prompt), `You can call these tools:\n${lines.join('\n')}`, INSTRUCTIONS].join('\n\n'),
  );
}
