import { UserError } from '../../../util/errors.js';
import { noteSecret } from '../../../util/secrets.js';

const VARIABLE = /\$\{(\w+)\}/g;

export interface ResolvedHeaders {
  headers: Headers;
  /** Removes the variables' values, if they have `shortest` characters, from text that may be stored or shown. */
  redact: (text: string, shortest?: number) => string;
}

/** Fills each `${NAME}` from the environment, in the headers and in an address. No error here repeats a header's value. */
export function resolveHeaders(templates: Record<string, string>, address = ''): ResolvedHeaders & { address: string } {
  const headers = new Headers({ 'content-type': 'application/json' });
  const secrets = new Map<string, string>();
  const fill = (template: string, user: string, encode: (secret: string) => string = String): string =>
    template.replace(VARIABLE, (placeholder, variable: string) => {
      const secret = process.env[variable]?.trim();
      if (!secret) throw new UserError(`${user} needs the environment variable ${variable}, which is not set.`);
      noteSecret(secret, placeholder);
      secrets.set(secret, placeholder).set(encode(secret), placeholder);
      return encode(secret);
    });
  const filledAddress = fill(address, 'the url', encodeURIComponent);
  for (const [header, template] of Object.entries(templates)) {
    const value = fill(template, `the header "${header}"`);
    try {
      headers.set(header, value);
    } catch {
      throw new UserError(`the header "${header}" has a character that HTTP does not allow, in its name or its value.`);
    }
  }
  const longestFirst = [...secrets].sort(([a], [b]) => b.length - a.length);
  return {
    headers,
    address: filledAddress,
    redact: (text, shortest = 0) =>
      longestFirst
        .filter(([secret]) => secret.length >= shortest)
        .reduce((safe, [secret, placeholder]) => safe.split(secret).join(placeholder), text),
  };
}
