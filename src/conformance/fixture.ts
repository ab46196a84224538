import type { AuditEvent, Input, Message, Output } from '../client/index.ts';
import type { Role } from '../contract/roles.ts';
import { TOOL_SEPARATOR } from '../contract/upstreams.ts';
import { eventually } from './checks.ts';
import type { Actor, Driver } from './drivers/driver.ts';
import { OAuthClient } from './oauth-client.ts';

type Capability = Input<'createGrant'>['capabilities'][number];
type Constraints = Input<'createGrant'>['constraints'];

export type AgentActor = Actor & { id: string; key: string; keyId: string };
export type TurnActor = Actor & Output<'openTurn'>;

export const can = (resource: string, ...actions: Capability['actions']): Capability => ({
  resource,
  actions,
});
export const sendTo = ({ id }: { id: string }): Capability => can(`messages/${id}`, 'send');

/** A tool's name at `/mcp`, and its resource. */
export type UpstreamNames = Record<'tool' | 'resource', (name: string) => string>;

export interface Target {
  driver: Driver;
  adminKey: string;
  ownerKey: string;
  /** The owner key of a second workspace, made when first asked for. */
  otherOwnerKey(): Promise<string>;
  upstreamUrl: string | undefined;
}

/** What one row has to work with. Rows share a workspace, so all that a fixture makes is named after it. */
export class Fixture {
  readonly owner: Actor;
  /** Also the folder of its files and the name of its upstream. */
  readonly name: string;
  readonly #target: Target;
  readonly #undo: (() => Promise<unknown>)[] = [];

  constructor(target: Target, name: string) {
    this.#target = target;
    this.name = name;
    this.owner = this.as(target.ownerKey);
  }

  as(credential: string): Actor {
    return this.#target.driver.as(credential);
  }

  oauthClient(): OAuthClient {
    return new OAuthClient(this.#target.driver.routes);
  }

  /** The same fixture in another workspace, where the same names are other agents. */
  async inOtherWorkspace(): Promise<Fixture> {
    const fixture = new Fixture({ ...this.#target, ownerKey: await this.#target.otherOwnerKey() }, this.name);
    this.#undo.push(() => fixture.cleanUp());
    return fixture;
  }

  /** The same fixture in a workspace made for it alone, and a call that deletes that workspace. */
  async inOwnWorkspace(): Promise<[Fixture, remove: () => Promise<Output<'deleteWorkspace'>>]> {
    const admin = this.as(this.#target.adminKey);
    const { id, name, ownerKey } = await admin.createWorkspace({ name: 'conformance' });
    const remove = (): Promise<Output<'deleteWorkspace'>> => admin.deleteWorkspace({ id, confirm: name });
    this.#undo.push(remove);
    return [new Fixture({ ...this.#target, ownerKey }, this.name), remove];
  }

  async agent(role: string): Promise<AgentActor> {
    const { id, key, keyId } = await this.owner.createAgent({ id: `${this.name}-${role}` });
    this.#undo.push(() => this.owner.haltAgent({ id }));
    return { ...this.as(key), id, key, keyId };
  }

  /** It expires within the hour, in case the suite is cut off before it can revoke it. */
  async ownerKey(role: Role, maker = this.owner): Promise<Actor & { keyId: string }> {
    const { id } = await this.owner.getWorkspace({});
    const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
    const { key, keyId } = await maker.createOwnerKey({ id, label: this.name, role, expiresAt });
    this.#undo.push(() => this.owner.revokeKey({ id: keyId }));
    return { ...this.as(key), keyId };
  }

  grant(
    { id }: { id: string },
    capabilities: Capability[],
    constraints?: Constraints,
  ): Promise<Output<'createGrant'>> {
    return this.owner.createGrant({ subject: id, capabilities, constraints });
  }

  async turn(agent: Actor, input: Input<'openTurn'> = {}): Promise<TurnActor> {
    const turn = await agent.openTurn(input);
    return { ...this.as(turn.token), ...turn };
  }

  /** A planner that may message a reviewer, which has a device. */
  async pair(
    constraints?: Constraints,
  ): Promise<{ planner: AgentActor; reviewer: AgentActor; grantId: string; to: string }> {
    const [planner, reviewer] = [await this.agent('planner'), await this.agent('reviewer')];
    await reviewer.registerDevice({});
    const { id } = await this.grant(planner, [sendTo(reviewer)], constraints);
    return { planner, reviewer, grantId: id, to: reviewer.id };
  }

  /** Stores a file in the fixture's folder, and gives its whole path. */
  async file(path: string, content: string): Promise<string> {
    const stored = await this.owner.putFile({ path: `${this.name}/${path}`, content });
    this.#undo.push(() => this.owner.deleteFile({ path: stored.path }));
    return stored.path;
  }

  /** Registers the suite's tool server, or replaces its settings. */
  async upstream(
    settings: Pick<Input<'putUpstream'>, 'headers' | 'pin' | 'oauth'> = {},
  ): Promise<UpstreamNames> {
    const url = this.#target.upstreamUrl ?? '';
    const { name } = await this.owner.putUpstream({ name: this.name, url, ...settings });
    this.#undo.push(() => this.owner.deleteUpstream({ name }));
    return { tool: (tool) => name + TOOL_SEPARATOR + tool, resource: (tool) => `tools/${name}/${tool}` };
  }

  /** Points a webhook at the suite's tool server. */
  async webhook(filters: Omit<Input<'createWebhook'>, 'url'>): Promise<Output<'createWebhook'>> {
    const webhook = await this.owner.createWebhook({ url: this.#target.upstreamUrl ?? '', ...filters });
    this.#undo.push(() => this.owner.deleteWebhook({ id: webhook.id }));
    return webhook;
  }

  /** Waits until the log has this many events that match. */
  logged(query: Input<'listAudit'>, least = 1): Promise<AuditEvent[]> {
    return eventually('the audit log', async () => {
      const { items } = await this.owner.listAudit(query);
      return items.length >= least && items;
    });
  }

  /** Leaves nothing live behind. What a row has ended already may refuse. */
  async cleanUp(): Promise<void> {
    await Promise.allSettled(this.#undo.map((undo) => undo()));
  }
}

/** What is waiting for a recipient, once something is. */
export const mailOf = (recipient: Actor): Promise<Message[]> =>
  eventually('a message', async () => {
    const { items } = await recipient.receive({});
    return items.length > 0 && items;
  });

/** What comes for a recipient within a second. */
export const strayMailOf = async (recipient: Actor): Promise<Message[]> =>
  (await recipient.receive({ waitSeconds: 1 })).items;

export const textOf = ({ content }: Output<'getFile'>): string => new TextDecoder().decode(content);
