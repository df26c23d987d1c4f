"""A model's settings and its family."""

import pytest

from ragaudit.config.models import ModelSettings
from ragaudit.config.parsing import parse_settings
from ragaudit.core.errors import RagauditError
from ragaudit.models.families import family


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"concurency": 4}, "Did you mean 'concurrency'"),
        ({"price": {"inptu": 1, "output": 1}}, "Did you mean 'input'"),
        ({"base_url": "localhost:11434"}, "whole address"),
        ({"base_url": "https://me:hunter2@example.com/v1"}, "api_key_env"),
        ({"params": {"api_key": "hunter2"}}, "api_key_env"),
        ({"params": {"extra_headers": {"Authorization": "hunter2"}}}, "api_key_env"),
        ({"api_key_env": "sk-hunter2"}, "not the key"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(settings, advice):
    with pytest.raises(RagauditError, match=advice) as caught:
        parse_settings(ModelSettings, settings, "params.yaml", "judge")
    assert "hunter2" not in str(caught.value)


def test_families_follow_the_model_and_not_its_host():
    kin = [
        ["gpt-4o", "azure/o3-mini", "groq/openai/gpt-oss-20b"],
        ["claude-haiku-4-5", "bedrock/us.anthropic.claude-sonnet-4-5-v1:0"],
        ["ollama/llama3.1:8b", "meta-llama/Meta-Llama-3-70B"],
        ["gemini/gemini-2.5-pro", "gemma3:4b"],
        ["mixtral:8x7b", "mistral/mistral-large"],
        ["ollama_chat/smollm2", "HuggingFaceTB/SmolLM2-360M-Instruct"],
    ]
    families = [set(map(family, names)) for names in kin]
    assert [len(each) for each in families] == [1] * len(kin)
    assert len(set.union(*families)) == len(kin)
