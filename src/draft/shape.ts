import { isExactNumber, isObject } from "../base/json.ts";
import { isPlaceholder } from "../base/placeholder.ts";

const limits = { depth: 6, fields: 100, items: 20 };
/** A field is required once this many objects have had it, and none has lacked it. */
const enough = 10;

/** Keys can be data too, such as a card's id or an e-mail address, and those never go into a file. */
export function isFieldName(key: string): boolean {
  return /^\p{L}[\p{L}\d_-]{0,60}$/u.test(key) && !/\d\d\d/.test(key);
}

/** The types and fields of the values seen at one place. It keeps no value, so its schema has no enum, pattern or bound. */
export class Shape {
  count = 0;
  #objects = 0;
  #items: Shape | undefined;
  readonly #types = new Set<string>();
  readonly #fields = new Map<string, Shape>();

  add(value: unknown, depth = 0): void {
    this.count++;
    if (isPlaceholder(value) || depth > limits.depth) return;
    if (Array.isArray(value)) {
      this.#types.add("array");
      this.#items ??= new Shape();
      for (const item of value.slice(0, limits.items)) this.#items.add(item, depth + 1);
    } else if (isObject(value)) {
      this.#types.add("object");
      this.#objects++;
      for (const key in value) {
        const isNew = !this.#fields.has(key) && this.#fields.size < limits.fields && isFieldName(key);
        if (isNew) this.#fields.set(key, new Shape());
        this.#fields.get(key)?.add(value[key], depth + 1);
      }
    } else this.#types.add(value === null ? "null" : isExactNumber(value) ? "number" : typeof value);
  }

  schema(): Record<string, unknown> {
    const types = [...this.#types].sort();
    if (types.every((type) => type === "null")) return {};
    const fields = [...this.#fields].filter(([, { count }]) => count > 1 && count * 2 >= this.#objects);
    const required = fields.flatMap(([key, { count }]) => (count === this.#objects && count >= enough ? key : []));
    return {
      type: types.length > 1 ? types : types[0],
      ...(required.length > 0 && { required }),
      ...(fields.length > 0 && { properties: Object.fromEntries(fields.map(([key, one]) => [key, one.schema()])) }),
      ...(this.#items?.count && { items: this.#items.schema() }),
    };
  }
}
