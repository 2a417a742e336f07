import * as z from "zod";
import { fields, headers, name, onlyOneOf, positiveDuration } from "./values.ts";

export const requestSchema = z
  .strictObject({
    method: z
      .string()
      .regex(/^[A-Za-z]+$/, "expected an HTTP method")
      .optional()
      .describe("By default POST with a body, and otherwise GET."),
    url: z.string().min(1).describe("Where to send it."),
    headers: headers.optional().describe("Headers for each request."),
    auth: name.optional().describe("The name of an `auth` entry."),
    json: z.unknown().optional().describe("The body: one of JSON, a form or text."),
    form: fields.optional().describe("The body: one of JSON, a form or text."),
    body: z.string().optional().describe("The body: one of JSON, a form or text."),
    timeout: positiveDuration.prefault("30s").describe("How long it may take."),
  })
  .superRefine(onlyOneOf(["json", "form", "body"], false));
export type RequestConfig = z.output<typeof requestSchema>;

export function mayWrite({ method, json, form, body }: RequestConfig): boolean {
  return method ? !/^(get|head)$/i.test(method) : (json ?? form ?? body) !== undefined;
}

export const authSchema = z.strictObject({
  oauth2: z.strictObject({
    tokenUrl: z.string().min(1).describe("The token endpoint."),
    clientId: z.string().min(1).describe("The client's credentials."),
    clientSecret: z.string().min(1).describe("The client's credentials."),
    scope: z.string().optional().describe("Sent with the token request."),
    audience: z.string().optional().describe("Sent with the token request."),
    clientAuth: z
      .enum(["basic", "body"])
      .optional()
      .describe("Where the credentials go. By default a Basic header, and the body after a 400 or 401."),
  }),
});
export type AuthConfig = z.output<typeof authSchema>;
