// The runtime's own requests and answers are slow, mostly for streams that nobody needs. These have what the API's routes
// usually ask for, and make the real thing for anything else.

const encoder = new TextEncoder();

function fallBackOn(Real, Light) {
  for (const name in Real.prototype) {
    if (name in Light.prototype) continue;
    Object.defineProperty(Light.prototype, name, {
      get() {
        const value = this.real[name];
        return typeof value === 'function' ? value.bind(this.real) : value;
      },
    });
  }
  Object.setPrototypeOf(Light.prototype, Real.prototype);
}

/** Its headers must be named in lower case. */
export class LightRequest {
  #url;
  #init;
  #real;
  #isRead = false;

  constructor(url, init) {
    this.#init = init;
    this.#url = url;
  }

  get real() {
    return (this.#real ??= new Request(this.#url, this.#init));
  }

  get url() {
    return this.#url;
  }

  get method() {
    return this.#init.method;
  }

  get headers() {
    return { get: (name) => this.#init.headers[name.toLowerCase()] ?? null };
  }

  get signal() {
    return this.#init.signal;
  }

  get body() {
    if (this.#init.body === undefined) return null;
    return this.#real?.body ?? { locked: this.#isRead, getReader: () => this.real.body.getReader() };
  }

  async arrayBuffer() {
    this.#isRead = true;
    return encoder.encode(this.#init.body).buffer;
  }
}

/** What `Response.json` gives. */
export class JsonResponse {
  #text;
  #init;
  #real;

  constructor(value, init) {
    this.#text = JSON.stringify(value);
    this.#init = init;
  }

  get real() {
    if (this.#real) return this.#real;
    const headers = new Headers(this.#init?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return (this.#real = new Response(this.#text, { ...this.#init, headers }));
  }

  get status() {
    return this.#init?.status ?? 200;
  }

  get webSocket() {
    return null;
  }

  async json() {
    return JSON.parse(this.#text);
  }
}

fallBackOn(Request, LightRequest);
fallBackOn(Response, JsonResponse);
