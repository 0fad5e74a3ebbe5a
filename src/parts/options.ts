// What a part's options are declared with.
import type { TInteger, TNumber, TSchema } from '@sinclair/typebox';
import { Type } from '../util/schema.js';

export { Choice, Options, Path, Share, Type } from '../util/schema.js';

type Declare<Schema> = (fallback: number, description: string, maximum?: number) => Schema;

const upTo = (maximum?: number) => maximum !== undefined && { maximum };
const rest: Declare<object> = (fallback, description, most) => ({ ...upTo(most), default: fallback, description });

/** A whole number from 1. */
export const Count: Declare<TInteger> = (...own) => Type.Integer({ minimum: 1, ...rest(...own) });
/** A whole number from 0. */
export const Whole: Declare<TInteger> = (...own) => Type.Integer({ minimum: 0, ...rest(...own) });
export const NonNegative: Declare<TNumber> = (...own) => Type.Number({ minimum: 0, ...rest(...own) });
export const Positive: Declare<TNumber> = (...own) => Type.Number({ exclusiveMinimum: 0, ...rest(...own) });

export const OptionalCount = (description: string, maximum?: number) =>
  Type.Optional(Type.Integer({ minimum: 1, ...upTo(maximum), description }));

/** Its keys are the user's own. */
export const OptionalMap = <Value extends TSchema>(value: Value, description: string) =>
  Type.Optional(Type.Record(Type.String(), value, { description }));
