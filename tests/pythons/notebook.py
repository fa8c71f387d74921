"""notebook.py CELL...: runs the cells in a Jupyter kernel, and prints what each printed as a JSON list."""

import json
import sys

from jupyter_client import KernelManager

manager = KernelManager(transport="ipc", ip="kernel", shutdown_wait_time=40)
manager.start_kernel(extra_arguments=["--HistoryManager.enabled=False"])
client = manager.client()
client.start_channels()
client.wait_for_ready()
printed = []
for cell in sys.argv[1:]:
    messages = []
    reply = client.execute_interactive(cell, output_hook=messages.append)
    assert reply["content"]["status"] == "ok", reply["content"]
    printed.append("".join(message["content"].get("text", "") for message in messages))
client.shutdown(reply=True)
manager.finish_shutdown()
print(json.dumps(printed))
