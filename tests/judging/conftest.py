import re
from contextlib import ExitStack

import pytest
from scripted import serving


@pytest.fixture
def judged_by():
    """A loopback judge, and its options. Its script takes the instructions and the tagged texts."""
    with ExitStack() as stack:

        def serve(script):
            def reply(request):
                instructions, data = (message["content"] for message in request["messages"])
                return script(
                    instructions, dict(re.findall(r"<([\w-]+)-\w{12}>\n(.*?)\n</\1-", data, re.DOTALL))
                )

            server = stack.enter_context(serving(reply))
            return server, {"judge": "critic", "judge_base_url": server.url}

        yield serve
