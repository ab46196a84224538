import { preferred, refusalOf } from '../authority/rules.ts';
import { resourceOf } from '../contract/capabilities.ts';
import type { Handler } from './call.ts';
import { lastGate } from './last-gate.ts';
import { fetchCatalog, storedCatalog } from './tools/catalog.ts';
import { findUpstream } from './tools/find-upstream.ts';
import { judgeEach } from './tools/policy.ts';

/** The authority judges the chains, and their rules are judged here, as a call's would be. */
export const explain: Handler<'explain'> = async (call, { arguments: args = {}, ...question }) => {
  const { rules = {}, contenders = [], ...answer } = await call.objects.authority.explain(question);
  const grants = answer.considered.map((grant) => ({ ...grant, rules: rules[grant.grantId] ?? [] }));
  if (grants.every((grant) => grant.rules.length === 0)) return answer;

  const { resource } = question;
  const upstream = await findUpstream(call, resource.split('/')[1] ?? '');
  const judged = await judgeEach(grants, args, upstream, async (upstream) => {
    const { tools } = (await storedCatalog(call, upstream)) ?? (await fetchCatalog(call, upstream));
    await lastGate(call);
    return tools.find(({ name }) => resourceOf('tools', upstream.name, name) === resource);
  });
  const considered = judged.map((grant) => ({
    grantId: grant.grantId,
    refusal: refusalOf(grant),
    rules: grant.verdicts,
  }));
  const [chosen] = preferred(judged.filter(({ grantId }) => contenders.includes(grantId)));
  if (!chosen || !answer.allowed) return { ...answer, considered };
  const refusal = refusalOf(chosen);
  return { ...answer, allowed: !refusal, grantId: refusal ? null : chosen.grantId, refusal, considered };
};
