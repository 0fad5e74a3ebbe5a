import { fillTemplate } from '../../../data/template.js';
import type { Problem } from '../../../data/types.js';

/** `template` has {prompt}, and {`name`} for `shown`. In a chat, only the user's last turn is rewritten. */
export function rewritePrompt(
  prompt: Problem['prompt'],
  template: string,
  name: string,
  shown: string,
): Problem['prompt'] {
  const fill = (text: string): string =>
    fillTemplate(template, (key) => (key === 'prompt' ? text : key === name ? shown : undefined));
  if (typeof prompt === 'string') return fill(prompt);
  const last = prompt.findLastIndex(({ role }) => role === 'user');
  if (last < 0) return [...prompt, { role: 'user', content: fill('').trimStart() }];
  return prompt.map((message, at) => (at === last ? { ...message, content: fill(message.content) } : message));
}
