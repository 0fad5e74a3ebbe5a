// A worker and rlr exchange lines of JSON on one descriptor. The worker greets once, then answers each request.
import { basename } from 'node:path';
import { describePlace } from '../util/errors.js';

export const CHANNEL = 3;

/** An error in the user's code. */
export interface Fault {
  message: string;
  file?: string;
  line?: number;
}

/** `functions` says that the one asked for is not there, and lists those that are. */
export type Greeting = { ready: true; imports?: string[] } | { functions: string[] } | { fault: Fault };

export function describeFault({ message, file, line }: Fault): string {
  return file === undefined ? message : `${describePlace({ file: basename(file), line })}: ${message}`;
}
