// The words with which a completion declares, replaces or hedges an answer, in the languages that models are tested in.

export const anyOf = (list: string): string => `(?:${list.trim().split(/,\s+/).join('|')})`;
/** `\b` knows only ASCII. Scripts that put no space between words need no boundary. */
export const words = (spaced: string, unspaced: string): string =>
  String.raw`(?:(?<![a-zà-ɏа-я])${anyOf(spaced)}(?![a-zà-ɏа-я])|${anyOf(unspaced)})`;

/** "Answer" in the languages that write one and a half as `1,5`. */
export const COMMA_LANGUAGE_ANSWER = anyOf(`respuesta, réponse, (?:end)?antwort, (?:end)?ergebnis, resposta, risposta,
  antwoord, ответ, відповідь, odpowiedź, cevap, đáp án, đáp số, jawaban(?:nya)?`);
const FINAL = anyOf('finale?, correcta, correcte, correta, corretta, cuối cùng, akhir(?:nya)?, la mwisho');
export const IS = anyOf('es, est(?: de)?, ist, lautet, beträgt, é, è, is, to, là, adalah, ni, равен, будет');

/** "The answer is" in other languages than English, up to where the answer starts. For the flag `i`. */
export const FOREIGN_ANSWER_CUE = anyOf(String.raw`
  (?:${COMMA_LANGUAGE_ANSWER}|jibu)(?: ${FINAL})?\*{0,2}(?: ${IS}(?=[\s:*])|\s?:| [—–-](?= )),
  (?:答案|答え|回答|정답|답)\*{0,2}(?:(?:应该?|就)?[是为為]|[は은]| ?[:：]), (?<![^\s。，*])答[:：],
  คำตอบ(?:สุดท้าย)? ?(?:คือ|:), (?:উত্তর(?:টি)?|उत्तर)(?: (?:হলো?|হচ্ছে|है)| ?[:ঃ]|(?= [\d০-৯०-९])),
  (?:సమాధానం|జవాబు)(?: ?:|(?= [\d౦-౯])), (?:الإجابة|الجواب)(?: النهائية?)?(?: ه[يو]| ?:)`);

const FAULT = anyOf(`wrong, incorrect, mistaken?, error, forgot, miscalculated, miscounted, misread`);
/** `That is wrong` and `I forgot` own a fault. `It would be a mistake` and `a student who forgot` do not. */
const OWNED = String.raw`(?:^|[.!,:\n])\W{0,8}|(?:\b(?:I|we|my|our|is|was|seems|made|found|been|contains|for the)|'s) (?:\w{1,12} ){0,2}`;

/** What came before was a mistake. */
export const CORRECTION = new RegExp(
  words(
    `wait, hmm+, actually, oops, sorry, no(?=[,.!:]), rather(?! than), instead(?! of), (?=${FAULT})(?<=${OWNED})${FAULT},
    correction, corrected, (?:that|this)(?:'s| is) not (?:right|correct), I (?:meant?|missed|left out|overlooked), (?:scratch|make) that, but(?=\\W*$),
    on second thoughts?, espera, perdón, attendez, attends, erreur, warte, fehler, falsch, подожди(?:те)?, стоп, ошиб[а-я]+`,
    '等等, 不对, 错了, 错误, 更正, 待って, 間違, 訂正',
  ),
  'i',
);

/** What comes next is the result of what came before. */
export const CONCLUSION = new RegExp(
  words(
    'so, thus, hence, total, altogether, therefore, final(?:ly)?, correct answer, donc, entonces, por lo tanto, daher, итак',
    '所以, 因此, 最终, したがって, よって',
  ),
  'i',
);

/** What comes next is a second guess. */
export const DOUBT = new RegExp(
  words(
    `or(?! rather), either, maybe, perhaps, possibl[ey], possibility, probably, likely, plausible, alternative(?:ly)?, otherwise,
    else, depending, could, might, may, can (?:also )?be, candidates?, guess, common (?:mistake|error), (?:some|others|would) say, rejects?,
    (?:not|and|earlier|previous)(?=\\W*$), o(?= ), ou, oder, oppure, au(?= \\W*$), или, либо, quizás?, tal vez,
    peut-être, vielleicht, возможно, может`,
    '或, 可能, 也许, または, あるいは, かもしれ, 또는, หรือ, অথবা, లేదా',
  ),
  'i',
);

/** What comes next stands beside what came before, as a second guess, a second case or a second part. */
export const ALTERNATIVE = new RegExp(
  `${DOUBT.source}|${words('if, unless, also, other, another, second(?! thought)', '另一')}`,
  'i',
);

/** The heading of a new question, or the label of a new turn. */
export const QUESTION_LABEL =
  anyOf(`Q, Question, QUESTION, Problem, PROBLEM, Exercise, Example, Instruction, [Uu]ser, USER, Human,
  (?:New|Next) [Qq]uestion, (?:New|Next) [Pp]roblem, Pregunta, Problema, Pergunta, Domanda, Frage, Aufgabe, Вопрос, Задача,
  Swali, 问题, 题目, 問題, 質問, 질문, 문제, โจทย์, คำถาม, প্রশ্ন, ప్రశ్న, प्रश्न`);
