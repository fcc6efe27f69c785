"""Times `fairpass run` on 1,000 samples, against a server that takes a second over each reply.

The peers are its two halves: the `openai` client alone, which makes as many requests and grades nothing, and
`fairpass grade` alone, on as many samples.
"""

import json
import sys
import tempfile
from itertools import count
from pathlib import Path

import harness

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from scripted import Says, block, serving

TASKS, SAMPLES_EACH, CONCURRENCY = 100, 10, 100

CLIENT_ALONE = """
import asyncio, sys, openai

async def main(url, requests, at_once):
    client, turns = openai.AsyncOpenAI(base_url=url, api_key="none"), asyncio.Semaphore(int(at_once))

    async def ask():
        async with turns:
            messages = [{"role": "user", "content": "hello"}]
            async for _ in await client.chat.completions.create(model="m", messages=messages, stream=True):
                pass

    await asyncio.gather(*(ask() for _ in range(int(requests))))

asyncio.run(main(*sys.argv[1:]))
"""


def main() -> None:
    tasks = harness.read_rows(harness.data_file("tasks/HumanEval.jsonl.gz"))[:TASKS]
    numbers, total = count(), TASKS * SAMPLES_EACH

    def answer(request: dict) -> Says:
        """No two are the same program, so each is graded."""
        asked = request["messages"][0]["content"]
        task = next((task for task in tasks if task["prompt"].strip() in asked), tasks[0])
        return Says(block(f"{task['prompt']}{task['canonical_solution']}\nVARIANT = {next(numbers)}"), wait=1)

    with serving(answer) as server, tempfile.TemporaryDirectory() as folder:
        file = harness.write_rows(Path(folder, "tasks.jsonl"), tasks)
        samples = harness.write_rows(Path(folder, "samples.jsonl"), harness.reference_variants(tasks, total))
        command = [sys.executable, "-m", "fairpass", "run", str(file), "--model", "m", "--json"]
        options = ["--base-url", server.url, "-n", str(SAMPLES_EACH), "--concurrency", str(CONCURRENCY)]
        for _ in range(3):
            ours = harness.time_cold([*command, *options])
            alone = harness.time_cold(
                [sys.executable, "-c", CLIENT_ALONE, server.url, str(total), str(CONCURRENCY)]
            )
            grading = harness.time_cold(harness.fairpass_command(file, samples))
            summary = json.loads(ours.printed)
            print(
                f"{summary['passed']:,} of {total:,} passed in {ours.seconds:.1f} s (target: under 15 s); "
                f"the client alone {alone.seconds:.1f} s, so {ours.seconds / alone.seconds:.2f}x; "
                f"grading alone {grading.seconds:.1f} s, so {ours.seconds / grading.seconds:.2f}x; "
                f"median recorded wait {summary['latency']['seconds']['p50']:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
