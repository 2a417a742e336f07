/** Wrong usage or invalid input, found before anything was sent. The command prints the message and exits 2. */
export class UsageError extends Error {
  override name = "UsageError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
