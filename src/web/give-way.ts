import type { MiddlewareHandler } from 'hono';

const REQUESTS_IN_A_ROW = 8;

let inARow = 0;

/**
 * workerd looks for readable sockets and due timers only when it has nothing else to run. Clients that send again as
 * soon as they are answered can keep it from ever doing so, and all other connections then wait, or time out. Requests
 * that wait for a timer, even one of no length, let its queue run empty.
 */
export const giveWay: MiddlewareHandler = async (_, next) => {
  if (++inARow > REQUESTS_IN_A_ROW) {
    await scheduler.wait(0);
    inARow = 0;
  }
  return next();
};
