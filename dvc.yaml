# ragaudit pipeline 2. `ragaudit upgrade` rewrites this file; settings belong in params.yaml.
#
# `pins` runs every time and writes, for each stage, a file of all that could change that stage's result:
# its settings, the live versions of models and systems, people's decisions, and ragaudit's own code.
stages:
  pins:
    cmd: ragaudit stage pins
    always_changed: true
    outs:
      - results/pins: {cache: false, persist: true}

  corpus:
    cmd: ragaudit stage corpus
    deps: [corpus, results/pins/corpus.json]
    outs: [results/corpus.jsonl]

  draft:
    cmd: ragaudit stage draft
    deps: [results/corpus.jsonl, results/pins/draft.json]
    outs:
      - results/draft.json: {cache: false}

  dataset:
    cmd: ragaudit stage dataset
    deps: [data/cases.jsonl, results/corpus.jsonl, results/draft.json, results/pins/dataset.json]
    outs:
      - results/dataset: {cache: false}

  closed_book:
    cmd: ragaudit stage closed_book
    deps: [results/dataset/dev.jsonl, results/pins/closed_book.json]
    outs:
      - results/closed_book.json: {cache: false}
      - results/replies/closed_book.jsonl: {cache: false}

  run:
    foreach: ${variants}
    do:
      cmd: ragaudit stage run ${key}
      deps:
        - results/corpus.jsonl
        - results/dataset/dev.jsonl
        - results/pins/run/${key}.json
      outs:
        - results/runs/${key}/traces.jsonl
        - results/runs/${key}/manifest.json: {cache: false}
        - results/answers/${key}.jsonl

  score:
    foreach: ${variants}
    do:
      cmd: ragaudit stage score ${key}
      deps:
        - results/corpus.jsonl
        - results/runs/${key}/traces.jsonl
        - results/runs/${key}/manifest.json
        - results/pins/score/${key}.json
      outs:
        - results/scores/${key}: {cache: false}
        - results/replies/score/${key}.jsonl: {cache: false}
      metrics:
        - results/metrics/${key}.json: {cache: false}

  validate:
    cmd: ragaudit stage validate
    deps: [results/dataset/heldout.jsonl, results/pins/validate.json]
    outs:
      - results/validation.json: {cache: false}
      - results/replies/validate.jsonl: {cache: false}

  # Logs hold personal data, so what this makes stays in production/, out of git and of DVC's cache.
  production:
    cmd: ragaudit stage production
    deps: [results/pins/production.json]

  report:
    cmd: ragaudit stage report
    always_changed: true
    deps: [results/closed_book.json, results/metrics, results/validation.json]
    outs:
      - results/inputs.json: {cache: false}
