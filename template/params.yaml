# The system under test. To evaluate your own application, see docs/systems/ in ragaudit's repository.
system:
  kind: builtin              # builtin | anythingllm | http | python | recorded
  llm: {model: null, temperature: 0, context_window: 8192}  # null: an extractive reader answers
  embedder: {model: Xenova/all-MiniLM-L6-v2}
  chunking: {size: 1000, overlap: 20}
  retrieval: {top_n: 4, similarity_threshold: 0.25}
  generation: {mode: query, refusal_response: NO_RELEVANT_CONTEXT}

# Any JSON API instead:
# system:
#   kind: http
#   url: http://127.0.0.1:8000/ask
#   request: {question: "{{ question }}", session: "{{ session_id }}"}
#   response: {answer: answer, passages: sources, text: text, doc_id: doc, score: score}
#   version: {url: "http://127.0.0.1:8000/version", path: build}

# Each variant overrides the system. Weak ones supply failures to learn from.
variants:
  baseline: {}
  # one_passage: {retrieval: {top_n: 1}}

# To have a model draft cases from your documents, which you then review in the dashboard:
# dataset:
#   draft: {model: "qwen3:8b", base_url: "http://127.0.0.1:11434/v1", count: 50}

# Any litellm model name, or a model at an OpenAI-compatible base_url. Keys come from the environment.
# With no model, the judges are offline rules. Spending stops at $5, or at max_cost_usd.
judge: {model: null, base_url: null}

# What a judge must show on people's judge-test labels to count as validated.
validation: {min_passes: 25, min_fails: 25, min_tpr: 0.8, min_tnr: 0.8}

# `ragaudit gate` fails on a demonstrated drop beyond allowed_drop, or below a floor.
gate:
  allowed_drop: 0
  # metrics: {correctness: {allowed_drop: 0.02, floor: 0.8}}
  # limits: {p95_latency_s: 5, mean_cost_usd: 0.01}
