import { UserError } from '../../../util/errors.js';
import { HIDDEN, noteIfSecret, secretMask, SHORTEST_KNOWN, withoutScheme } from '../../../util/secrets.js';

const VARIABLE = /\$\{(\w+)\}/g;

export interface Access {
  headers: Headers;
  /** A server's complaint may repeat what it was sent, and any of that may be a key. */
  hideSent: (text: string) => string;
}

/** Fills each `${NAME}` from the environment, in the headers and in an address. No error here repeats a header's value. */
export function resolveHeaders(templates: Record<string, string>, url: string): Access & { address: string } {
  const headers = new Headers({ 'content-type': 'application/json' });
  const sent: [value: string, standIn: string][] = [];
  const fill = (template: string, name: string, user: string, encode: (secret: string) => string = String): string => {
    if (!template.match(VARIABLE)) {
      noteIfSecret(name, template);
      if (withoutScheme(template).length >= SHORTEST_KNOWN) sent.push([withoutScheme(template), HIDDEN]);
    }
    return template.replace(VARIABLE, (placeholder, variable: string) => {
      const value = process.env[variable]?.trim();
      if (!value) throw new UserError(`${user} needs the environment variable ${variable}, which is not set.`);
      for (const own of [name, variable]) noteIfSecret(own, value, placeholder);
      sent.push([value, placeholder]);
      return encode(value);
    });
  };
  for (const [name, value] of new URLSearchParams(url.split('?')[1])) fill(value, name, 'the url');
  const address = url.replace(VARIABLE, (placeholder) => fill(placeholder, '', 'the url', encodeURIComponent));
  for (const [header, template] of Object.entries(templates)) {
    const value = fill(template, header, `the header "${header}"`);
    try {
      headers.set(header, value);
    } catch {
      throw new UserError(`the header "${header}" has a character that HTTP does not allow, in its name or its value.`);
    }
  }
  return { headers, address, hideSent: secretMask(sent) };
}
