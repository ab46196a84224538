const TOOLS = ['lookup', 'slow', 'job', 'confirm'].map((name) => ({ name, inputSchema: { type: 'object' } }));
const CAPABILITIES = { tools: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } };
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };
const POLLS_TO_FINISH = 4;
const SESSION_HEADER = 'mcp-session-id';

const finding = (ref) => ({ content: [{ type: 'text', text: `${ref}~${ref}~${ref}~${ref}~${ref}` }] });
const empty = (status) => new Response(null, { status });

/**
 * An MCP server with a tool that answers at once, a slow one, one that starts a task and one that asks for input.
 * Under `/old/` it speaks a revision of 2025, and keeps sessions.
 */
export class Upstream {
  #timeline;
  #faults;
  #heard;
  #tasks = new Map();
  #sessions = new Set();

  constructor(timeline, faults, heard) {
    this.#timeline = timeline;
    this.#faults = faults;
    this.#heard = heard;
  }

  /** The upstream hears a request as it leaves. Only the answer takes time. */
  async fetch(url, { method, headers, body, signal }) {
    const faults = this.#faults;
    if (faults.strikes('drop')) throw new Error('injected: the upstream was not reached');
    const message = body ? JSON.parse(body) : { method };
    const { id, params = {} } = message;
    const session = headers.get(SESSION_HEADER) ?? undefined;
    const request = { atMs: Date.now(), url, session, id: id ?? params.requestId, method: message.method };
    const response = url.includes('/old/') ? this.#onSession(request, params) : this.#run(request, params);
    const workMs = params.name === 'slow' ? faults.random.spread(100, 20_000) : 0;
    await new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason));
      this.#timeline.setTimer(resolve, workMs + faults.latencyMs());
    });
    if (faults.strikes('lostAnswer')) throw new Error("injected: the upstream's answer was lost");
    return response;
  }

  #onSession(request, params) {
    const { id, method, session } = request;
    if (method === 'initialize') {
      const opened = crypto.randomUUID();
      this.#sessions.add(opened);
      const serverInfo = { name: 'old', version: '1' };
      const result = { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo };
      return Response.json({ jsonrpc: '2.0', id, result }, { headers: { [SESSION_HEADER]: opened } });
    }
    if (!session) return empty(400);
    if (method === 'DELETE' || method === 'notifications/cancelled') this.#heard.push(request);
    if (this.#faults.strikes('lostSession') && this.#sessions.delete(session))
      this.#heard.push({ atMs: Date.now(), method: 'lost', session });
    if (!this.#sessions.has(session)) return empty(404);
    if (method === 'DELETE') this.#sessions.delete(session);
    return method.startsWith('tools/') ? this.#run(request, params) : empty(202);
  }

  #run(request, params) {
    const { id, method, session } = request;
    const result = { ...(!session && { resultType: 'complete' }), ...this.#answer(method, params) };
    const ref = params.arguments?.ref ?? params.taskId;
    if (ref) this.#heard.push({ ...request, ref, status: result.status });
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
