"""One binary judge in Phoenix evals or Ragas, tuned for speed. Runs in that tool's own environment.

Usage: python judging_peers.py phoenix|ragas TRACES BASE_URL CONCURRENCY OUT
"""

import asyncio
import json
import sys
from pathlib import Path

PROMPT = (
    "Is every factual claim in the answer supported by the passages? Say pass or fail.\n\n"
    "Question: {question}\n\nPassages: {passages}\n\nAnswer: {answer}"
)


def phoenix(url):
    from phoenix.evals import LLM, create_classifier

    llm = LLM(provider="openai", model="stand-in", base_url=url, initial_per_second_request_rate=1000)
    judge = create_classifier("groundedness", PROMPT, llm, choices={"pass": 1, "fail": 0})

    async def label(row):
        return (await judge.async_evaluate(row))[0].label

    return label


def ragas(url):
    from openai import AsyncOpenAI
    from ragas.llms import llm_factory
    from ragas.metrics import DiscreteMetric

    llm = llm_factory("stand-in", client=AsyncOpenAI(base_url=url))
    judge = DiscreteMetric(name="groundedness", prompt=PROMPT, allowed_values=["pass", "fail"])

    async def label(row):
        return (await judge.ascore(llm=llm, **row)).value

    return label


async def main(tool, traces, url, concurrency, out):
    label = {"phoenix": phoenix, "ragas": ragas}[tool](url)
    slots = asyncio.Semaphore(int(concurrency))

    async def judge(line):
        async with slots:
            trace = json.loads(line)
            passages = "\n\n".join(passage["text"] for passage in trace["retrieved"])
            return await label(
                {"question": trace["question"], "passages": passages, "answer": trace["answer"]}
            )

    with Path(traces).open() as lines:
        results = await asyncio.gather(*map(judge, lines))
    rows = ({"verdicts": {"groundedness": {"result": result}}} for result in results)
    Path(out).write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
