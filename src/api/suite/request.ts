import * as z from "zod";
import { fields, headers, name, onlyOneOf, positiveDuration } from "./values.ts";

export const requestSchema = z
  .strictObject({
    method: z
      .string()
      .regex(/^[A-Za-z]+$/, "expected an HTTP method")
      .optional(),
    url: z.string().min(1),
    headers: headers.optional(),
    auth: name.optional(),
    json: z.unknown().optional(),
    form: fields.optional(),
    body: z.string().optional(),
    timeout: positiveDuration.prefault("30s"),
  })
  .superRefine(onlyOneOf(["json", "form", "body"], false));
export type RequestConfig = z.output<typeof requestSchema>;

export function mayWrite({ method, json, form, body }: RequestConfig): boolean {
  return method ? !/^(get|head)$/i.test(method) : (json ?? form ?? body) !== undefined;
}

export const authSchema = z.strictObject({
  oauth2: z.strictObject({
    tokenUrl: z.string().min(1),
    clientId: z.string().min(1),
    clientSecret: z.string().min(1),
    scope: z.string().optional(),
    audience: z.string().optional(),
    clientAuth: z.enum(["basic", "body"]).optional(),
  }),
});
export type AuthConfig = z.output<typeof authSchema>;
