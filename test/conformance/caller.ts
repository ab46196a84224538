// A second Worker, which runs the suite through a real service binding.
import { bindingDriver, runSuite, type SuiteOptions } from '../../src/conformance/suite.ts';
import type { LeaseholdBinding } from '../../src/contract/binding.ts';

export default {
  fetch: async (request: Request, env: { LEASEHOLD: LeaseholdBinding }) =>
    Response.json(await runSuite([bindingDriver(env.LEASEHOLD)], await request.json<SuiteOptions>())),
};
