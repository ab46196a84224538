import { TrieRouter } from 'hono/router/trie-router';
import { LRUCache } from 'lru-cache';

type Match<Handler> = ReturnType<TrieRouter<Handler>['match']>;

/**
 * Hono's quicker router cannot hold both `/v1/keys/identify` and `/v1/keys/:id/restart`. This one walks a tree for each
 * request, so the matches of the busiest paths are kept.
 */
export class CachingRouter<Handler> extends TrieRouter<Handler> {
  readonly #matches = new LRUCache<string, Match<Handler>>({ max: 100 });

  override match(method: string, path: string): Match<Handler> {
    const key = `${method} ${path}`;
    let found = this.#matches.get(key);
    if (!found) this.#matches.set(key, (found = super.match(method, path)));
    return found;
  }
}
