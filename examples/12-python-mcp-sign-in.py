#!/usr/bin/env python3
"""The `mcp` package (1.x) signs in from the URL alone. Open the address that this prints, and paste an agent's key."""

import asyncio
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlparse

import httpx
from mcp import ClientSession
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata

URL = (os.environ.get("LEASEHOLD_URL") or "http://127.0.0.1:8787").rstrip("/") + "/mcp"


class Memory:
    """A real client keeps these somewhere safe, so that it signs in only once."""

    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


class Callback(BaseHTTPRequestHandler):
    """Where the browser comes back to."""

    def do_GET(self):
        self.server.answer = dict(parse_qsl(urlparse(self.path).query))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"You can close this tab.")

    def log_message(self, *_):
        """The address holds the code, so it is not logged."""


async def main():
    listener = HTTPServer(("127.0.0.1", 0), Callback)

    async def show(url):
        print(f"Open {url}", flush=True)

    async def wait_for_code():
        listener.handle_request()
        return listener.answer.get("code"), listener.answer.get("state")

    about = OAuthClientMetadata(
        client_name="Python example", redirect_uris=[f"http://127.0.0.1:{listener.server_port}/callback"]
    )
    auth = OAuthClientProvider(URL, about, Memory(), show, wait_for_code)
    async with (
        httpx.AsyncClient(auth=auth, timeout=90) as http,
        streamable_http_client(URL, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        print("tools:", ", ".join(tool.name for tool in (await session.list_tools()).tools))
        print("reach:", (await session.call_tool("reach", {})).structuredContent)


if __name__ == "__main__":
    asyncio.run(main())
