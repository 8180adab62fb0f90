"""An outside agent on the protocol's SDK, which checks what it is sent. It asks to edit a file and tells the answer."""

import asyncio

import acp
from acp import schema


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        can = schema.AgentCapabilities(load_session=True)
        return schema.InitializeResponse(protocol_version=protocol_version, agent_capabilities=can)

    async def load_session(self, session_id, **_):
        raise acp.RequestError.resource_not_found(session_id)

    async def new_session(self, **_):
        return schema.NewSessionResponse(session_id="new")

    async def prompt(self, session_id, **_):
        call = schema.ToolCallUpdate(tool_call_id="1", kind="edit", locations=[schema.ToolCallLocation(path="a.txt")])
        options = [schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once")]
        answer = await self.client.request_permission(session_id=session_id, tool_call=call, options=options)
        block = schema.TextContentBlock(type="text", text=answer.outcome.option_id)
        said = schema.AgentMessageChunk(session_update="agent_message_chunk", content=block)
        await self.client.session_update(session_id, said)
        return schema.PromptResponse(stop_reason="end_turn")


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
