#!/usr/bin/env bash
# Send, receive, reply and revoke with nothing but curl. Every answer is printed as it comes.
set -euo pipefail

url=${LEASEHOLD_URL:-http://127.0.0.1:8787}
admin=${ADMIN_KEY:-$(sed -n 's/^ADMIN_KEY *= *//p' "$(dirname "$0")/../.dev.vars" | tr -d "\"'\r")}

# post CREDENTIAL PATH [JSON]
post() { curl --silent --show-error "${url%/}$2" --header "Authorization: Bearer $1" --data "${3:-}"; }
# field NAME: a text field of the JSON on stdin. In a real script, use jq.
field() {
  local answer pattern="\"$1\":\"([^\"]*)\""
  answer=$(cat)
  [[ $answer =~ $pattern ]] || { echo "Expected \"$1\" in the answer: $answer" >&2; return 1; }
  echo "${BASH_REMATCH[1]}"
}
show() { printf '# %s\n%s\n' "$1" "$2"; }

owner=$(post "$admin" /v1/workspaces '{"name": "plain curl"}' | field ownerKey)
planner=$(post "$owner" /v1/agents '{"id": "planner"}' | field key)
reviewer=$(post "$owner" /v1/agents '{"id": "reviewer"}' | field key)
post "$owner" /v1/grants \
  '{"subject": "planner", "capabilities": [{"resource": "messages/reviewer", "actions": ["send"]}]}' >/dev/null
post "$owner" /v1/grants \
  '{"subject": "reviewer", "capabilities": [{"resource": "messages/planner", "actions": ["reply"]}]}' >/dev/null

# With an id of your own, a send is safe to repeat.
receipt=$(post "$planner" /v1/messages '{"to": "reviewer", "id": "plan-1", "payload": "Review the plan"}')
session=$(field sessionId <<<"$receipt")
show 'The planner sends' "$receipt"

show 'The reviewer receives' "$(post "$reviewer" /v1/inbox/receive '{"waitSeconds": 30}')"
show 'The reviewer replies' \
  "$(post "$reviewer" "/v1/sessions/$session/messages/plan-1/reply" '{"payload": "Approved"}')"
show 'The planner reads the reply' "$(curl --silent --show-error --header "Authorization: Bearer $planner" \
  "${url%/}/v1/sessions/$session/messages/plan-1?until=reply&waitSeconds=30")"

post "$planner" /v1/messages '{"to": "reviewer", "id": "plan-2", "payload": "Deploy it"}' >/dev/null
show 'The reviewer receives a second message' "$(post "$reviewer" /v1/inbox/receive '{"waitSeconds": 30}')"
show 'The owner revokes the session' "$(post "$owner" "/v1/sessions/$session/revoke")"

# "started" is the last gate. Do the work only if its item comes back without an error.
show 'The reviewer may not start on it' "$(post "$reviewer" /v1/inbox/ack \
  '{"acks": [{"sessionId": "'"$session"'", "messageId": "plan-2", "outcome": "started"}]}')"
show 'The planner may not send again' "$(post "$planner" /v1/messages '{"to": "reviewer", "payload": "Hello?"}')"
