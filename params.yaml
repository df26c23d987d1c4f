# The example: fictional, model-written marine accident reports, and the built-in RAG system.
system:
  kind: builtin              # builtin | anythingllm | http | python | recorded
  llm: {model: null, temperature: 0, context_window: 8192}  # null: an extractive reader answers
  embedder: {model: Xenova/all-MiniLM-L6-v2}
  chunking: {size: 1000, overlap: 20}
  retrieval: {top_n: 4, similarity_threshold: 0.25}
  generation: {mode: query, refusal_response: NO_RELEVANT_CONTEXT}

# Each variant overrides the system. The weak ones supply failures to learn from.
variants:
  baseline: {}
  one_passage: {retrieval: {top_n: 1}}
  tiny_chunks: {chunking: {size: 40, overlap: 0}}
  # A small model's real answers, hallucinations included.
  smollm2: {kind: recorded, path: data/recorded/smollm2.jsonl, llm: {model: smollm2}}

# The cases are model-written and unreviewed. The closed-book answers are SmolLM2's, recorded.
dataset:
  closed_book: {recorded: data/closed_book.jsonl}

# Four weeks of fictional traffic, for the Production page and `ragaudit monitor`.
production: {logs: [data/fictional-traffic.jsonl.gz]}

# With no model, the judges are offline rules. Spending stops at $5, or at max_cost_usd.
judge: {model: null, base_url: null}

# What a judge must show on people's judge-test labels to count as validated.
validation: {min_passes: 25, min_fails: 25, min_tpr: 0.8, min_tnr: 0.8}

# `ragaudit gate` fails on a demonstrated drop beyond allowed_drop, or below a floor.
gate:
  allowed_drop: 0
  # metrics: {correctness: {allowed_drop: 0.02, floor: 0.8}}
  # limits: {p95_latency_s: 5, mean_cost_usd: 0.01}
