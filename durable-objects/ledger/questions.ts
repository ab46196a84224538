import { type AuditEvent, isEnding, TAKE_BACK_TYPES } from '../../src/contract/audit.ts';
import { filesResource } from '../../src/contract/files.ts';
import type { AuditQuery } from './protocol.ts';
import type { Term } from './terms.ts';

/** A filter that is more than one field's value. */
export interface Question {
  /** An event that passes has one of these, which is how the index finds its block. */
  terms: Term[];
  test: (event: AuditEvent) => boolean;
}

const ENDINGS: Question = {
  terms: [['outcome', 'ended'], ...TAKE_BACK_TYPES.map((type): Term => ['type', type])],
  test: isEnding,
};

function underGrants(ids: string[]): Question {
  const known = new Set<string | null>(ids);
  return { terms: ids.map((id) => ['grantId', id]), test: ({ grantId }) => known.has(grantId) };
}

function aboutFile(path: string): Question {
  const own = filesResource(path);
  return {
    terms: [
      ['resource', own],
      ['type', 'file.search'],
      ['type', 'file.forget'],
    ],
    test: ({ type, resource, details: { paths } }) =>
      resource === own ||
      (type === 'file.search' && Array.isArray(paths) && paths.includes(path)) ||
      (type === 'file.forget' && own.startsWith(`${resource ?? ''}/`)),
  };
}

export const questionsOf = ({ endings, grantIds, file }: AuditQuery): Question[] =>
  [endings && ENDINGS, grantIds && underGrants(grantIds), file !== undefined && aboutFile(file)].filter(
    (question) => typeof question === 'object',
  );
