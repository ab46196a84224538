import { LeaseholdError } from '../../client/index.ts';
import type { BoundName, LeaseholdBinding } from '../../contract/binding.ts';
import { OPERATIONS } from '../../contract/operations.ts';
import type { Calls, Driver } from './driver.ts';
import { McpConnection } from './mcp-connection.ts';

export const bindingDriver = (binding: LeaseholdBinding): Driver => ({
  face: 'binding',
  routes: { url: 'https://leasehold', fetch: (url, init) => binding.fetch(url, init) },
  as(credential) {
    const calls = (Object.keys(OPERATIONS) as BoundName[]).map((name) => [
      name,
      async (input: never): Promise<unknown> => {
        const result = await binding[name](credential, input);
        if (!result.ok) throw new LeaseholdError(result.error);
        return result.value;
      },
    ]);
    const mcp = new McpConnection((init) => binding.fetch('https://leasehold/mcp', init), credential);
    return { ...(Object.fromEntries(calls) as Calls), mcp };
  },
});
