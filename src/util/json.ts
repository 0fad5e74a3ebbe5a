/** Undefined where the text is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|[-\d][\d.eE+-]*/g;
const HIDDEN_FLOAT = /"\\u0000float ([\d.eE+-]+)"/g;

/**
 * Edits a file that Python reads, where 1.0 is no 1: transformers refuses an int in some fields of a config. So `edit` is
 * shown such numbers as opaque strings, and they are written back as they were.
 */
export function editJson(text: string, edit: (json: Record<string, unknown>) => unknown): string {
  const hidden = text.replace(STRING_OR_NUMBER, (token) =>
    /[.e]/i.test(token) && Number.isInteger(Number(token)) ? `"\\u0000float ${token}"` : token,
  );
  const edited = edit(JSON.parse(hidden) as Record<string, unknown>);
  return JSON.stringify(edited, null, 2).replace(HIDDEN_FLOAT, '$1');
}
