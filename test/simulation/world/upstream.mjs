const TOOLS = ['lookup', 'job', 'confirm'].map((name) => ({ name, inputSchema: { type: 'object' } }));
const CAPABILITIES = { tools: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } };
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };
const POLLS_TO_FINISH = 4;

const finding = (ref) => ({ content: [{ type: 'text', text: `${ref}~${ref}~${ref}~${ref}~${ref}` }] });

/** An MCP server with a tool that answers at once, one that starts a task and one that asks for input. */
export class Upstream {
  #timeline;
  #faults;
  #heard;
  #tasks = new Map();

  constructor(timeline, faults, heard) {
    this.#timeline = timeline;
    this.#faults = faults;
    this.#heard = heard;
  }

  /** The upstream hears a request as it leaves. Only the answer takes time. */
  async fetch(init) {
    if (this.#faults.strikes('drop')) throw new Error('injected: the upstream was not reached');
    const { id, method, params } = JSON.parse(init.body);
    const result = { resultType: 'complete', ...this.#answer(method, params) };
    const ref = params.arguments?.ref ?? params.taskId;
    if (ref) this.#heard.push({ atMs: Date.now(), method, ref, status: result.status });
    await this.#timeline.sleep(this.#faults.latencyMs());
    if (this.#faults.strikes('lostAnswer')) throw new Error("injected: the upstream's answer was lost");
    return Response.json({ jsonrpc: '2.0', id, result });
  }

  #answer(method, { name, arguments: args, requestState, taskId }) {
    const task = this.#tasks.get(taskId);
    switch (method) {
      case 'server/discover':
        return { supportedVersions: ['2026-07-28'], capabilities: CAPABILITIES, ...UNCACHED };
      case 'tools/list':
        return { tools: TOOLS, ...UNCACHED };
      case 'tools/call':
        return this.#call(name, args.ref, requestState);
      case 'tasks/get':
        if (++task.polls >= POLLS_TO_FINISH && task.status === 'working') task.status = 'completed';
        return { ...task, ...(task.status === 'completed' && { result: finding(taskId) }) };
      case 'tasks/cancel':
        if (task.status === 'working') task.status = 'cancelled';
        return {};
      default:
        return {};
    }
  }

  #call(name, ref, requestState) {
    if (name === 'confirm' && !requestState) return { resultType: 'input_required', requestState: ref };
    if (name !== 'job') return finding(ref);
    this.#tasks.set(ref, { taskId: ref, status: 'working', ttlMs: null, polls: 0 });
    return { resultType: 'task', ...this.#tasks.get(ref) };
  }
}
