/** Long enough for WebAssembly to be optimised, or the peer would look several times slower than it is. */
const WARM_MS = 3000;
const TIMED_MS = 300;

/** The mean time of a synchronous decision, which must come out as an allow every time. */
export function microsecondsOf(isAllowed) {
  const timed = (forMs) => {
    const startMs = performance.now();
    let calls = 0;
    for (; performance.now() - startMs < forMs; calls += 50) {
      for (let n = 0; n < 50; n++) if (!isAllowed()) throw new Error('the decision was not an allow');
    }
    return (1000 * (performance.now() - startMs)) / calls;
  };
  timed(WARM_MS);
  return timed(TIMED_MS);
}
