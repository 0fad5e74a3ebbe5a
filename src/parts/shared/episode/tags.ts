// An episode as one completion, in which `<search>text</search>` is a call and its result follows in a frame.
import type { Tokenizer } from '../../../model/types.js';
import { objectIn, withEnding } from './protocol.js';
import type { CallRequest, Prompt, Protocol } from './protocol.js';
import type { EpisodeSettings } from './settings.js';
import type { ToolFunction } from './types.js';

/** The argument that plain text stands for. */
function loneText({ parameters: { properties, required = [] } }: ToolFunction): string | undefined {
  const [name, ...others] = required;
  const schema = properties[name ?? ''] as { type?: unknown } | undefined;
  return others.length === 0 && schema?.type === 'string' ? name : undefined;
}

function usageOf(tool: ToolFunction): string {
  const { name, description, parameters } = tool;
  const lone = loneText(tool);
  if (lone || Object.keys(parameters.properties).length === 0)
    return `<${name}>${lone ?? ''}</${name}>: ${description}`;
  return `<${name}>JSON</${name}>: ${description} The JSON object has these keys: ${JSON.stringify(parameters.properties)}`;
}

function requestFrom(tool: ToolFunction, body: string): CallRequest {
  const [lone, object] = [loneText(tool), objectIn(body)];
  if (lone === undefined) return { name: tool.name, arguments: body.trim() === '' ? {} : object };
  // Only blank lines go from the start, as the first line of code may be indented.
  const text = body.replace(/^\s*\n|^ +(?=.*$)/, '').trimEnd();
  return { name: tool.name, arguments: object && Object.hasOwn(object, lone) ? object : { [lone]: text } };
}

export function tagProtocol(tokenizer: Tokenizer, tools: readonly ToolFunction[], settings: EpisodeSettings): Protocol {
  const framed = (text: string): string => settings.frame.replace('{text}', () => text);
  const guide = [
    '\n\nYou can use these tools, one call at a time:',
    ...tools.map(usageOf),
    `After a call, you are shown ${framed('its result').trim()}`,
  ].join('\n');
  const told = (prompt: Prompt): Prompt =>
    settings.describe_tools && tools.length > 0 ? withEnding(prompt, guide) : prompt;
  return {
    kind: 'tags',
    stops: tools.map(({ name }) => `</${name}>`),
    fences: [...settings.frame.matchAll(/<\/?([\w-]+)[\s>]/g)].map(([, name]) => name!),
    render: (prompt) => tokenizer.renderPrompt(told(prompt)),
    encode: (prompt) => tokenizer.encodePrompt(told(prompt)),
    callsIn: (turn) =>
      tools.flatMap((tool) => {
        const end = turn.lastIndexOf(`</${tool.name}>`);
        if (end < 0) return [];
        const start = turn.lastIndexOf(`<${tool.name}>`, end);
        if (start < 0) return { name: tool.name, arguments: null };
        return requestFrom(tool, turn.slice(start + tool.name.length + 2, end));
      }),
    between: (observations) =>
      tokenizer.encodeFollowing(
        observations.map(({ from, text }) => (from === 'warning' ? `\n${text}\n` : framed(text))).join(''),
      ),
  };
}
