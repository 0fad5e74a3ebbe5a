// Runs the calls that a turn makes. A mistake of the policy's is a failed call, which it gets to read.
import type { ValidateFunction } from 'ajv';
import { messageOf, UserError } from '../../../util/errors.js';
import { Ajv } from '../../../util/libraries/ajv.js';
import type { EpisodeContext, Tool, ToolCall, ToolFunction } from '../../seams.js';
import type { CallRequest } from './protocol.js';

const MOST_CALLS_OF_A_TURN = 16;

export class Toolbox {
  private readonly ajv = new Ajv({ strict: false, logger: false });
  private readonly checks = new WeakMap<object, ValidateFunction>();

  constructor(private readonly tools: readonly Partial<Tool>[]) {
    const names = new Set<string>();
    for (const tool of this.functions) {
      const { name } = tool;
      if (!/^[A-Za-z_][\w-]*$/.test(name)) throw new UserError(`a tool cannot be named ${JSON.stringify(name)}.`);
      if (names.has(name)) throw new UserError(`two tools are named "${name}".`);
      names.add(name);
      this.checkOf(tool);
    }
  }

  /** Read afresh, as a controller may have made a tool anew. */
  get functions(): ToolFunction[] {
    return this.tools.flatMap(({ functions = [] }) => functions);
  }

  private checkOf({ name, parameters }: ToolFunction): ValidateFunction {
    try {
      if (!this.checks.has(parameters)) this.checks.set(parameters, this.ajv.compile(parameters));
      return this.checks.get(parameters)!;
    } catch (error) {
      throw new UserError(`the parameters of the tool "${name}" are no JSON schema: ${messageOf(error)}`);
    }
  }

  private async call(request: CallRequest, context: EpisodeContext): Promise<ToolCall> {
    const refuse = (why: string): ToolCall => ({ ...request, text: `Error: ${why}.`, failed: true, refused: true });
    if (request.arguments === null) return refuse('the call could not be read');
    const tool = this.functions.find(({ name }) => name === request.name);
    if (!tool) return refuse(`the tools are ${this.functions.map(({ name }) => name).join(', ')}`);
    const check = this.checkOf(tool);
    if (!check(request.arguments)) return refuse(this.ajv.errorsText(check.errors, { dataVar: 'arguments' }));
    const result = await tool.call(request.arguments, context);
    return { ...request, ...(typeof result === 'string' ? { text: result } : result) };
  }

  /** In order, since one call may depend on another's effect. */
  async run(requests: readonly CallRequest[], context: EpisodeContext): Promise<ToolCall[]> {
    const calls: ToolCall[] = [];
    for (const request of requests.slice(0, MOST_CALLS_OF_A_TURN)) calls.push(await this.call(request, context));
    return calls;
  }
}
