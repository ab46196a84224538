import { type Document, isPair, isScalar, type Scalar, visit } from 'yaml';

/** Fields whose text may hold a space, so that what follows one may belong to the value. */
const FREE_TEXT = ['capabilities', 'resource', 'name', 'description', 'purposes', 'headers'];

function lossIn(
  { value, source, anchor, type }: Scalar,
  after: string,
  aliases: string[],
): string | undefined {
  if (type !== 'PLAIN') return undefined;
  if (anchor && !aliases.includes(anchor))
    return `"&${anchor}" is read as an anchor, and left out. Put the value in quotes.`;
  if (typeof value === 'number' && source !== String(value))
    return `${source} is read as ${value}. Write plain digits.`;
  const comment = /^[ \t]*(#[^\s#].*)/.exec(after)?.[1];
  return (
    comment &&
    `"${comment}" is read as a comment, and left out. Put the value in quotes, or a space after "#".`
  );
}

/** Where YAML takes part of a value for its own syntax, and what to do about it. */
export function misreadings(document: Document, text: string): [offset: number, warning: string][] {
  const aliases: string[] = [];
  visit(document, { Alias: (_, { source }) => void aliases.push(source) });
  const found: [number, string][] = [];
  visit(document, {
    Scalar(_, scalar, path) {
      const [start, end] = scalar.range ?? [0, 0];
      const isFreeText = path.some(
        (node) => isPair(node) && isScalar(node.key) && FREE_TEXT.includes(String(node.key.value)),
      );
      const warning = lossIn(scalar, isFreeText ? text.slice(end) : '', aliases);
      if (warning) found.push([start, warning]);
    },
  });
  return found;
}
