// For the parts about code on Python, with scripted completions in the place of a model.

export const code = (body) => `<code>\n\`\`\`python\ndef f(x):\n    return ${body}\n\`\`\`\n</code>`;
