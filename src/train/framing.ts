// What all of a stage's prompts have in common. It goes on record, so that the model can be asked alike without its data.
import { checksCalls } from '../data/calls.js';
import { systemOf } from '../data/chat.js';
import { asMessages, plainPrompt, variablesOf } from '../model/as-content.js';
import type { Tokenizer } from '../model/types.js';
import type { Agent } from '../parts/shared/episode/agent.js';
import { declarationOf } from '../parts/shared/episode/protocol.js';
import type { Framing } from '../store/inputs.js';
import { spacedItems } from '../util/lazy-list.js';
import { secretMask } from '../util/secrets.js';
import type { StagePlan } from './stage-plan.js';

const PROMPTS_READ = 100;

function shared<T>(values: readonly (T | undefined)[]): T | undefined {
  const texts = new Set(values.map((value) => JSON.stringify(value ?? null)));
  return texts.size === 1 && values[0] ? (JSON.parse(secretMask()([...texts][0]!)) as T) : undefined;
}

function toolsOf(agent: Agent, tokenizer: Tokenizer): Framing {
  const { kind, stops } = agent.protocolFor(tokenizer);
  const turnStops = stops.length > 0 ? [...stops] : undefined;
  if (agent.functions.length === 0 || !agent.spec.environment.describe_tools) return { turnStops };
  if (kind === 'chat') return { tools: agent.functions.map(declarationOf) };
  return { turnStops, guide: agent.protocolFor({ ...tokenizer, renderPrompt: plainPrompt }).render('') };
}

/** `callsAreNative` where the model's own template writes the task's tools and calls. */
export function framingOf({ task, agent, source }: StagePlan, callsAreNative: boolean): Framing | undefined {
  const prompts = spacedItems(task.train, PROMPTS_READ).map(({ prompt }) => prompt);
  const framing: Framing = {
    system: shared(prompts.map((prompt) => systemOf(prompt).join('\n\n'))),
    variables: shared(prompts.map((prompt) => variablesOf(asMessages(prompt)))),
    writesCalls: (checksCalls(task) && !callsAreNative) || undefined,
    ...(agent && toolsOf(agent, source.tokenizer)),
  };
  return Object.values(framing).some(Boolean) ? framing : undefined;
}
