/** How many requests begin between two polls. Of a long queue it is a share, since all that are left wake at each poll. */
const AT_ONCE = { least: 4, share: 1 / 2 };

/** After a lull this long, the count starts afresh. */
const LULL_MS = 1000;

let lastMs = -Infinity;
let arrived = 0;
let admitted = 0;

/**
 * workerd looks for readable sockets and due timers only when it has nothing else to run. Clients that send again as
 * soon as they are answered can keep it from ever doing so, and all other connections then wait, or time out. Requests
 * that wait for a timer, even one of no length, let its queue run empty. They go on in the order in which they came.
 */
export async function giveWay(): Promise<void> {
  if (Math.abs(Date.now() - lastMs) > LULL_MS) admitted = arrived + AT_ONCE.least;
  lastMs = Date.now();
  const place = ++arrived;
  while (place > admitted) {
    const before = admitted;
    await scheduler.wait(0);
    // Whichever wakes first moves the queue on, so that it never depends on a request that was cancelled.
    if (admitted === before)
      admitted += Math.max(AT_ONCE.least, Math.floor((arrived - admitted) * AT_ONCE.share));
  }
}
