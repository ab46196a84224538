// The ancestor-revocation vectors of the APS conformance suite (Agent-Authority-Conformance, Apache-2.0).
// They are not part of this repository. Set APS_VECTORS to their `ancestor-revocation-chain` folder.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Chain, judgeChain } from '../../src/authority/chain.ts';

const folder = process.env.APS_VECTORS ?? '../shared/vectors/aps/ancestor-revocation-chain';
const read = (name: string) => JSON.parse(readFileSync(join(folder, name), 'utf8'));

test.skipIf(!existsSync(folder))(
  'the APS ancestor-revocation vectors give their verdicts and link positions',
  () => {
    const { chain: records, now } = read('chain.json');
    const { cases } = read('vectors.json');
    const ask = {
      need: { resource: 'files/calendar', action: 'write' },
      purpose: 'general',
      nowMs: Date.parse(now),
    } as const;

    const verdicts = cases.map(({ resolver }: any) => {
      const chain: Chain = records.map(({ delegation_id: id, subject, authority }: any, position: number) => {
        const terms = {
          capabilities: authority.scope.grants.map((scope: string) => {
            const [name, action] = scope.split(':');
            return { resource: `files/${name}`, actions: [action], scope: 'descendants' };
          }),
          constraints: {
            notBefore: authority.time.not_before,
            expiresAt: authority.time.not_after,
            delegationDepth: authority.depth.remaining,
          },
        };
        const revoked = (resolver.value ?? resolver.values[position]) === 'revoked';
        return {
          id,
          subject,
          terms,
          issued: terms,
          revoked,
          suspended: false,
          ceiling: null,
          usesSpent: 0,
          budgetSpent: 0,
        };
      });
      const error = judgeChain(chain, ask, { uses: 1, cost: 0 });
      if (!error) return { state: 'valid', failure_code: null, failure_index: null };
      expect(error.details.grantId).toBe(records[error.details.position as number].delegation_id);
      return {
        state: 'invalid',
        failure_code: error.code === 'ancestor_revoked' ? 'REVOKED' : error.code,
        failure_index: error.details.position,
      };
    });

    expect(verdicts).toHaveLength(4);
    expect(verdicts).toEqual(cases.map(({ expected }: any) => expected));
  },
);
