import { UserError } from '../../../util/errors.js';
import { noteIfSecret, noteSecret } from '../../../util/secrets.js';

const VARIABLE = /\$\{(\w+)\}/g;

/**
 * Fills each `${NAME}` from the environment, in the headers and in an address, and notes their secrets, since a server
 * may repeat them. No error here repeats a header's value.
 */
export function resolveHeaders(templates: Record<string, string>, url = ''): { headers: Headers; address: string } {
  const headers = new Headers({ 'content-type': 'application/json' });
  const fill = (template: string, user: string, encode: (secret: string) => string = String): string =>
    template.replace(VARIABLE, (placeholder, variable: string) => {
      const secret = process.env[variable]?.trim();
      if (!secret) throw new UserError(`${user} needs the environment variable ${variable}, which is not set.`);
      noteSecret(secret, placeholder);
      return encode(secret);
    });
  for (const [name, value] of new URLSearchParams(url.split('?')[1])) noteIfSecret(name, value);
  const address = fill(url, 'the url', encodeURIComponent);
  for (const [header, template] of Object.entries(templates)) {
    noteIfSecret(header, template);
    const value = fill(template, `the header "${header}"`);
    try {
      headers.set(header, value);
    } catch {
      throw new UserError(`the header "${header}" has a character that HTTP does not allow, in its name or its value.`);
    }
  }
  return { headers, address };
}
