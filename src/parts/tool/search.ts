import type { Static } from '@sinclair/typebox';
import type { Passage } from '../../data/corpus.js';
import { standInOf } from '../../data/generated.js';
import { dialectOptions } from '../../data/read/dialect.js';
import { fillTemplate, placeholdersOf } from '../../data/template.js';
import { UserError } from '../../util/errors.js';
import { deriveSeed } from '../../util/random.js';
import { silentReporter } from '../../util/reporter.js';
import { Choice, Count, definePart, OptionalMap, Options, Path, Positive, Type, Whole } from '../define.js';
import type { PartContext } from '../define.js';
import { oneText } from '../shared/episode/protocol.js';
import { revisionOption } from '../shared/judge/options.js';
import type { Found, Retriever } from '../shared/retrieval/types.js';

const column = (description: string) => Type.Optional(Type.String({ minLength: 1, description }));

const options = Options({
  corpus: Type.Optional(
    Type.Union([Choice(['hotpotqa', 'lab-facts']), Path('file')], {
      description: 'A file, a folder or a built-in name: see [agents.md](agents.md).',
    }),
  ),
  fields: Type.Optional(
    Options(
      { title: column("The column with a passage's title."), text: column('The column with its text.') },
      { description: 'Column names, where they are not the usual ones.' },
    ),
  ),
  characters: Type.Integer({ minimum: 50, default: 1200, description: 'A longer text is cut into several passages.' }),
  encoding: dialectOptions.encoding,
  url: Type.Optional(
    Type.String({ minLength: 1, description: "Instead of `corpus`: a retriever's address, such as Search-R1's." }),
  ),
  revision: revisionOption,
  headers: OptionalMap(
    Type.String(),
    'For `url`. `${NAME}` in a value is read from the environment, and is never stored.',
  ),
  timeout: Positive(60, 'For `url`: seconds a query.', 300),
  retries: Whole(
    5,
    'For `url`: further tries, within the time-out, after a lost connection or HTTP 408, 429, or 502 and above.',
  ),
  results: Count(3, 'Passages for each query.', 100),
  show: Type.Optional(
    Type.String({
      description: 'A passage, from `{rank}`, `{title}` and `{text}`. By default any title and a colon, then the text.',
    }),
  ),
  function: Type.String({ pattern: '^[A-Za-z_]\\w*$', default: 'search', description: 'What the policy calls it.' }),
  description: Type.String({
    default: 'Searches a collection of documents, and returns the passages that best match the query.',
    description: 'What the policy is told of it.',
  }),
});

async function openRetriever(settings: Static<typeof options>, part: PartContext): Promise<Retriever> {
  const { corpus, url, fields, characters, encoding } = settings;
  if (url !== undefined)
    return (await import('../shared/retrieval/served.js')).servedRetriever({ ...settings, url }, part);
  if (corpus === 'lab-facts') {
    const standIn = await standInOf(corpus);
    return { find: (query, _, { seed }) => standIn.search(query, seed) };
  }
  if (/^(?!hf:)\w+:\/\//.test(corpus!))
    throw new UserError(`a corpus is a path or an hf:// address. A retriever's address goes in "url".`);
  const supervision = { reporter: { ...silentReporter, warn: (message: string) => part.warn(message) } };
  const [{ PUBLIC_BENCHES }, { fetchPublicFile }, { openIndex }] = await Promise.all([
    import('../../data/catalog.js'),
    import('../../data/public-file.js'),
    import('../shared/retrieval/cached-index.js'),
  ]);
  const source = corpus === 'hotpotqa' ? await fetchPublicFile(PUBLIC_BENCHES.hotpotqa.file, supervision) : corpus!;
  return openIndex(source, { fields, characters, encoding }, supervision);
}

function shown({ title, text }: Passage, rank: number, template = title ? '{title}: {text}' : '{text}'): string {
  const values: Record<string, string> = { rank: String(rank), title, text };
  return fillTemplate(template, (name) => values[name]);
}

export default definePart({
  seam: 'tool',
  type: 'search',
  summary: 'Searches your corpus by BM25, or asks a retriever over HTTP. A call reports its `passages`, as hashes.',
  source: 'Search-R1 (Jin et al. 2025) for the HTTP interface',
  options,
  async create(settings, part) {
    if ((settings.corpus === undefined) === (settings.url === undefined))
      throw new UserError(`the tool "${part.name}" needs either a corpus or a url.`);
    const unknown = placeholdersOf(settings.show ?? '').find((name) => !['rank', 'title', 'text'].includes(name));
    if (unknown) throw new UserError(`show holds {${unknown}}, and a passage has only {rank}, {title} and {text}.`);
    const retriever = await openRetriever(settings, part);
    return {
      functions: [
        {
          name: settings.function,
          description: settings.description,
          parameters: oneText('query', 'The words to look for.'),
          async call({ query }, context) {
            const words = String(query).trim();
            const found: Found = words
              ? await retriever.find(words, settings.results, context)
              : { failure: 'The query is empty.' };
            if ('failure' in found) return { text: found.failure, failed: true, ...(found.outage && { outage: true }) };
            return {
              text: found.map((passage, at) => shown(passage, at + 1, settings.show)).join('\n') || 'No results.',
              info: { passages: found.map(({ title, text }) => deriveSeed(title, text).toString(36)) },
            };
          },
        },
      ],
      close: () => retriever.close?.(),
    };
  },
});
