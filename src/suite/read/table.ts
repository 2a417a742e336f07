import { CsvError, parse } from "csv-parse/sync";
import { messageOf } from "../../base/errors.ts";
import { isObject, parseJson } from "../../base/json.ts";
import { clip, plural } from "../../base/text.ts";
import { Unreadable } from "./text.ts";

export interface Row {
  line: number;
  /** By `columnKey`, for the wanted columns alone. */
  cells: Map<string, unknown>;
}

export interface Columns {
  /** The keys of all that the suite can use. */
  wanted: ReadonlySet<string>;
  /** The variables that nothing else gives a value. */
  required: readonly string[];
}

interface Line {
  line: number;
  values: string[];
}

/** The first never occurs, so a table of one column may hold any of the others unquoted. */
const separators = ["\0", ",", ";", "\t", "|"];
const maxTitleRows = 20;

/** `Order ID`, `order_id` and ` ORDER-ID ` are one column. */
export function columnKey(name: string): string {
  return name
    .normalize("NFKC")
    .trim()
    .toLowerCase()
    .replace(/[\s_-]+/g, "_");
}

/** The rows of a .csv or .tsv file. Its header is the line, and its separator the one, that shows most wanted columns. */
export function separatedRows(text: string, columns: Columns): Row[] {
  const start = text.split("\n").slice(0, maxTitleRows + 1);
  const candidates = start.flatMap((content, index) =>
    separators.map((separator) => {
      const names = attemptedCells(content, separator);
      const found = new Set(names.map(columnKey).filter((key) => columns.wanted.has(key))).size;
      return { line: index + 1, separator, names, found };
    }),
  );
  const header = candidates.reduce((best, next) => (next.found > best.found ? next : best));
  if (header.found === 0) {
    const expected = columns.required.join(", ") || "that the case uses as a variable";
    throw new Unreadable(`it has no header with a column ${expected} in its first ${maxTitleRows + 1} lines`, 1);
  }
  const keys = header.names.map(columnKey);
  checkColumns(header.names, columns, header.line);
  const below = text.split("\n").fill("", 0, header.line).join("\n");
  return linesOf(below, header.separator)
    .filter(({ values }) => values.some((value) => value.trim() !== ""))
    .filter(({ values }) => values.map(columnKey).join() !== keys.join())
    .map(({ line, values }) => {
      if (values.length !== keys.length) {
        const mend = values.length > keys.length ? "; put a cell that holds the separator in quotes" : "";
        throw new Unreadable(
          `this row has ${plural(values.length, "cell")}, and the header ${keys.length}${mend}`,
          line,
        );
      }
      return rowOf(line, keys, values, columns);
    });
}

/** The rows of a .jsonl file, whose values keep their types. */
export function jsonRows(text: string, columns: Columns): Row[] {
  return text.split("\n").flatMap((content, index) => {
    const line = index + 1;
    if (content.trim() === "") return [];
    let row: unknown;
    try {
      row = parseJson(content);
    } catch (error) {
      throw new Unreadable(`this row is not JSON: ${clip(messageOf(error))}`, line);
    }
    if (!isObject(row)) throw new Unreadable("each line must be one JSON object", line);
    checkColumns(Object.keys(row), columns, line);
    return rowOf(line, Object.keys(row).map(columnKey), Object.values(row), columns);
  });
}

/** A row of totals or of units has empty cells, and is no case. */
function rowOf(line: number, keys: readonly string[], values: readonly unknown[], { wanted, required }: Columns): Row {
  const cells = new Map(keys.flatMap((key, index) => (wanted.has(key) ? [[key, values[index] ?? ""]] : [])));
  const empty = required.find((name) => cells.get(columnKey(name)) === "");
  if (empty === undefined) return { line, cells };
  throw new Unreadable(
    `this row's ${empty} is empty; fill it in or delete the row, or write \${${empty}:-default}`,
    line,
  );
}

function checkColumns(names: readonly string[], { wanted, required }: Columns, line: number): void {
  const keys = names.map(columnKey);
  const repeated = [...wanted].find((key) => keys.indexOf(key) !== keys.lastIndexOf(key));
  if (repeated !== undefined) throw new Unreadable(`two columns are named "${repeated}"; keep one`, line);
  const missing = required.filter((name) => !keys.includes(columnKey(name)));
  if (missing.length > 0) {
    const has = clip(names.filter(Boolean).join(", "));
    throw new Unreadable(`there is no column ${missing.join(" or ")}, which the case needs; it has ${has}`, line);
  }
}

/** A title need not be well-formed, and a header is not when it is cut at the wrong separator. */
function attemptedCells(content: string, separator: string): string[] {
  try {
    return linesOf(content, separator)[0]?.values ?? [];
  } catch {
    return [];
  }
}

function linesOf(text: string, delimiter: string): Line[] {
  const lines: Line[] = [];
  let line = 1;
  try {
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
      on_record(values, { lines: last }): null {
        lines.push({ line, values });
        line = last + 1;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new Unreadable('a cell in quotes does not end where it should; inside one, write a quote as ""', line);
  }
  return lines;
}
