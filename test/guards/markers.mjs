// Takes guards out of the source. A marker is a `// guard: NAME` line, and what it marks is the statement below it.
// The part that decides is replaced: the condition of an `if`, or the value that is returned, declared or assigned.
// With no replacement, an `if` never fires and any other statement goes. `$&` stands for the part as it was, and
// `{ before }` puts a statement in front instead.
import { readdirSync, readFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import ts from 'typescript';

const MARKER = /^ *\/\/ guard: (\S+)\n\s*/gm;

/** Every marker in the source, with the offset at which its statement starts. */
export const markers = () =>
  ['src', 'durable-objects']
    .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => `${root}/${name}`))
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) =>
      Array.from(readFileSync(file, 'utf8').matchAll(MARKER), ({ 0: line, 1: name, index }) => ({
        name,
        file: file.replaceAll(sep, '/'),
        at: index + line.length,
      })),
    );

/** A guard's replacements, by marker. */
export const changesOf = ({ name, without }) => (typeof without === 'object' ? without : { [name]: without });

function statementAt(node, at) {
  if (ts.isStatement(node) && node.getStart() === at) return node;
  return ts.forEachChild(node, (child) =>
    child.pos <= at && at < child.end ? statementAt(child, at) : undefined,
  );
}

function decidingPart(node) {
  if (ts.isVariableStatement(node)) return decidingPart(node.declarationList.declarations[0].initializer);
  if (ts.isArrowFunction(node)) return node.body;
  if (ts.isExpressionStatement(node)) return node.expression.right ?? node.expression;
  return ts.isStatement(node) ? node.expression : node;
}

function change(text, { name, file, at }, replacement) {
  const statement = statementAt(ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true), at);
  if (!statement) throw new Error(`${file}: the marker ${name} is not right above a statement`);
  const splice = (node, code) => text.slice(0, node.getStart()) + code + text.slice(node.end);
  if (replacement?.before) return splice(statement, `${replacement.before} ${statement.getText()}`);
  if (replacement === undefined && !ts.isIfStatement(statement)) return splice(statement, ';');
  const part = decidingPart(statement);
  return splice(part, `(${(replacement ?? 'false').replaceAll('$&', () => `(${part.getText()})`)})`);
}

/** The files that a guard is in, as they read without it. It throws unless each of its markers is there exactly once. */
export function withoutGuard(guard, all = markers()) {
  const changes = changesOf(guard);
  const found = Object.keys(changes).map((name) => {
    const named = all.filter((marker) => marker.name === name);
    if (named.length !== 1) throw new Error(`the source has ${named.length} markers called ${name}`);
    return named[0];
  });
  const files = new Map();
  // From the end, so that no change moves a marker that is still to come.
  for (const marker of found.sort((a, b) => b.at - a.at)) {
    const text = files.get(marker.file) ?? readFileSync(marker.file, 'utf8');
    files.set(marker.file, change(text, marker, changes[marker.name]));
  }
  return files;
}

/** An esbuild plugin that bundles these texts in place of the files on disk. */
export const standingIn = (files) => ({
  name: 'without-guard',
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const contents = files.get(relative('.', path).replaceAll(sep, '/'));
      return contents === undefined ? undefined : { contents, loader: 'ts' };
    });
  },
});
