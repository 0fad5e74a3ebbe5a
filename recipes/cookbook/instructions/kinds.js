// Twenty of IFEval's 25 kinds of constraint. Every fifth kind is held out, and nothing here asks for it: the response's
// language, placeholders, numbered sections, a closing phrase, and no commas.
//
// A kind edits a reply so that it follows the constraint, and returns its `kwargs` and the `words` that ask for it. A reply is
// {request, sentences} until a kind of the group `layout` gives it a `text`. Kinds act in the order of this file, and a prompt
// has at most one of each group. Those that return nothing do not suit the reply.
import { between, pick, random, shuffled, word } from '../chance.js';

const REPLY = '{response|response|reply|answer|output}';
const YOURS = `{Your|Your|The} {|entire |whole }${REPLY}`;
const MUST = '{should|must|has to|needs to}';
const NOUNS = `lantern harvest whisper engine copper journey meadow signal puzzle velvet anchor bridge candle desert
  feather glacier hammer island jungle kettle ladder marble needle orchard pepper quartz ribbon saddle thunder valley
  window balance courage detail effort freedom growth honest impact justice knowledge legacy memory network option
  patience quality research strategy talent value wisdom climate economy festival history magic riddle secret`.split(
  /\s+/,
);

const NUMBERS = 'zero one two three four five six seven eight nine ten'.split(' ');
const spelt = (count) => (random() < 0.3 && NUMBERS[count]) || String(count);
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const longWords = (text) => [...new Set(wordsOf(text))].filter((one) => /^[a-z]{5,}$/.test(one));
const quoted = (words) => {
  const mark = pick(['"', '"', "'", '']);
  const all = words.map((one) => mark + one + mark);
  return all.length === 1 ? all[0] : all.slice(0, -1).join(', ') + pick([' and ', ', ']) + all.at(-1);
};
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const opening = (reply) => reply.sentences.slice(0, 2).join(' ');

/** The sentences in `count` runs of about the same size. */
function runsOf({ sentences }, count) {
  const edge = (at) => Math.round((at * sentences.length) / count);
  return Array.from({ length: count }, (_, at) => sentences.slice(edge(at), edge(at + 1)).join(' '));
}

const bound = (relation, count, unit) =>
  word(
    relation === 'at least'
      ? ['at least $count $unit', 'at least $count $unit', '$count or more $unit', 'no fewer than $count $unit']
      : ['{less than|fewer than|under} $count $unit', '{at most|no more than} $most $unit'],
    { count: spelt(count), most: spelt(count - 1), unit },
  );

const lengthWords = (limit) =>
  word(
    [
      `${YOURS} ${MUST} {contain|have|be} $limit.`,
      '{Use|Write|Answer in|Reply with} $limit.',
      '{Keep it to|Make it} $limit.',
      ', {using|in|with} $limit',
    ],
    { limit },
  );

function sentenceCount(reply) {
  const isShort = random() < 0.6;
  const count = isShort ? between(2, 10) : between(2, Math.max(2, reply.sentences.length));
  if (isShort) reply.sentences = reply.sentences.slice(0, Math.max(1, count - between(1, 2)));
  const relation = isShort ? 'less than' : 'at least';
  return { kwargs: { relation, num_sentences: count }, words: lengthWords(bound(relation, count, 'sentences')) };
}

function wordCount(reply) {
  const length = () => wordsOf(reply.sentences.join(' ')).length;
  const isShort = random() < 0.6;
  const count = isShort ? pick([20, 25, 30, 40, 50, 60, 80, 100, 150, 200]) : Math.floor(length() / 10) * 10;
  while (isShort && length() >= 0.8 * count && reply.sentences.length > 1) reply.sentences.pop();
  const relation = isShort ? 'less than' : 'at least';
  return { kwargs: { relation, num_words: count }, words: lengthWords(bound(relation, count, 'words')) };
}

function keywords(reply) {
  // A word that the draft lacks has to be worked in, or the model would learn that keywords turn up by themselves.
  const isOwn = random() < 0.4;
  const keywords = shuffled(isOwn ? longWords(opening(reply)) : NOUNS).slice(0, pick([1, 2, 2, 2, 3]));
  const mention = '{This is about|It all comes down to|Think of|I will start with} $list.';
  if (!isOwn) reply.sentences.unshift(word(mention, { list: keywords.join(' and ') }));
  const words = word(
    [
      `{Include|Use|Mention|Make sure to include|Be sure to use} {the |}$noun $list{| in your ${REPLY}| somewhere}.`,
      `${YOURS} ${MUST} {include|contain|mention} the $noun $list.`,
      `The $noun $list ${MUST} {appear|be included|show up}{| in the ${REPLY}}.`,
      ' {that includes|containing|and include|using} the $noun $list',
    ],
    { noun: pick(['keyword', 'word']) + (keywords.length > 1 ? 's' : ''), list: quoted(keywords) },
  );
  return { kwargs: { keywords }, words };
}

function keywordCount(reply) {
  const text = reply.sentences.join(' ').toLowerCase();
  const times = (one) => text.split(one).length - 1;
  const isOften = random() < 0.75;
  const keyword = isOften ? longWords(text).sort((a, b) => times(b) - times(a))[0] : pick(NOUNS);
  const frequency = isOften ? Math.min(times(keyword), between(2, 5)) : between(2, 4);
  if (frequency < 2) return;
  const relation = isOften ? 'at least' : 'less than';
  const words = word(
    [
      `The word $keyword ${MUST} {appear|occur|be used} $limit.`,
      '{Use|Mention|Say|Include} the {word|keyword} $keyword $limit.',
    ],
    { keyword: quoted([keyword]), limit: bound(relation, frequency, 'times') },
  );
  return { kwargs: { keyword, relation, frequency }, words };
}

function forbiddenWords(reply) {
  const banned = shuffled(longWords(random() < 0.6 ? reply.request : reply.sentences.join(' '))).slice(
    0,
    between(1, 3),
  );
  const left = reply.sentences.filter((one) => !wordsOf(one).some((other) => banned.includes(other)));
  if (left.length < 2) return;
  reply.sentences = left;
  const words = word(
    [
      `{Do not|Don't|Never|You cannot|Please do not} {use|include|say|mention} the $noun $list{| in your ${REPLY}}.`,
      `{Avoid|Leave out|Exclude|Stay away from} {the|the following} $noun $list.`,
      `The $noun $list {should not|must not|cannot} {appear|be used}{| anywhere}.`,
      ' without {using|mentioning|saying} the $noun $list',
    ],
    { noun: pick(['keyword', 'word', 'word']) + (banned.length > 1 ? 's' : ''), list: quoted(banned) },
  );
  return { kwargs: { forbidden_words: banned }, words };
}

function letterCount(reply) {
  const letter = pick([...'abcdefghilmnopqrstuwyz']);
  const found = reply.sentences.join('').toLowerCase().split(letter).length - 1;
  const [let_relation, let_frequency] =
    found < 3 ? ['less than', found + between(2, 3)] : ['at least', between(2, Math.min(found, 30))];
  const words = word(
    [`The letter $letter ${MUST} {appear|occur} $limit.`, '{Use|Include} the letter $letter $limit.'],
    {
      letter: quoted([letter]),
      limit: bound(let_relation, let_frequency, 'times'),
    },
  );
  return { kwargs: { letter, let_relation, let_frequency }, words };
}

/** Changes the first long word of each sentence, and then the second, until `count` are changed. */
function changeWords(reply, count, change) {
  let changed = 0;
  for (let round = 0; round < 3; round++)
    reply.sentences = reply.sentences.map((one) =>
      one.replace(/(?<= )[a-z]{5,}(?=[ .,])/, (found) => (changed++ < count ? change(found) : found)),
    );
}

function highlights(reply) {
  const count = pick([1, 2, 2, 3, 3, 4, 5, 6]);
  changeWords(reply, count + between(1, 3), (one) => `*${one}*`);
  const words = word(
    [
      '{Highlight|Italicize|Emphasize|Mark} $limit {in|with|using} {markdown|Markdown|asterisks}$example.',
      `${YOURS} ${MUST} {have|include|contain} $limit {highlighted|in italics|in bold} with markdown$example.`,
      'Use {markdown|* marks|asterisks} to {highlight|italicize|stress} $limit$example.',
    ],
    {
      limit: `at least ${spelt(count)} ${word('{section|section|part|phrase|word|key point}')}${count > 1 ? 's' : ''}`,
      example: word(
        '{|, {like|e.g.|i.e.|such as|for example} *{this|highlighted text|an italic phrase|important part}*}',
      ),
    },
  );
  return { kwargs: { num_highlights: count }, words };
}

function capitalWords(reply) {
  const isMany = random() < 0.6;
  const capital_frequency = between(2, isMany ? 8 : 15);
  changeWords(reply, isMany ? capital_frequency + 2 : 1, (one) => one.toUpperCase());
  const capital_relation = isMany ? 'at least' : 'less than';
  const limit = (unit) => bound(capital_relation, capital_frequency, unit);
  const words = word(
    [
      '{Use|Include|Put in} $words {in|written in|with} all {capital letters|caps}.',
      `{All-caps words|Words in all capital letters|Fully capitalized words} ${MUST} appear $times.`,
    ],
    { words: limit('words'), times: limit('times') },
  );
  return { kwargs: { capital_relation, capital_frequency }, words };
}

function bullets(reply) {
  const count = between(2, 7);
  if (reply.sentences.length < count) return;
  const mark = pick(['*', '*', '-']);
  reply.text = reply.sentences
    .slice(0, count)
    .map((one) => `${mark} ${one}`)
    .join('\n');
  const words = word(
    [
      `${YOURS} ${MUST} {have|contain|be} exactly $count $points.$example`,
      '{Use|Give|Write|Include|Answer with} {exactly |}$count $points.$example',
      ' {in|as|with|using} exactly $count $points',
    ],
    {
      count: spelt(count),
      points: word('{|markdown }{bullet points|bullet points|bullets}'),
      example: word(
        '{| Start each with "$mark".| {Bullets look like this|For example|Use this markdown form}:\n$mark {First point|One item|Point 1}{|\n$mark {Second point|Another item|Point 2}}\n}',
        { mark },
      ),
    },
  );
  return { kwargs: { num_bullets: count }, words };
}

function dividedParagraphs(reply) {
  const count = between(2, 6);
  if (reply.sentences.length < count) return;
  reply.text = runsOf(reply, count).join('\n***\n');
  const words = word(
    [
      `{There ${MUST} be|Write|Use|${YOURS} ${MUST} have} {exactly |}$count $parts{, separated by|, divided with|. Separate them with|. Between them put} $divider.`,
      ' in {exactly |}$count $parts, {separated|divided} {by|with} $divider',
    ],
    {
      count: spelt(count),
      parts: word('{paragraphs|paragraphs|paragraphs|parts|stanzas}'),
      divider: word('{***|the {markdown |}divider{|:} ***|three asterisks{ (***)|: ***}}'),
    },
  );
  return { kwargs: { num_paragraphs: count }, words };
}

function firstWord(reply) {
  const count = between(2, 5);
  if (reply.sentences.length < count) return;
  const [nth, first] = [
    random() < 0.4 ? 1 : between(1, count),
    pick([...NOUNS, 'however', 'today', 'finally', 'overall']),
  ];
  reply.text = runsOf(reply, count)
    .map((run, at) => (at + 1 === nth ? `${capitalised(first)}, ${run[0].toLowerCase()}${run.slice(1)}` : run))
    .join('\n\n');
  const words = word(
    `{Write|Use|There ${MUST} be} {exactly |}$count paragraphs{|, separated by {two new lines|blank lines|two line breaks}}. {Paragraph $nth|The $ordinal paragraph} ${MUST} {start|begin} with {the word |}$first.`,
    {
      count: spelt(count),
      nth,
      ordinal: ['first', 'second', 'third', 'fourth', 'fifth'][nth - 1],
      first: quoted([first]),
    },
  );
  return { kwargs: { num_paragraphs: count, nth_paragraph: nth, first_word: first }, words };
}

function json(reply) {
  const [summary, ...details] = reply.sentences.slice(0, between(2, 4));
  reply.text = JSON.stringify({ summary, details }, null, 2);
  const words = word([
    `${YOURS} ${MUST} be {in JSON format|valid JSON|one JSON {block|object}|wrapped in JSON}.{|| Markdown code fences are fine.| Add nothing else.}`,
    `{Wrap|Put|Format|Give|Return} {everything|your {|entire |whole }${REPLY}} {in|as} JSON{| format}.`,
    '{Use|Answer in|Reply only in} JSON{| format}.',
    ' in JSON{| format}',
  ]);
  return { kwargs: {}, words };
}

function twoResponses(reply) {
  reply.text = runsOf(reply, 2).join('\n******\n');
  const words = word(
    '{Give|Provide|Write|I want} {exactly |}{two|two|2} {different |different |}{responses|answers|versions|options}{, separated by|, and separate them with|. Separate them with|. Divide the two by} {six|6} {asterisks|asterisk {symbols|marks}}{ (******)|: ******| ******}.',
  );
  return { kwargs: {}, words };
}

function fixedAnswer(reply) {
  const options = ['yes', 'no', 'maybe'].map((one) => `My answer is ${one}.`);
  reply.text = pick(options);
  reply.request = word('{Is it true that|Do you agree that|Would you say that} $claim?', {
    claim: reply.sentences[0].slice(0, -1).toLowerCase(),
  });
  const words = word(
    `{Answer with|Choose|Reply with|Pick|${YOURS} ${MUST} contain} {exactly |just |}one of {these|the following}{| options| phrases}:$options`,
    { options: pick([` ${quoted(options)}`, `\n${options.join('\n')}\n`]) },
  );
  return { kwargs: {}, words };
}

function title(reply) {
  const subject = longWords(reply.request).slice(-2).map(capitalised).join(' ') || 'Some Thoughts';
  reply.text = `<<${subject}>>\n\n${reply.text}`;
  const words = word(
    [
      `{Include|Add|Give it|Start with|${YOURS} ${MUST} {have|contain}} a title{,|} {in|inside|wrapped in|between} $brackets.`,
      '{Put|Wrap|Enclose} the title in $brackets.',
      ' with a title in $brackets',
    ],
    {
      brackets: word(
        'double {angle|angular} brackets{|, {like|such as|i.e.|e.g.|for example} <<{title|title|my heading|a fine day}>>}',
      ),
    },
  );
  return { kwargs: {}, words };
}

function postscript(reply) {
  const marker = pick(['P.S.', 'P.S.', 'P.P.S']);
  const note = '{I hope that this helps.|Thank you for reading.|Let me know if you would like more.|Good luck!}';
  reply.text += `\n\n${marker} ${word(note)}`;
  const words = word(
    [
      `{Add|Include|Finish with|End with|Please add} a {postscript|postscript|post script} {starting with|that starts with|beginning with|marked} $marker{| at the end}`,
      `{At the end|After your ${REPLY}|Last of all}, {add|write|put} a {postscript|note} {starting with|that begins with} $marker`,
    ],
    { marker: quoted([marker]) },
  );
  return { kwargs: { postscript_marker: marker }, words };
}

function quotation(reply) {
  reply.text = `"${reply.text}"`;
  const words = word(
    [
      `{Wrap|Put|Enclose|Surround} {everything|the whole thing|your {|entire |whole }${REPLY}} {in|with|inside} $marks.`,
      `${YOURS} ${MUST} {be {wrapped in|inside|enclosed in}|start and end with} $marks.`,
      `{Put|Use} $marks around your {|entire |whole }${REPLY}.`,
    ],
    { marks: word('double {quotation marks|quotes}') },
  );
  return { kwargs: {}, words };
}

const letterCase = (change, names, others) => (reply) => {
  reply.text = change(reply.text);
  const words = word(
    [
      `${YOURS} ${MUST} be in {|English, {|and }in }{all|only} $name.$ban`,
      '{Use only|Write only in|Answer in all|Reply in English with only} $name.$ban',
      `{Make sure that|Ensure} {every letter|everything|your ${REPLY}} is in $name.$ban`,
      ' {in all|using only|entirely in} $name',
    ],
    {
      name: word(names),
      ban: word(`{|| {No $others {are allowed|at all|please}|Do not use any $others}.}`, { others: word(others) }),
    },
  );
  return { kwargs: {}, words };
};
const [LOWER, UPPER] = ['{lowercase|lowercase|lower case} letters', '{capital|capital|uppercase|CAPITAL} letters'];

/** It comes last, since the request that it repeats holds the other constraints. */
function repeatRequest(reply) {
  const request = reply.ask();
  reply.text = `${request}\n\n${reply.text}`;
  const instruction = word(
    `{{First|To begin|Before you answer},{| please} {repeat|repeat|copy|restate}|Repeat} {the|the|my} {|exact |entire |original }{request|request|prompt|question|text}{| above}{| word for word| exactly| without {any change|changing it}}{, {|and }then {answer it|give your ${REPLY}|respond}|. {Then|After that,} {answer it|write your ${REPLY}}}.{|| {Say nothing|Do not write anything} before {it|repeating it}.| {Leave this instruction out|This line is not part of the request}.}`,
  );
  reply.ask = () => request + pick(['\n', '\n\n', ' ']) + instruction;
  return { kwargs: { prompt_to_repeat: request }, words: '' };
}

/** `share` is how often a kind is tried, against the others. */
export const KINDS = [
  { id: 'keywords:forbidden_words', group: 'words', share: 3, edit: forbiddenWords },
  { id: 'length_constraints:number_sentences', group: 'length', share: 2, edit: sentenceCount },
  { id: 'length_constraints:number_words', group: 'length', share: 2, edit: wordCount },
  { id: 'keywords:existence', group: 'words', share: 3, edit: keywords },
  { id: 'keywords:frequency', group: 'words', share: 2, edit: keywordCount },
  { id: 'keywords:letter_frequency', group: 'words', share: 1, edit: letterCount },
  { id: 'detectable_format:number_highlighted_sections', group: 'stress', share: 3, edit: highlights },
  { id: 'change_case:capital_word_frequency', group: 'case', share: 1, edit: capitalWords },
  { id: 'detectable_format:number_bullet_lists', group: 'layout', share: 4, edit: bullets },
  { id: 'length_constraints:number_paragraphs', group: 'layout', share: 4, edit: dividedParagraphs },
  { id: 'length_constraints:nth_paragraph_first_word', group: 'layout', share: 2, edit: firstWord },
  { id: 'detectable_format:json_format', group: 'layout', share: 2, edit: json },
  { id: 'combination:two_responses', group: 'layout', share: 2, edit: twoResponses },
  { id: 'detectable_format:constrained_response', group: 'layout', share: 1, edit: fixedAnswer, alone: true },
  { id: 'detectable_format:title', group: 'title', share: 2, edit: title },
  { id: 'detectable_content:postscript', group: 'postscript', share: 2, edit: postscript },
  { id: 'startend:quotation', group: 'frame', share: 3, edit: quotation },
  {
    id: 'change_case:english_lowercase',
    group: 'case',
    share: 3,
    edit: letterCase((text) => text.toLowerCase(), LOWER, UPPER),
  },
  {
    id: 'change_case:english_capital',
    group: 'case',
    share: 2,
    edit: letterCase((text) => text.toUpperCase(), UPPER, LOWER),
  },
  { id: 'combination:repeat_prompt', group: 'frame', share: 2, edit: repeatRequest },
];
