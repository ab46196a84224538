// A load generator on bare sockets, so that it costs far less than what it measures.
import { once } from 'node:events';
import { connect } from 'node:net';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The bytes of one POST. */
export function post(path, body, headers = {}) {
  const text = JSON.stringify(body);
  const all = {
    host: '127.0.0.1',
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(text),
    ...headers,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`POST ${path} HTTP/1.1\r\n${lines.join('')}\r\n${text}`);
}

function isWhole(answer) {
  const headEnd = answer.indexOf('\r\n\r\n');
  if (headEnd === -1) return false;
  const length = /content-length: (\d+)/i.exec(answer.slice(0, headEnd));
  return length ? answer.length >= headEnd + 4 + Number(length[1]) : answer.endsWith('0\r\n\r\n');
}

/** One keep-alive connection. `exchange` fails on anything but a 2xx, so a refusal is never counted as work done. */
export async function connection(url) {
  const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
  await once(socket, 'connect');
  let answer = '';
  let waiting;
  socket.setEncoding('latin1');
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('data', (chunk) => {
    if (!isWhole((answer += chunk))) return;
    if (answer.startsWith('HTTP/1.1 2')) waiting.resolve(answer);
    else waiting.reject(new Error(answer.slice(0, 600)));
    answer = '';
  });
  return {
    exchange: (request) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject };
        socket.write(request);
      }),
    close: () => socket.destroy(),
  };
}

/** Clients that each send a request as soon as the last is answered, until the time or the count is used up. */
export async function drive(url, requestAt, { clients = 1, seconds, most = Infinity }) {
  const connections = await Promise.all(Array.from({ length: clients }, () => connection(url)));
  const latencies = [];
  const startMs = performance.now();
  let sent = 0;
  await Promise.all(
    connections.map(async ({ exchange, close }) => {
      while (sent < most && performance.now() - startMs < seconds * 1000) {
        const sentMs = performance.now();
        await exchange(requestAt(sent++));
        latencies.push(performance.now() - sentMs);
      }
      close();
    }),
  );
  const rate = (1000 * latencies.length) / (performance.now() - startMs);
  return { rate, count: latencies.length, medianMs: median(latencies), maxMs: Math.max(...latencies) };
}

/** Runs each side in turn, round after round, and gives each figure's median. The first round only warms up. */
export async function interleave(sides, rounds) {
  const runs = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, run] of Object.entries(sides)) {
      const figures = await run();
      if (round > 0) runs[name].push(figures);
    }
  }
  const summary = (all) =>
    Object.fromEntries(
      Object.keys(all[0]).map((figure) => [
        figure,
        (figure === 'maxMs' ? (each) => Math.max(...each) : median)(all.map((run) => run[figure])),
      ]),
    );
  return Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, summary(all)]));
}

/** On a busy machine, the server may close an idle connection just as it is taken up again. This leaves none idle. */
export const fetchOnce = (url, init) =>
  fetch(url, { ...init, headers: [...new Headers(init.headers), ['connection', 'close']] });
