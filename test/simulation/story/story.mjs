import { VARIABLES } from '../world/network.mjs';
import * as authority from './authority.mjs';
import * as connections from './connections.mjs';
import * as copies from './copies.mjs';
import { epilogue } from './deletion.mjs';
import * as files from './files.mjs';
import * as interruptions from './interruptions.mjs';
import * as mail from './mail.mjs';
import * as policy from './policy.mjs';
import * as roles from './roles.mjs';
import * as runs from './runs.mjs';
import { Scene } from './scene.mjs';
import { settle } from './settle.mjs';
import * as takeBacks from './take-backs.mjs';
import * as tools from './tools.mjs';
import * as turns from './turns.mjs';

const ACTIONS = {
  ...turns,
  ...mail,
  ...authority,
  ...files,
  ...tools,
  ...takeBacks,
  ...interruptions,
  ...runs,
  ...policy,
  ...copies,
  ...connections,
  ...roles,
};

// prettier-ignore
const WEIGHTS = {
  send: 190, sendAgain: 10, receive: 70, ack: 110, reply: 20, getDelivery: 10, openSocket: 10, closeSocket: 5,
  openSession: 30, approveSession: 8, createCollaboration: 4,
  openTurn: 15, pauseTurn: 5, resumeTurn: 6, handleInTurn: 8,
  createGrant: 12, delegate: 14, spawn: 2, updateAgent: 1, createOwnerKey: 1,
  putFile: 20, getFile: 20, search: 6, deleteFile: 2,
  callTool: 16, followUp: 12, callUnderCeiling: 3, interruptCalls: 8,
  callUnderRules: 6, useUpQuota: 3, revokeUnderCopy: 3, takeBackUnderAssumption: 2,
  endConnection: 4, actInRole: 4, cascade: 2,
  revokeSession: 5, closeSession: 2, renewSession: 2, revokeCollaboration: 2, move: 3,
  closeTurn: 3, revokeKey: 3, suspendAgent: 3, haltAgent: 1.5,
  revokeGrant: 5, narrowGrant: 5, lowerCeiling: 0.5, forget: 4,
  stopRun: 9, recallMessage: 5, restartKey: 2, recallReaders: 2,
};

/** Few enough that operations keep running into each other. */
const FOUNDERS = 4;

/** Mostly shorter than a request takes, so that several are under way. Now and then, long enough for things to expire. */
function gapMs(random) {
  const [least, most] = { busy: [1, 150], lull: [150, 20_000], idle: [20_000, 3_600_000] }[
    random.weighted({ busy: 970, lull: 27, idle: 3 })
  ];
  return random.spread(least, most);
}

/** One workspace's life: a calm start, this many operations under faults, a calm end, and perhaps deletion. */
export async function play(caller, random, operations) {
  const scene = new Scene(caller, random);
  scene.admin = { token: VARIABLES.ADMIN_KEY, by: { kind: 'admin' } };
  const { body } = await scene.call('createWorkspace', scene.admin, { name: 'simulation' });
  scene.workspace = body.id;
  scene.owner = { token: body.ownerKey, by: { kind: 'owner', keyId: body.keyId } };
  await scene.call('putUpstream', scene.owner, tools.UPSTREAM);
  await tools.putOldUpstream(scene);
  await connections.registerClient(scene);
  for (let made = 0; made < FOUNDERS; made++) await authority.createAgent(scene);
  for (let made = 0; made < FOUNDERS; made++)
    await Promise.all([mail.openSession(scene), files.putFile(scene)]);

  // Each run leans on some actions and neglects others.
  const weights = Object.fromEntries(
    Object.entries(WEIGHTS).map(([name, weight]) => [name, weight * random.pick([0.5, 1, 1, 2])]),
  );
  caller.faults.start();
  while (caller.history.calls.length < operations) {
    const founders = scene.agents.filter(({ id, ended }) => !ended && !id.includes('.'));
    const needs = { createAgent: founders.length < FOUNDERS ? 50 : 0, restock: 25 * scene.wanting.size };
    const action = random.weighted({ ...weights, ...needs });
    scene.start(() => ACTIONS[action](scene));
    await scene.sleep(gapMs(random));
  }
  await scene.allFinished();
  caller.faults.stop();
  await settle(scene);
  await epilogue(scene);
}
