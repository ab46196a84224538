// The least that a gateway on Workers can add: it reads nothing, and hands the request on.
export default { fetch: (request, env) => fetch(env.UPSTREAM, request) };
