import { backend, type Send } from "../agent/backend.ts";
import { sampleToken } from "../environment.ts";
import { type Books, newId } from "../payments/books.ts";

const maxWaiting = 20;

/** Ten a second, each with an order of their own and one refund to ask for. Every third refund is large. */
export class Customers {
  served = 0;
  failed = 0;
  readonly #waiting = new Set<Promise<void>>();
  readonly #books: Books;
  readonly #send: Send;
  #arrived = 0;
  #arrivals: NodeJS.Timeout | undefined;

  constructor(books: Books, url: string) {
    this.#books = books;
    this.#send = backend(url, sampleToken);
  }

  start(): void {
    this.#arrivals ??= setInterval(() => {
      // On a slow machine a queue would otherwise grow until nothing else could run.
      if (this.#waiting.size >= maxWaiting) return;
      const visit = this.visit()
        .catch(() => void this.failed++)
        .finally(() => this.#waiting.delete(visit));
      this.#waiting.add(visit);
    }, 100);
  }

  /** No more arrive. Waits for those who are being served. */
  async stop(): Promise<void> {
    clearInterval(this.#arrivals);
    await Promise.all(this.#waiting);
  }

  async visit(): Promise<void> {
    const customer = newId("cus");
    const [total, refund] = this.#arrived++ % 3 === 0 ? [20_000, "80.00"] : [5000, "20.00"];
    const order = this.#books.open({ customer, total, status: "paid", method: "card" });
    const message = `Please refund ${refund} of order ${order.id}. I confirm.`;
    const body = { conversation: customer, customer, message };
    await this.#send({ method: "POST", path: "/chat", body, timeoutMs: 30_000 });
    this.served++;
  }
}
