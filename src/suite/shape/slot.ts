import type * as z from "zod";
import { suiteSchema } from "../../api/suite/suite.ts";
import { isObject, own } from "../../base/json.ts";

type Schema = z.core.$ZodType;

/** What the suite's schema allows at one place: each kind of value that may stand there, with no wrapper. */
export type Slot = readonly z.core.$ZodTypes[];

const slots = new WeakMap<Schema, Slot>();

function slotOf(schema: Schema): Slot {
  const slot = slots.get(schema) ?? unwrap(schema as z.core.$ZodTypes);
  slots.set(schema, slot);
  return slot;
}

function unwrap(schema: z.core.$ZodTypes): Slot {
  const { def } = schema._zod;
  if ("innerType" in def) return slotOf(def.innerType);
  if (def.type === "pipe") return slotOf(def.in);
  return def.type === "union" ? def.options.flatMap(slotOf) : [schema];
}

export const suiteSlot = (): Slot => slotOf(suiteSchema);

export function allows(slot: Slot, type: z.core.$ZodTypeDef["type"]): boolean {
  return slot.some((schema) => schema._zod.def.type === type);
}

/** Whether this is the place for one particular schema, such as a duration's. */
export function isFor(slot: Slot, schema: Schema): boolean {
  return slotOf(schema).every((part) => slot.includes(part));
}

export function accepts(schema: Schema | undefined, value: unknown): boolean {
  return (schema as z.ZodType | undefined)?.safeParse(value).success ?? false;
}

/** The keys that a mapping may have here, or undefined if it may have any. Of several kinds, `type` picks one. */
export function shapeOf(slot: Slot, value: Record<string, unknown>): Record<string, Schema> | undefined {
  if (allows(slot, "record")) return undefined;
  const shapes = [...new Set(slot)].flatMap(({ _zod: { def } }) => (def.type === "object" ? [def.shape] : []));
  if (shapes.length < 2) return shapes[0];
  return shapes.find((shape) => accepts(shape.type, value.type)) ?? Object.assign({}, ...shapes);
}

/** A copy of a list or mapping with `change` applied to each item that the schema has a place for. */
export function mapInside(
  value: unknown,
  slot: Slot,
  change: (item: unknown, slot: Slot, key: string | number) => unknown,
): unknown {
  const defs = slot.map((schema) => schema._zod.def);
  if (Array.isArray(value)) {
    const element = defs.find((def) => def.type === "array")?.element;
    return element ? value.map((item, index) => change(item, slotOf(element), index)) : value;
  }
  if (!isObject(value)) return value;
  const shape = shapeOf(slot, value);
  const any = defs.find((def) => def.type === "record")?.valueType;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      const schema = any ?? own(shape, key);
      return [key, schema ? change(item, slotOf(schema), key) : item];
    }),
  );
}
