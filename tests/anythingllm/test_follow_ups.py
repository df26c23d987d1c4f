from tests.support.application import run_system
from tests.support.chat import conversation, turns


def test_a_follow_up_lists_the_earlier_passages_that_its_model_saw(bare, server):
    prompts = []
    server.model = lambda prompt, question, temperature: prompts.append(prompt) or f"Answer {len(prompts)}."
    asked = "Where do glassblowers anneal violet bottles overnight?"
    first, second = run_system(bare, server.system(), conversation("a", asked, "Why?")).traces
    assert second.history_seen == turns(asked, "Answer 1.") and "Answer 1." in prompts[1]
    assert [each.text for each in second.retrieved] == [each.text for each in first.retrieved] != []
    assert all(each.text in prompts[1] and each.score is None for each in second.retrieved)
