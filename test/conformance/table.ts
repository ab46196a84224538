import { type Face, FACES } from '../../src/conformance/drivers/driver.ts';
import type { Row } from '../../src/conformance/row.ts';
import { ROWS } from '../../src/conformance/rows/index.ts';

const HEADINGS: Record<Face, string> = { http: 'HTTP', mcp: 'MCP', binding: 'Binding', a2a: 'A2A' };

const tableRow = (cells: string[]): string => `| ${cells.join(' | ')} |`;

/** The rows as Markdown, with a note for each reason why a column cannot express one. */
export function conformanceTable(): string {
  const reasons = [...new Set(ROWS.flatMap((row) => Object.values(row.inexpressible ?? {})))];
  const mark = (row: Row, face: Face): string => {
    const why = row.inexpressible?.[face];
    return why ? `no (${reasons.indexOf(why) + 1})` : 'yes';
  };
  const headings = ['Row', 'Promise', 'Control', 'Expected', ...FACES.map((face) => HEADINGS[face])];
  const rows = ROWS.map((row) => [
    `\`${row.id}\`${row.needsUpstream ? ' †' : ''}`,
    ...[row.promise, row.control, row.expected],
    ...FACES.map((face) => mark(row, face)),
  ]);
  return [
    ...[headings, headings.map(() => '---'), ...rows].map(tableRow),
    '',
    ...reasons.map((why, index) => `${index + 1}. ${why}`),
    '',
    '† Needs a tool server that the deployment can reach.',
  ].join('\n');
}
