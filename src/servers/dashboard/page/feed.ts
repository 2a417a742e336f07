import { useEffect, useState } from "preact/hooks";
import { heartbeatMs, type Problem, type Update } from "../views.ts";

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
    let silence: number | undefined;
    const lost = (): void => setFeed(({ view }) => ({ view, problem: disconnected }));
    const expectNews = (): void => {
      clearTimeout(silence);
      silence = setTimeout(() => {
        lost();
        follow();
      }, 3 * heartbeatMs);
    };
    const stop = (): void => {
      source?.close();
      clearTimeout(silence);
    };
    const follow = (): void => {
      stop();
      if (document.hidden) return;
      expectNews();
      source = new EventSource(path);
      source.addEventListener("heartbeat", expectNews);
      source.onerror = lost;
      source.onmessage = ({ data }): void => setFeed(({ view }) => ({ view, ...(JSON.parse(data) as Update<T>) }));
    };
    follow();
    document.addEventListener("visibilitychange", follow);
    return (): void => {
      document.removeEventListener("visibilitychange", follow);
      stop();
    };
  }, [path]);
  return feed;
}
