import { existsSync } from "node:fs";
import { posix } from "node:path";
import { expect, it } from "vitest";
import { root } from "../support/smoke.ts";
import { inlinesOf, type Page, pages, parsePage } from "./pages.ts";

/** As GitHub makes them from headings. */
function anchorsOf({ tokens }: Page) {
  const seen = new Map<string, number>();
  return tokens.flatMap(({ type }, index) => {
    if (type !== "heading_open") return [];
    const words = tokens[index + 1]!.children!.map(({ content }) => content).join("");
    const slug = words
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
    const earlier = seen.get(slug) ?? 0;
    seen.set(slug, earlier + 1);
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function linksOf(page: Page) {
  return [...page.tokens, ...inlinesOf(page)]
    .flatMap((token) =>
      token.type.startsWith("html_")
        ? [...token.content.matchAll(/\b(?:href|src|srcset)="([^"]+)"/g)].map((match) => match[1]!)
        : String(token.attrGet("href") ?? token.attrGet("src") ?? ""),
    )
    .filter((link) => link !== "" && !/^[a-z]+:/.test(link));
}

function brokenLinks(page: Page) {
  return linksOf(page).filter((link) => {
    const [file, anchor] = decodeURI(link).split("#");
    const path = file ? posix.join(posix.dirname(page.path), file) : page.path;
    if (file && (path.startsWith("..") || !existsSync(root + path))) return true;
    if (!anchor || !path.endsWith(".md")) return false;
    return !anchorsOf(file ? parsePage(path) : page).includes(anchor);
  });
}

it.each(pages.map((page) => [page.path, page] as const))(
  "%s links only to files and headings that exist",
  (_, page) => {
    expect(brokenLinks(page)).toEqual([]);
  },
);

it("notices a missing file, heading or picture, and a link out of the repository", () => {
  const text = `# A \`b\`/c
[a](#a-bc) [b](suite.md#variables) [c](https://example.com/none)
[d](none.md) [e](suite.md#none) [f](#none) ![g](none.png) [h](../..) <img src="gone.png">`;
  const broken = ["none.md", "suite.md#none", "#none", "none.png", "../..", "gone.png"];
  expect(brokenLinks(parsePage("docs/sample.md", text))).toEqual(broken);
});

it("the upgrade steps are among the pages, and the README and the install page link to them", () => {
  const linking = pages.filter((page) => linksOf(page).some((link) => link.endsWith("CHANGELOG.md")));
  expect(pages.map(({ path }) => path)).toContain("CHANGELOG.md");
  expect(linking.map(({ path }) => path)).toEqual(expect.arrayContaining(["README.md", "docs/install.md"]));
});
