"""An MCP server on stdio, with one tool and one prompt."""

import json
import sys

RESULTS = {
    "tools/list": {"tools": [{"name": "poke", "description": "Pokes", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "It was poked."}]},
    "prompts/list": {"prompts": [{"name": "greet", "description": "Says hello"}]},
    "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": "Greet the shop."}}]},
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        result = RESULTS.get(request["method"], {})
        if request["method"] == "initialize":
            result = {"capabilities": {"tools": {}, "prompts": {}}, "serverInfo": {"name": "shop", "version": "1"}}
            result["protocolVersion"] = request["params"]["protocolVersion"]
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
