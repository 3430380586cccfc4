"""`poly mcp`, through the SDK's own client."""

import json
import os
import subprocess

import anyio
import psutil
import pytest
from mcp import Client, MCPError, StdioServerParameters

from polynb.commands import Door, UsageError, registry, run
from tests.support.known_answers import POLY, ROOT

REFUND = (ROOT / "examples" / "refund.poly").read_text()
ENDLESS = """module endless
service machine Dials {
  state { a: 0..9999 = 0  b: 0..9999 = 0  c: 0..9999 = 0 }
  action A()  action B()  action C()
  on A { a' = (a + 1) % 10000 }
  on B { b' = (b + 1) % 10000 }
  on C { c' = (c + 1) % 10000 }
}
"""


def talk(conversation, cwd, *flags, **options):
    async def connected():
        server = StdioServerParameters(command=POLY[0], args=[*POLY[1:], "mcp", *flags], env=dict(os.environ), cwd=cwd)
        with anyio.fail_after(120):
            async with Client(server, **options) as client:
                await conversation(client)

    anyio.run(connected)


async def done(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


def test_an_agent_goes_from_a_finding_through_its_fix_to_a_running_program(site):
    site.write({"refund.poly": REFUND, "msgspec.py": "raise SystemExit('a file of the project was run')"})

    async def conversation(client):
        assert "poly://guide" in client.instructions
        (listed,) = (await client.list_resources()).resources
        assert "```poly" in (await client.read_resource(listed.uri)).contents[0].text

        checked = await done(client, "poly_check", path="refund.poly", max_states=1000)
        (finding,) = checked["report"]["machines"][0]["diagnostics"]
        assert (checked["verdict"], finding["code"]) == ("FINDINGS", "PL4003")
        assert not (await done(client, "poly_admit"))["admitted"]

        (fix,) = (each for each in finding["fixes"] if each.get("needs") == "window")
        await done(client, "poly_fix", id=fix["id"], window="24h")
        assert (await done(client, "poly_check"))["verdict"] == "CLEAN"

        assert (await done(client, "poly_admit"))["admitted"]
        step = await done(client, "poly_dispatch", id="c1", action="Approve", data={"cents": 40}, create="Claim")
        assert (step["stepKind"], step["state"]) == ("accepted", {"stage": "Paying"})
        assert (await done(client, "poly_replay"))["steps"] == 1
        await done(client, "poly_graph", out="claim.svg")
        assert "Paying" in (site.root / "claim.svg").read_text()

    talk(conversation, site.root.parent, "--project", "project")


def test_a_long_check_reports_progress_and_stops_when_cancelled(tmp_path):
    (tmp_path / "endless.poly").write_text(ENDLESS)

    def searching():
        workers = psutil.Process().children(recursive=True)
        return {each for each in workers if each.status() != "zombie" and "polynb.mcp.worker" in each.cmdline()}

    async def conversation(client):
        await client.list_tools()
        (worker,) = searching()
        told = []
        with anyio.CancelScope() as call:

            async def progress(count, total, message):
                told.append((count, message))
                if len(told) == 2:
                    call.cancel()

            await client.call_tool("poly_check", {}, progress_callback=progress)
        assert call.cancelled_caught
        assert (told[0][0] < told[1][0], "states" in told[1][1]) == (True, True)
        while worker.is_running():
            await anyio.sleep(0.05)

        refused = await client.call_tool("poly_check", {"path": "../x.poly"})
        assert (refused.is_error, refused.structured_content["verdict"]) == (True, "REFUSED")
        with pytest.raises(MCPError, match="no tool 'poly_accept'"):
            await client.call_tool("poly_accept", {})

    talk(conversation, tmp_path, mode="legacy")


def test_standard_output_holds_only_the_protocol_and_the_server_ends_with_its_input(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "poly_explain", "arguments": {"cod": "PL3201"}}},
    ]
    with subprocess.Popen([*POLY, "mcp"], cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message:
                reply = json.loads(server.stdout.readline())
                assert reply["id"] == message["id"]
        assert (server.communicate(timeout=60)[0], server.returncode) == (b"", 0)
    assert reply["result"]["isError"]
    assert "did you mean `code`" in reply["result"]["structuredContent"]["error"]


def test_an_agent_cannot_admit_to_production(site):
    site.write({"refund.poly": REFUND.replace("// idempotent", "idempotent")})
    run(["anchor", "keyrings", "--production"], Door())
    refused = json.loads(registry.call("admit", {}, Door(agent=True)).text)
    assert "a person has to run `poly admit`" in refused["error"]
    assert not (site.root / ".poly" / "certificate.json").exists()
    assert run(["admit"], Door()).exit_code == 0


@pytest.mark.parametrize("name", ["by", "key", "content", "trust", "scope"])
def test_an_agent_cannot_dispatch_as_a_person_or_choose_whom_to_trust(name):
    with pytest.raises(UsageError, match="for a person to give"):
        registry.call("dispatch", {"id": "c1", "action": "Go", name: "x"}, Door(agent=True))


def test_a_server_is_not_started_in_a_notebook():
    with pytest.raises(UsageError, match="its client has to start it"):
        run(["mcp"], Door())
