const KiB = 1024;
const MiB = 1024 * KiB;
const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** What an object may fill of its 10 GB, so that there is always room to take back. `OBJECT_GB` scales it. */
export const OBJECT_BYTES = 8000 * MiB;

/** Every limit that a caller can meet. A value past one is refused, never clamped. */
export const LIMITS = {
  // Requests
  bodyBytes: 4 * MiB,
  /** A body has stalled if this much more of it, or its end, does not come in this time. */
  bodyPace: { bytes: 64 * KiB, seconds: 30 },
  jsonDepth: 64,
  page: { default: 100, most: 1000 },
  requestsPerSecond: 200,
  burstSeconds: 5,
  /** All the agents spawned under one owner-made agent share this many times one agent's rate. */
  familyRateFactor: 2,
  secretChars: 32,
  /** The default and the most for `OBJECT_GB`. */
  objectGb: 10,

  // Names and text
  nameChars: 64,
  agentIdChars: 256,
  messageIdChars: 128,
  purposeChars: 128,
  pathBytes: KiB,
  pathSegments: 32,
  noteChars: 1000,

  // Messages
  payloadBytes: 256 * KiB,
  batch: 100,
  receive: { default: 10, most: 100 },
  receiveBytes: 4 * MiB,
  waitSeconds: { request: 30, most: 60 },
  ackSeconds: { default: 30, tools: 600, most: HOUR },
  busySeconds: { default: 5, most: HOUR },
  redeliverySeconds: { first: 1, most: 5 * MINUTE },
  attempts: 5,
  unfinishedPerSession: 10_000,
  inFlightPerSession: 100,
  sessionBytes: OBJECT_BYTES,
  messageSeconds: { default: 4 * DAY, most: 14 * DAY },
  keptSeconds: { finished: 7 * DAY, unreadReply: 30 * DAY },
  /** An A2A list looks through a pair's newest sessions, and in each the newest messages up to either bound. */
  a2aList: { sessions: 20, messages: 1000, bytes: 8 * MiB, page: { default: 50, most: 100 } },

  // Devices
  deviceTokensPerAgent: 1000,
  socketsPerAgent: 100,
  ticketSeconds: 30,
  /** What a socket is sent before it must say something back. */
  socketWindowBytes: 8 * MiB,

  // Leases
  turnSeconds: { default: 5 * MINUTE, most: HOUR },
  openTurnsPerAgent: 10_000,
  sessionSeconds: { default: 30 * DAY, most: 366 * DAY },
  spawnSeconds: { default: DAY, most: 30 * DAY },
  pauseSeconds: 7 * DAY,
  pausesPerAgent: 10_000,

  // Authority
  keysPerHolder: 100,
  /** How many of the keys made with a key are listed, with what they made. A cascade revokes them all. */
  madeKeysListed: 20_000,
  spawnedPerAgent: 1000,
  grantsPerAgent: 1000,
  capabilitiesPerGrant: 100,
  purposesPerGrant: 32,
  grantBytes: 16 * KiB,
  /** Applies twice for each agent: to what owners gave it, and to what other agents did. */
  heldGrantBytes: 2 * MiB,
  /** A turn can name the cause of a refusal for this many of its agent's ended grants. */
  endedGrantsRemembered: 100,
  /** Past this only owners add agents and grants, so that there is always room to take one back. */
  authorityBytes: OBJECT_BYTES,
  /** Longer than any request runs. A use or cost that is not given back by then stays charged. */
  holdSeconds: 10 * MINUTE,
  chainDepth: 16,
  ancestryDepth: 16,

  // Rules, approvals and quotas
  rulesPerGrant: 100,
  /** In place of `grantBytes`, for terms with rules that an owner writes. */
  ruledGrantBytes: 64 * KiB,
  /** The values, folders, hosts or domains of one test. */
  ruleChoices: 1000,
  /** Of an argument's path, and of a value to compare with. */
  ruleDepth: 16,
  /** How many values of one call the rules of one chain may look at, in all. */
  ruleSteps: 1_000_000,
  quotaSeconds: 31 * DAY,
  approvalBytes: 64 * KiB,
  /** How long a call may be held, one waits for a decision, a decision stands, and its record is listed. */
  approvalSeconds: { held: 50, pending: DAY, decided: HOUR, kept: 7 * DAY },
  /** For each owner-made agent, with all that it spawned. */
  pendingApprovals: 100,

  // Signing in
  signIn: {
    codeSeconds: MINUTE,
    accessSeconds: HOUR,
    refreshSeconds: 30 * DAY,
    urlChars: 8 * KiB,
    clientIdChars: 2 * KiB,
    /** A form, a registration or a metadata document. */
    bodyBytes: 32 * KiB,
    documentSeconds: 5,
  },
  connectionsPerAgent: 100,
  /** Made with one agent key, counting those that have ended until they would have expired. */
  connectionsPerKey: 1000,

  // Files
  fileBytes: MiB,
  /** What a family's file calls may weigh: its rate of requests, with this burst. An overdrawn change is held this long. */
  fileWork: { burstSeconds: 20, heldSeconds: 3 },
  queryChars: 1000,
  searchRoots: 100,
  /** A list or search that names no roots covers at most this many. */
  reachedRoots: 1000,
  forgetReadersListed: 1000,
  /** Who read and wrote which file. The rows are counted for each owner-made agent, with all that it spawned. */
  fileHistory: { seconds: 30 * DAY, rows: 100_000 },
  /** How long an agent is known to have joined a run. Nothing that it sent or started then lasts as long. */
  runSeconds: 45 * DAY,
  /** How many of a run's events its page is made from. */
  runEvents: 20_000,
  /** Files and their index. */
  workspaceFileBytes: OBJECT_BYTES,
  searchHits: { default: 10, most: 100 },

  // Tools
  upstreamsPerWorkspace: 100,
  upstreamNameChars: 32,
  upstreamUrlChars: 2 * KiB,
  upstreamHeaders: { most: 16, chars: 4 * KiB },
  /** Each request to an upstream's issuer, or for its metadata. */
  issuerRequest: { seconds: 10, mostBytes: 64 * KiB },
  /** A client's id, secret or scope, and an access token. */
  oauthSettingChars: 2 * KiB,
  upstreamTokenChars: 16 * KiB,
  upstreamSignInSeconds: 10 * MINUTE,
  upstreamTools: 1000,
  resourceUriChars: 8 * KiB,
  /** Each list of tools, prompts, resources or templates, over all its pages. */
  upstreamList: { entries: 10_000, pages: 2000, chars: 4 * MiB },
  upstreamInstructionChars: 64 * KiB,
  costPerExchange: 1_000_000_000,
  /** A round's state, or the id of a task, session or request, as the upstream issues it. */
  upstreamHandleChars: { task: KiB, round: 256 * KiB, session: KiB, request: 256 },
  exchangesPerTask: 20_000,
  /** The longest that a task stays open, and how long it is kept once closed. */
  taskSeconds: { open: 30 * DAY, kept: 7 * DAY },
  inputRoundSeconds: DAY,
  /** How long an upstream that does not answer is still told to cancel. */
  owedCancelSeconds: DAY,
  /** One message from an upstream, and all that it sends in one conversation. */
  upstreamResultBytes: 4 * MiB,
  upstreamConversationBytes: 32 * MiB,
  /** While one request waits for its answer. Further progress is dropped, and the others end the request. */
  upstreamStream: { progress: 1000, requests: 100, resumptions: 500 },
  /** For one upstream's list, and for each of several. A call's time starts anew with progress, up to the most. */
  upstreamSeconds: { list: 15, listAmongOthers: 5, call: 60, most: 5 * MINUTE },
  /** How long an unreachable upstream's last good list is served. */
  lastListSeconds: HOUR,
  callsInFlightPerAgent: 1000,
  upstreamSessionsPerAgent: 100,
  upstreamSessionIdleSeconds: 30 * MINUTE,
  openTasksPerAgent: 1024,
  inputRoundsPerAgent: 1024,
  untrustedBytesPerAgent: 8 * MiB,
  untrustedSeconds: DAY,
  flowRunBytes: 16,

  // Webhooks
  webhooksPerWorkspace: 20,
  webhookFilterValues: 100,
  webhookAnswerSeconds: 10,
  webhookRetrySeconds: { first: 5, most: HOUR, giveUp: 3 * DAY },

  // What has ended
  /** From the end of a session or an agent to the deletion of its objects. No message or reply is kept as long. */
  cleanedAfterSeconds: 30 * DAY,
  /** What an owner-made agent and all that it spawned have made, live or ended, until it is cleaned up. */
  keptPerFamily: { agents: 250_000, sessions: 500_000, delegations: 2_000_000, connections: 100_000 },

  // The record
  grantsInAuditFilter: 50_000,
  /** An export is logged unless its key has one on record from within this time that reaches as far back. */
  exportLoggedSeconds: HOUR,
  auditDays: 90,
  /** Past this rate, an agent's refusals are counted by code instead of recorded one by one. */
  recordedRefusals: { perSecond: 10, burst: 200 },
} as const;
