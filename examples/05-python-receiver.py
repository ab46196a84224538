#!/usr/bin/env python3
"""A receiver in Python's standard library alone. `handle_next` is the part to copy."""

import json
import os
import re
import sys
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import quote

URL = (os.environ.get("LEASEHOLD_URL") or "http://127.0.0.1:8787").rstrip("/")


class Refused(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code = error["code"]


def call(credential, path, body=None):
    """A POST if there is a body, and otherwise a GET."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {credential}", "User-Agent": "leasehold-example"}
    try:
        with urllib.request.urlopen(urllib.request.Request(URL + path, data, headers), timeout=90) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as answer:
        if answer.headers.get_content_type() != "application/json":
            raise
        raise Refused(json.load(answer)["error"]) from None


def path_of(message):
    return f"/v1/sessions/{message['sessionId']}/messages/{quote(message['messageId'], safe='')}"


def ack(key, message, outcome):
    """Returns the refusal, if there is one."""
    which = {name: message[name] for name in ("sessionId", "messageId", "attempt")}
    return call(key, "/v1/inbox/ack", {"acks": [{**which, "outcome": outcome}]})["items"][0].get("error")


def handle_next(key, handler):
    """Waits for a message and handles it. A real receiver calls this in a loop.

    The handler has `ackSeconds` to finish. One that needs longer repeats "started" as it goes.
    """
    for message in call(key, "/v1/inbox/receive", {"max": 1, "waitSeconds": 30, "ackSeconds": 300})["items"]:
        # The last gate: the session may have been revoked since this message left.
        if ack(key, message, "started"):
            continue
        try:
            result = handler(message)
        except Exception as error:
            print(f"the handler failed, so the message will come again: {error}")
            ack(key, message, "unavailable")
            continue
        if result is None:
            ack(key, message, "done")
            continue
        try:
            call(key, path_of(message) + "/reply", {"payload": result})
        except Refused as refused:
            print(f"the reply was refused: {refused.code}")


def admin_key():
    """`npm start` keeps the local server's secrets in .dev.vars."""
    secrets = Path(__file__).resolve().parent.parent / ".dev.vars"
    found = secrets.exists() and re.search(r"""^ADMIN_KEY\s*=\s*(["']?)(.*?)\1\s*$""", secrets.read_text(), re.M)
    key = os.environ.get("ADMIN_KEY") or (found and found[2])
    return key or sys.exit('Run "npm start" in another terminal, or set LEASEHOLD_URL and ADMIN_KEY.')


def main():
    owner = call(admin_key(), "/v1/workspaces", {"name": "python receiver"})["ownerKey"]
    planner, counter = (call(owner, "/v1/agents", {"id": name})["key"] for name in ("planner", "counter"))
    for subject, other, action in (("planner", "counter", "send"), ("counter", "planner", "reply")):
        capability = {"resource": f"messages/{other}", "actions": [action]}
        call(owner, "/v1/grants", {"subject": subject, "capabilities": [capability]})

    def count_words(message):
        print(f"counter got \"{message['payload']}\" from {message['sender']}")
        return {"words": len(message["payload"].split())}

    receipt = call(planner, "/v1/messages", {"to": "counter", "payload": "what an owner takes back stops"})
    handle_next(counter, count_words)
    print("planner got", json.dumps(call(planner, path_of(receipt))["reply"]["payload"]))

    def count_while_revoked(message):
        call(owner, f"/v1/sessions/{message['sessionId']}/revoke", {})
        return count_words(message)

    call(planner, "/v1/messages", {"to": "counter", "payload": "this one is revoked halfway"})
    handle_next(counter, count_while_revoked)


if __name__ == "__main__":
    main()
