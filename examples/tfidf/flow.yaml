# Weighs each word of each document by TF-IDF: how often it occurs there, times the
# logarithm of the number of documents over the number that have it.
parameters:
  documents: documents.tsv # one on each line: its name, a tab and its text
  output: "-"

inputs:
  documents:
    path: ${documents}
    format: tuples
    fields: {name: string, text: text}

activities:
  total:
    reduce: count
    from: documents
    by: []
    adds: {documents: integer}
  counts:
    split-map: ./count
    from: documents
    fields: {word: string, document: string, count: integer}
  weights:
    job: ./weigh
    from: counts
    with: total
    fields: {word: string, document: string, weight: float}

outputs:
  weights: ${output}
