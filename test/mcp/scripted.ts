// An MCP 2026-07-28 server written by hand, so that it can log all that it hears and misbehave on demand.
export const VERSION = '2026-07-28';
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
type Script = (params: any) => any;

export function scripted() {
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
    log: [] as { raw: string; headers: Record<string, string>; method: string; params: any }[],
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

    async answer(request: Request): Promise<Response> {
      const raw = await request.text();
      const { id, method, params } = JSON.parse(raw);
      self.log.push({ raw, headers: Object.fromEntries(request.headers), method, params });
      const instead = await self.before?.(method);
      const answer = instead instanceof Response ? instead : await methods[method]!(params);
      if (answer instanceof Response) return answer;
      const isError = answer.error && !answer.status;
      return Response.json({
        jsonrpc: '2.0',
        id,
        ...(isError ? answer : { result: { resultType: 'complete', ...answer } }),
      });
    },
  };
  const methods: Record<string, Script> = {
    'server/discover': () => ({
      supportedVersions: [VERSION],
      capabilities: { tools: {}, extensions: TASKS },
    }),
    'tools/list': () => ({
      tools: Object.keys(self.tools).map((name) => ({
        name,
        inputSchema: { type: 'object' },
        ...self.schemas[name],
      })),
    }),
    'tools/call': (params) => self.tools[params.name]!(params),
    'tasks/get': ({ taskId }) => task(taskId, self.poll),
    'tasks/update': () => ({}),
    'tasks/cancel': () => ({}),
  };
  return self;
}
