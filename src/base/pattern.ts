/** A JavaScript regular expression, which may start with `(?i)`. Throws if it is not valid. */
export function compilePattern(pattern: string, ignoreCase = false): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  const flags = ignoreCase || source !== pattern ? "i" : "";
  try {
    return new RegExp(source, `${flags}u`);
  } catch (error) {
    // Unicode mode refuses harmless escapes such as \-, but without it \p{L} would silently mean "p{L}".
    if (/\\[pPu]\{/.test(source)) throw error;
    return new RegExp(source, flags);
  }
}
