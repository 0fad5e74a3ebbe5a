// Writes requests.jsonl: everyday requests with no constraints, for the model to draft answers to.
import { pick, random, word, writeRows } from '../chance.js';

const list = (text) => text.split(/,\s+/);

const TOPICS = list(`beekeeping, the water cycle, a lighthouse keeper, saving for retirement, the Roman Empire,
  sourdough bread, a lost dog, electric cars, jazz, learning Spanish, the moon landing, a rainy Sunday, coral reefs,
  working from home, chess, a new coffee shop, volcanoes, the printing press, marathon training, a haunted library,
  recycling, the stock market, a trip to Portugal, black holes, first aid, a school science fair, video games,
  the Silk Road, public transport, growing tomatoes, a robot gardener, sleep, the French Revolution, photography,
  a family reunion, machine learning, penguins, buying a first house, Shakespeare, a camping trip, solar power,
  friendship, the immune system, a bicycle repair shop, ancient Egypt, social media, a birthday party, rainforests,
  job interviews, the Olympic Games, tea, a dragon who is afraid of heights, online privacy, the piano, earthquakes,
  a small bakery, meditation, the Wright brothers, basketball, moving to a new city, dinosaurs, inflation,
  a wedding in the mountains, Python programming, the Arctic, homework, a pirate ship, healthy breakfasts, museums,
  Marie Curie, a noisy neighbour, deserts, running a small business, the internet, autumn, a talking cat, vaccines,
  city parks, time travel, teamwork, the Amazon river, a used laptop, democracy, pizza, an old clock, whales,
  time management, Mount Everest, a charity concert, farming, the alphabet, a snowstorm, yoga, bridges, Mars,
  a new pair of running shoes, customer service, medieval castles, chocolate, being a nurse, gravity, a night train`);

const WRITINGS = list(`a poem, a short story, a blog post, an essay, an email to a colleague, a letter to a friend,
  a product description, an advertisement, a speech, a song, a limerick, a riddle, a joke, a tweet, a news article,
  a summary, a review, a dialogue, a proposal, a report, an outline, a lesson plan, a press release, a diary entry,
  a cover letter that mentions my interest, a funny rap, a travel guide, a quiz, a paragraph, a social media post`);

const REQUESTS = [
  '{Write|Write|Write|Please write|Compose|Create|Draft|Give me|Come up with} $writing {about|about|on} $topic$detail.',
  '{Write|Write|Generate|Make|I need|I would like|Help me write} $writing {about|on the subject of} $topic$detail.',
  '{Can|Could|Would} you {write|put together|help me with} $writing about $topic$detail?',
  '{Tell me about|Explain|Describe|Say something interesting about|Give me some advice about} $topic$detail.',
  '{What should I know about|What is so special about|Why do people care about|What do you think of} $topic?',
  '{What are the pros and cons of|What are some facts about|How would you describe|What is the story of} $topic?',
  '{Compare|What is the difference between|Explain the link between} $topic and $other.',
  '{Rewrite|Expand|Improve|Critique|Continue} {this|the following} {sentence|text}: "I {never|often|once} thought about $topic, {but|and} now I prefer $other."',
  '{Suggest|Brainstorm|List} {a few|some} {names for a podcast|ideas for a talk|questions for a class} about $topic.',
];

const DETAIL =
  '{||||| for children| for beginners| for my {boss|students|grandmother|team}| in a {formal|casual|cheerful|serious} tone| that {is funny|sounds professional|mentions $other}}';
const OPENING = [
  'I am {a teacher|a student|a manager|a parent|a writer|new to this}.',
  'My {friend|sister|boss|club} {asked me for help|has a deadline tomorrow|loves this subject}.',
  '{You are|Pretend that you are|Imagine you are} {a journalist|a historian|a tour guide|a poet|an expert}.',
  'We are {planning an event|starting a newsletter|making a website} {next month|this week|for our town}.',
];

const requests = new Set();
while (requests.size < 1500) {
  const values = { writing: pick(WRITINGS), topic: pick(TOPICS), other: pick(TOPICS) };
  const request = word(REQUESTS, { ...values, detail: word(DETAIL, values) });
  requests.add(random() < 0.25 ? `${word(OPENING)} ${request}` : request);
}
writeRows(
  'requests.jsonl',
  [...requests].map((prompt) => ({ prompt })),
);
