// Markup is made only by the `html` tag, which escapes every value that is not itself markup.
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === null || content === undefined) return '';
  if (typeof content === 'object') return content.map(render).join('');
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Attribute values must be quoted. */
export function html(fixed: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(fixed.map((text, at) => text.replace(/\n\s*/g, '\n') + render(values[at])).join(''));
}

export function section(id: string, title: string, note: Content, body: Content): Markup {
  return html`<section id="${id}">
    <h2>${title}</h2>
    ${note && html`<p class="note">${note}</p>`}${body}
  </section>`;
}

/** `numeric` lists the columns that hold numbers. */
export function table(
  headings: readonly Content[],
  rows: readonly (readonly Content[])[],
  numeric: readonly number[] = [],
  footer?: readonly Content[],
): Markup {
  const kind = (column: number): string => (numeric.includes(column) ? 'number' : 'words');
  const head = headings.map((heading, column) => html`<th class="${kind(column)}">${heading}</th>`);
  const body = rows.map(
    (row) =>
      html`<tr>
        ${row.map((cell, column) => html`<td class="${kind(column)}">${cell}</td>`)}
      </tr>`,
  );
  return html`<div class="table">
    <table>
      <thead>
        <tr>
          ${head}
        </tr>
      </thead>
      <tbody>
        ${body}
      </tbody>
      ${
        footer &&
        html`<tfoot>
          <tr>
            ${footer.map((cell) => html`<td>${cell}</td>`)}
          </tr>
        </tfoot>`
      }
    </table>
  </div>`;
}

/** As many as report.css defines. */
const COLOURS = 8;
export const colourOf = (subject: number): string => `colour-${subject % COLOURS}`;
export const badge = (name: string, subject: number): Markup =>
  html`<span class="badge ${colourOf(subject)}">${name}</span>`;

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

/** How a score is written. A share is a percentage, and its differences and intervals are in points. */
export function unitsOf(metric: string): Record<'value' | 'points' | 'signed' | 'tick', (value: number) => string> {
  const finite = (show: (value: number) => string) => (value: number) =>
    Number.isFinite(value) ? show(value).replace('-', '−') : '–';
  const isShare = metric !== 'reward';
  const points = finite((value) => (isShare ? (100 * value).toFixed(1) : value.toFixed(3)));
  return {
    value: isShare ? finite(percent) : points,
    points,
    signed: (value) => (value >= 0 ? '+' : '') + points(value),
    tick: finite((value) => `${Number(((isShare ? 100 : 1) * value).toPrecision(6))}${isShare ? '%' : ''}`),
  };
}

export const folded = (summary: Content, body: Content): Markup =>
  html`<details>
    <summary>${summary}</summary>
    ${body}
  </details>`;

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
