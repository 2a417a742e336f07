import type { Command } from "commander";
import { plain, plainJson } from "../../reports/plain.ts";
import { formatOption } from "../options.ts";
import { checkFiles, type InputFiles } from "./files.ts";
import { print } from "./streams.ts";

export interface ListingOptions extends InputFiles {
  format: "pretty" | "json";
  json?: string;
}

export function addListingOptions(command: Command): Command {
  return command.addOption(formatOption().default("pretty")).option("--json <file>", "write the result as JSON");
}

/** The output of a command whose result is not a run's report. A path that cannot be written is refused now. */
export async function openListing(options: ListingOptions): Promise<(data: unknown, lines: string[]) => Promise<void>> {
  const [file] = await checkFiles(options);
  await file?.vacate();
  return async (data, lines) => {
    const text = plainJson(data);
    await print(process.stdout, options.format === "json" ? text : `${lines.map(plain).join("\n")}\n`);
    await file?.write(text);
  };
}
