import { a2aDriver } from './drivers/a2a.ts';
import { httpDriver } from './drivers/http.ts';
import { mcpDriver } from './drivers/mcp.ts';
import { serveUpstream } from './local-upstream.ts';
import { type Report, runSuite, type SuiteOptions } from './suite.ts';

export type { RowResult } from './row.ts';
export type { Report } from './suite.ts';

const DRIVERS = { http: httpDriver, mcp: mcpDriver, a2a: a2aDriver };
const LOOPBACK = /^https?:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$)/i;

export interface ConformanceOptions extends Omit<SuiteOptions, 'upstreamUrl'> {
  url: string;
  /** The default is all three. The binding's column can be run only from a Worker. */
  faces?: (keyof typeof DRIVERS)[];
  /** For a deployment on another machine: a local port for the tool server, and a URL that forwards to it. */
  upstream?: { port: number; url: string };
}

/** Checks a deployment from Node. It throws if it cannot make a workspace there. */
export async function runConformance({
  url,
  faces = ['http', 'mcp', 'a2a'],
  upstream,
  ...options
}: ConformanceOptions): Promise<Report> {
  const drivers = [...new Set(faces)].map((face) => DRIVERS[face](url));
  const isReachable = upstream !== undefined || LOOPBACK.test(url);
  const server = isReachable ? await serveUpstream(upstream?.port) : undefined;
  try {
    return await runSuite(drivers, { ...options, upstreamUrl: upstream?.url ?? server?.url });
  } finally {
    server?.stop();
  }
}
