import type { Alias, Document, Node } from 'yaml';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { isAlias, isMap, isScalar, isSeq, LineCounter, parseDocument, visit } from '../util/libraries/yaml.js';
import { packagePath } from '../util/paths.js';
import { assign, originOf } from './origins.js';
import type { Origin } from './origins.js';

// Far above any real recipe. Values are counted after aliases expand.
export const LONGEST_TEXT = 1_000_000;
const MOST_VALUES = 100_000;
export const DEEPEST = 32;

/** Tabs cannot indent YAML. Where only tabs indent, their meaning is plain, so they become spaces. */
function withoutTabIndents(text: string): string {
  if (!/^\t/m.test(text) || /^ +\S/m.test(text)) return text;
  return text.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length));
}

/** Text copied from a web page has no-break spaces, which YAML takes neither as indentation nor after a key. */
function withPlainSpaces(text: string): string {
  return text.replace(/^(?:[ \u00a0]|-(?=\s))*(?:[\w-]+:\u00a0+)?/gm, (start) => start.replaceAll('\u00a0', ' '));
}

/** In one walk. The library's own `resolve` walks the whole document for each alias. */
function aliasTargets(document: Document): Map<Alias, Node | undefined> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

function documentOf(text: string) {
  const lineCounter = new LineCounter();
  const plain = withoutTabIndents(withPlainSpaces(text.replace(/\r\n?/g, '\n')));
  // For `uniqueKeys`, the library compares each key with every other.
  return { document: parseDocument(plain, { lineCounter, prettyErrors: false, uniqueKeys: false }), lineCounter };
}

// A file of demos is read again for each option that a recipe extends.
const SHIPPED = packagePath('recipes');
const shipped = new Map<string, ReturnType<typeof documentOf>>();

/** Parses YAML into plain data whose every key knows its line. Text from a flag has no lines worth naming. */
export function parseYaml(text: string, source: Origin, numberLines = true): unknown {
  if (text.length > LONGEST_TEXT) throw new UserError(`a recipe may have at most ${LONGEST_TEXT} characters.`, source);
  const { document, lineCounter } = shipped.get(text) ?? documentOf(text);
  if (source.file.startsWith(SHIPPED)) shipped.set(text, { document, lineCounter });
  const originAt = (offset = 0): Origin =>
    numberLines ? { ...source, line: lineCounter.linePos(offset).line } : source;
  const [error] = [...document.errors, ...document.warnings];
  if (error?.code === 'MULTIPLE_DOCS')
    throw new UserError('a second YAML document starts here, but a recipe is one.', originAt(error.pos[0]));
  if (error?.code === 'RESOURCE_EXHAUSTION')
    throw new UserError(`a recipe may nest at most ${DEEPEST} deep.`, originAt(error.pos[0]));
  if (error) throw new UserError(`not valid YAML: ${error.message}.`, originAt(error.pos[0]));

  let targets: ReturnType<typeof aliasTargets> | undefined;
  let values = 0;
  const convert = (node: unknown, depth: number): unknown => {
    const here = originAt((node as Node | null)?.range?.[0]);
    if (++values > MOST_VALUES)
      throw new UserError(`with its aliases expanded, a recipe may have at most ${MOST_VALUES} values.`, here);
    if (depth > DEEPEST) throw new UserError(`a recipe may nest at most ${DEEPEST} deep.`, here);
    if (isAlias(node)) {
      const target = (targets ??= aliasTargets(document)).get(node);
      if (!target) throw new UserError(`no anchor is named "${node.source}". Quote text that starts with *.`, here);
      return convert(target, depth + 1);
    }
    if (isSeq(node)) {
      const list: unknown[] = [];
      node.items.forEach((item, index) =>
        assign(list, index, convert(item, depth + 1), originAt((item as Node).range?.[0])),
      );
      return list;
    }
    if (!isMap(node)) return isScalar(node) ? node.value : null;
    const map = {};
    const names = new Set<string>();
    const included: unknown[] = [];
    for (const { key, value } of node.items) {
      const origin = originAt((key as Node | null)?.range?.[0]);
      if (!isScalar(key)) throw new UserError('a key must be plain text. Quote a value that starts with {.', origin);
      const name = String(key.value);
      if (name in Object.prototype) throw new UserError(`"${name}" cannot be a key.`, origin);
      if (names.has(name))
        throw new UserError(`not valid YAML: "${name}" is here twice, but keys must be unique.`, origin);
      names.add(name);
      if (name === '<<') included.push(...[convert(value, depth + 1)].flat());
      else assign(map, name, convert(value, depth + 1), origin);
    }
    // `<<: *anchor` supplies the keys that the map itself lacks.
    for (const other of included) {
      if (!isRecord(other)) throw new UserError('"<<" takes a map, or a list of maps.', here);
      for (const [name, value] of Object.entries(other))
        if (!(name in map)) assign(map, name, value, originOf(other, name));
    }
    return map;
  };
  return convert(document.contents, 0);
}
