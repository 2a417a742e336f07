/** `unsent`: provably nothing reached the server. After any other kind, the server may have acted. */
export type HttpFailure = "unsent" | "timeout" | "broken" | "too-large";

/** Its message reads on from the name of whoever was called: "the agent " + "did not answer within 3 s". */
export class HttpError extends Error {
  override name = "HttpError";
  readonly kind: HttpFailure;

  constructor(kind: HttpFailure, message: string) {
    super(message);
    this.kind = kind;
  }
}
