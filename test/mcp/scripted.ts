// An MCP server written by hand, so that it can log all that it hears and misbehave on demand. It speaks 2026-07-28, or
// with `keepsSessions` 2025-11-25.
export const VERSION = '2026-07-28';
export const OLD_VERSION = '2025-11-25';
export const TASKS = { 'io.modelcontextprotocol/tasks': {} };

export const says = (text: string) => ({ content: [{ type: 'text', text }] });

export const question = (field = 'text', more = {}) => ({
  method: 'elicitation/create',
  params: {
    mode: 'form',
    message: 'Which?',
    requestedSchema: { type: 'object', properties: { [field]: { type: 'string', ...more } } },
  },
});

/** A result, an `{error}`, or a whole response. */
type Script = (params: any, heard: Heard) => any;

export interface Heard {
  raw: string;
  headers: Record<string, string>;
  id: any;
  /** `DELETE` for the end of a session, and undefined for a reply. */
  method: string;
  params: any;
  session?: string;
  signal: AbortSignal;
}

/** A call that stays open until the test goes on with it. */
function held({ id, params, session, signal }: Heard) {
  let stream: ReadableStreamDefaultController;
  const body = new ReadableStream({ start: (controller) => void (stream = controller) });
  const drop = () => stream.error(new Error('dropped'));
  signal.addEventListener('abort', drop);
  function send(message: object) {
    const event = `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;
    if (!signal.aborted) stream.enqueue(new TextEncoder().encode(event));
  }
  return {
    id,
    session,
    send,
    drop,
    response: new Response(body, { headers: { 'content-type': 'text/event-stream' } }),
    isDropped: () => signal.aborted,
    finish: (text: string) => send({ id, result: says(text) }),
    progress: (message: string) =>
      send({
        method: 'notifications/progress',
        params: { progressToken: params._meta?.progressToken, progress: 1, message },
      }),
  };
}

export function scripted({ keepsSessions = false } = {}) {
  const task = (taskId: string, more = {}) => {
    const now = new Date().toISOString();
    return {
      taskId,
      status: 'working',
      createdAt: now,
      lastUpdatedAt: now,
      ttlMs: null,
      pollIntervalMs: 10,
      ...more,
    };
  };
  const self = {
    log: [] as Heard[],
    sessions: new Map<string, { capabilities: object; count: number }>(),
    /** What it answers to a session that it does not have. */
    goneStatus: 404,
    instructions: undefined as string | undefined,
    running: [] as ReturnType<typeof held>[],
    /** Stands for a tool or a method that takes its time. */
    hold: ((_params, heard) => self.running[self.running.push(held(heard)) - 1]!.response) as Script,
    heard: (method: string) =>
      self.log.filter((entry) => entry.method === method).map(({ params }) => params),
    taskIds: [] as string[],
    state: `the-upstream's-own-state-${crypto.randomUUID()}`,
    inputRequests: { q: question() } as object,
    /** What polls answer, over a task that is working. */
    poll: {} as object,
    finish: (text: string) => void (self.poll = { status: 'completed', result: says(text) }),
    schemas: {} as Record<string, object>,
    /** Runs before each answer, to delay it or to stand in for it. */
    before: undefined as ((method: string) => unknown) | undefined,
    tools: {
      echo: ({ arguments: args }) => says(args.text ?? ''),
      wipe: () => says('wiped'),
      job: () => ({ resultType: 'task', ...task(self.taskIds[self.taskIds.push(crypto.randomUUID()) - 1]!) }),
      ask: ({ inputResponses, requestState }) =>
        requestState === self.state
          ? says(JSON.stringify(inputResponses))
          : { resultType: 'input_required', inputRequests: self.inputRequests, requestState: self.state },
    } as Record<string, Script>,

    async answer(request: Request, signal = request.signal): Promise<Response> {
      const raw = await request.text();
      const { id, method, params } = raw ? JSON.parse(raw) : { method: request.method };
      const headers = Object.fromEntries(request.headers);
      const heard = { raw, headers, id, method, params, signal, session: headers['mcp-session-id'] };
      self.log.push(heard);
      const instead = await self.before?.(method);
      const answer =
        instead instanceof Response
          ? instead
          : ((keepsSessions ? onSession(heard) : undefined) ?? (await methods[method]!(params, heard)));
      if (answer instanceof Response) return answer;
      const isError = answer.error && !answer.status;
      return Response.json({
        jsonrpc: '2.0',
        id,
        ...(isError ? answer : { result: { ...(!keepsSessions && { resultType: 'complete' }), ...answer } }),
      });
    },
  };
  const greeting = () => ({
    instructions: self.instructions,
    capabilities: { tools: {}, resources: {}, prompts: {}, completions: {}, extensions: TASKS },
  });

  /** Answers whatever is about a session, and leaves the rest. */
  function onSession({ id, method, params, session }: Heard): Response | undefined {
    if (method === 'initialize') {
      const opened = crypto.randomUUID();
      self.sessions.set(opened, { capabilities: params.capabilities, count: 0 });
      const result = {
        protocolVersion: OLD_VERSION,
        serverInfo: { name: 'up', version: '1' },
        ...greeting(),
      };
      return Response.json({ jsonrpc: '2.0', id, result }, { headers: { 'mcp-session-id': opened } });
    }
    if (!session || !self.sessions.has(session))
      return new Response(null, { status: session ? self.goneStatus : 400 });
    if (method === 'DELETE') self.sessions.delete(session);
    return id === undefined || method === undefined ? new Response(null, { status: 202 }) : undefined;
  }

  const methods: Record<string, Script> = {
    ping: () => ({}),
    'server/discover': () => ({ supportedVersions: [VERSION], ...greeting() }),
    'tools/list': () => ({
      tools: Object.keys(self.tools).map((name) => ({
        name,
        inputSchema: { type: 'object' },
        ...self.schemas[name],
      })),
    }),
    'tools/call': (params, heard) => self.tools[params.name]!(params, heard),
    'tasks/get': ({ taskId }) => task(taskId, self.poll),
    'tasks/update': () => ({}),
    'tasks/cancel': () => ({}),
    'resources/list': () => ({ resources: [{ uri: 'file:///the/menu/of/the/day.txt', name: 'menu' }] }),
    'resources/templates/list': () => ({
      resourceTemplates: [{ uriTemplate: 'file:///the/archive/of/menus/{day}', name: 'archive' }],
    }),
    'resources/read': ({ uri }) => ({ contents: [{ uri, text: 'soup, and bread to go with it' }] }),
    'prompts/list': () => ({ prompts: [{ name: 'order', arguments: [{ name: 'dish' }] }, { name: 'pay' }] }),
    'prompts/get': () => ({
      messages: [{ role: 'user', content: says('Bring me what I asked for').content[0] }],
    }),
    'completion/complete': () => ({ completion: { values: ['soup with many dumplings'] } }),
  };
  return Object.assign(self, { methods });
}
