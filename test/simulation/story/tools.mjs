import { createGrant, EVERYTHING } from './authority.mjs';
import { anyTurn, openTurn, reaches, turnOf } from './turns.mjs';

export const UPSTREAM = { name: 'lab', url: 'http://127.0.0.1/mcp' };
export const OLD_UPSTREAM = 'old';

/** Each try has a URL of its own, so that the upstream can tell which registration a call came through. */
export async function putOldUpstream(scene) {
  for (let isPut = false; !isPut;) {
    const url = `http://127.0.0.1/old/${scene.name('mcp')}`;
    isPut = (await scene.call('putUpstream', scene.owner, { name: OLD_UPSTREAM, url })).ok;
  }
}

const VERSION = '2026-07-28';
const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': VERSION,
  'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
};
const METHODS = {
  callTool: 'tools/call',
  pollTask: 'tasks/get',
  updateTask: 'tasks/update',
  cancelTask: 'tasks/cancel',
};

/** An MCP answer in the form of any other: a refusal is `error`, and the receipt is read out beside it. */
async function readAnswer(response) {
  const text = await response.text();
  // A slow answer comes as the last event of a stream.
  const message = JSON.parse(text.match(/(?<=^data: ).+/gm)?.at(-1) ?? text);
  if (!message.jsonrpc) return message;
  const { _meta: beside = message.error?.data, ...result } = message.result ?? {};
  const claims = beside?.['leasehold/receipt']?.split('.')[1];
  if (!claims) throw new Error(`an answer has no receipt: ${JSON.stringify(message)}`);
  const { id, grantId, outcome, departed, cost, approvalId } = JSON.parse(
    atob(claims.replaceAll('-', '+').replaceAll('_', '/')),
  );
  const error = beside['leasehold/error'];
  return { ...(error ? { error } : result), receipt: { id, grantId, outcome, departed, cost, approvalId } };
}

function ask(scene, op, turn, { upstream = UPSTREAM.name, ...params }) {
  const method = METHODS[op];
  const request = {
    method: 'POST',
    url: `/mcp/${upstream}`,
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta: ENVELOPE } }),
    headers: {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': VERSION,
      'mcp-method': method,
      'mcp-name': params.name ?? params.taskId,
    },
  };
  return scene.caller.exchange(op, turn, { upstream, ...params }, request, readAnswer);
}

const canCall = (turn) => reaches(turn, `tools/${UPSTREAM.name}`, 'call');

export async function callTool(scene, turn = undefined, wishes = {}) {
  const { random } = scene;
  const limited = scene.some(
    scene.grants,
    ({ constraints }) => constraints.budget || constraints.flowCeiling,
  );
  turn ??=
    limited && random.chance(0.4) ? await openTurn(scene, limited.subject, { grant: limited }) : undefined;
  turn ??= await anyTurn(scene, canCall);
  if (!turn) return;
  const { agent } = turn.by;
  const quote = random.maybe(0.4, scene.findings.findLast((finding) => finding.agent === agent)?.text);
  const upstream = wishes.upstream ?? random.weighted({ [UPSTREAM.name]: 2, [OLD_UPSTREAM]: 1 });
  const since2026 = upstream === UPSTREAM.name && { job: 4, confirm: 1.5 };
  const params = {
    upstream,
    name: wishes.name ?? random.weighted({ lookup: 2, slow: 1, ...since2026 }),
    arguments: wishes.arguments ?? { ref: scene.name('ref'), quote },
  };
  const { body } = await ask(scene, 'callTool', turn, params);
  if (body.content?.[0]) scene.findings.push({ agent, text: body.content[0].text });
  if (body.taskId) {
    scene.tasks.push({ id: body.taskId, turn, grantId: body.receipt.grantId });
    const task = scene.tasks.at(-1);
    for (let left = random.between(0, 2); left > 0; left--)
      scene.start(() => followUp(scene, task), random.spread(1, 2000));
  }
  // A round is for one retry, so a second must be refused.
  const retry = () => ask(scene, 'callTool', turn, { ...params, requestState: body.requestState });
  for (let left = body.requestState ? random.between(1, 2) : 0; left > 0; left--)
    scene.start(retry, random.spread(1, 500));
}

/** Puts an agent that has read untrusted text under a flow ceiling, and has it call tools. */
export async function callUnderCeiling(scene) {
  const { agent } = scene.findings.at(-1) ?? {};
  if (!agent) return;
  await createGrant(scene, agent, { capabilities: EVERYTHING, constraints: { flowCeiling: 'trusted' } });
  const turn = await openTurn(scene, agent, {
    grant: scene.grants.findLast(({ subject }) => subject === agent),
  });
  if (turn) await Promise.all([callTool(scene, turn), callTool(scene, turn)]);
}

/** Mostly by the agent whose task it is. */
export async function followUp(scene, task = scene.some(scene.tasks)) {
  if (!task) return;
  const { random } = scene;
  const turn = await {
    same: () => task.turn,
    later: () => turnOf(scene, task.turn.by.agent, ({ grant }) => !grant),
    stranger: () => anyTurn(scene, canCall),
  }[random.weighted({ same: 6, later: 3, stranger: 1 })]();
  if (!turn) return;
  const op = random.weighted({ pollTask: 8, updateTask: 1, cancelTask: 1 });
  const { body } = await ask(scene, op, turn, {
    taskId: task.id,
    ...(op === 'updateTask' && { inputResponses: {} }),
  });
  task.ended ||= body.error ? random.chance(0.5) : ['completed', 'cancelled'].includes(body.status);
}
