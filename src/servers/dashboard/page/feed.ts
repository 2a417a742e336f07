import { useEffect, useState } from "preact/hooks";
import type { Problem, Update } from "../views.ts";

export interface Feed<T> {
  view?: T;
  problem?: Problem | { kind: "disconnected"; message: string };
}

const disconnected = { kind: "disconnected", message: "Is smoke dashboard still running?" } as const;

/** Follows a feed while the tab is in sight: a browser allows only six connections to one server. */
export function useFeed<T>(path: string): Feed<T> {
  const [feed, setFeed] = useState<Feed<T>>({});
  useEffect(() => {
    let source: EventSource | undefined;
    const follow = (): void => {
      source?.close();
      if (document.hidden) return;
      source = new EventSource(path);
      source.onerror = (): void => setFeed(({ view }) => ({ view, problem: disconnected }));
      source.onmessage = ({ data }): void => setFeed(({ view }) => ({ view, ...(JSON.parse(data) as Update<T>) }));
    };
    follow();
    document.addEventListener("visibilitychange", follow);
    return (): void => {
      document.removeEventListener("visibilitychange", follow);
      source?.close();
    };
  }, [path]);
  return feed;
}
