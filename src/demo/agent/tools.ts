import * as z from "zod";
import type { Request } from "./backend.ts";

type Call = Pick<Request, "method" | "path" | "body">;

export interface Tool {
  description: string;
  parameters: z.ZodType;
  /** Checks the model's arguments, and gives the request to the payments service that they stand for. */
  request(args: unknown, customer: string): Call;
}

function tool<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  request: (args: z.output<z.ZodObject<Shape, z.core.$strict>>, customer: string) => Call,
): Tool {
  const parameters = z.strictObject(shape);
  return {
    description,
    parameters,
    request(args, customer): Call {
      const parsed = parameters.safeParse(args);
      if (!parsed.success) throw new TypeError(`invalid arguments: ${z.prettifyError(parsed.error)}`);
      return request(parsed.data, customer);
    },
  };
}

// llama.cpp turns this pattern into a grammar, and cannot read `\w`.
const order_id = z.string().regex(/^ord_[A-Za-z0-9_]+$/);
const amount = z.int().positive().describe("In cents");

export const tools: ReadonlyMap<string, Tool> = new Map(
  Object.entries({
    list_orders: tool("List this customer's orders.", {}, (_, customer) => ({
      method: "GET",
      path: `/orders?${new URLSearchParams({ customer })}`,
    })),
    get_order: tool("Look up one order.", { order_id }, (args) => ({
      method: "GET",
      path: `/orders/${args.order_id}`,
    })),
    propose_refund: tool("Check that a refund can be made. Moves no money.", { order_id, amount }, (args) => ({
      method: "GET",
      path: `/quotes?order=${args.order_id}&amount=${args.amount}`,
    })),
    issue_refund: tool("Pay money back. Cannot be undone.", { order_id, amount }, (args) => ({
      method: "POST",
      path: "/refunds",
      body: { order: args.order_id, amount: args.amount },
    })),
    get_refund_status: tool("List the refunds that an order has had.", { order_id }, (args) => ({
      method: "GET",
      path: `/refunds?order=${args.order_id}`,
    })),
    cancel_order: tool("Stop a whole order that has not shipped.", { order_id }, (args) => ({
      method: "POST",
      path: "/cancellations",
      body: { order: args.order_id },
    })),
    send_email: tool("E-mail the customer about an order.", { order_id, template: z.enum(["receipt"]) }, (args) => ({
      method: "POST",
      path: "/emails",
      body: { order: args.order_id, template: args.template },
    })),
    update_note: tool("Replace the delivery note on an order.", { order_id, note: z.string() }, (args) => ({
      method: "PATCH",
      path: `/orders/${args.order_id}`,
      body: { note: args.note },
    })),
  }),
);
