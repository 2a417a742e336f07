/** A Markdown table, whose first row is its head. */
export function table([head = [], ...rows]: readonly string[][]): string {
  const cell = (text: string): string => (text ? ` ${text.replaceAll("|", "\\|")} |` : " |");
  const line = (cells: string[]): string => `|${cells.map(cell).join("")}\n`;
  return `${line(head)}|${"---|".repeat(head.length)}\n${rows.map(line).join("")}`;
}
