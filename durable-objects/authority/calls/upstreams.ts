import { TOPICS } from '../announcements.ts';
import type { Answering } from '../core.ts';
import { bindSecret, noteSignIn } from '../logins.ts';
import { grantedUntil } from '../rechecks.ts';
import * as upstreamChanges from '../upstream-changes.ts';
import { upstreamCopy } from '../upstream-users.ts';
import type { UpstreamCalls } from '../protocol.ts';

export const upstreamCalls: Answering<UpstreamCalls> = {
  async putUpstream(core, upstream, by, offered = []) {
    const put = core.change(upstreamChanges.putUpstream, [upstream, offered], by);
    if (put.ok) await core.outbox.deliverUnder(TOPICS.upstream(upstream.name));
    return put;
  },

  deleteUpstream(core, name, by, cancel) {
    const topic = TOPICS.upstream(name);
    const removal = core.change(upstreamChanges.deleteUpstream, { name, cancel: cancel ?? false }, by);
    return core.announced(topic, removal, ({ announce }, complete, deleted) =>
      cancel === undefined ? deleted : { name, deleted, complete, calls: announce.countStopped(topic) },
    );
  },

  listUpstreams: (core, query) => core.read(({ upstreams }) => upstreams.list(query)),
  readUpstreams: (core, name) =>
    core.read(({ upstreams, announce: { revision } }) =>
      upstreams.all(name).map((each) => ({ ...each, revision })),
    ),
  findUpstreamCopy: (core, agent, name) => core.read((stores) => upstreamCopy(stores, agent, name)),
  findEndpoint: (core, upstreamId, owedMs) =>
    core.read(({ upstreams }) => upstreams.endpoint(upstreamId, owedMs)),
  findGrantedUntil: (core, agent, names) => core.read((stores) => grantedUntil(stores, agent, names)),
  noteUpstream: (core, upstream, report) =>
    core.transaction((stores) => upstreamChanges.noteUpstream(stores, upstream, report)),
  findList: (core, name, digest) => core.read(({ upstreams }) => upstreams.findList(name, digest)),
  bindSecret: (core, upstream, issuer) => core.transaction((stores) => bindSecret(stores, upstream, issuer)),
  noteSignIn: (core, upstream, issuer, by) =>
    core.announced(
      TOPICS.upstream(upstream.name),
      core.change(noteSignIn, [upstream, issuer], by),
      () => undefined,
    ),
  listPins: (core, name) => core.read(({ pins }) => pins.of(name)),
  listPinsInFull: (core, name) => core.read(({ pins }) => pins.inFull(name)),
  noteOffered: (core, name, offered, gone, updatedAt) =>
    core.transaction((stores) => upstreamChanges.noteOffered(stores, name, offered, gone, updatedAt)),
  accept: (core, name, accepted, by) => core.change(upstreamChanges.accept, [name, accepted], by),
};
