# Ranks the pages of a graph. Each starts at 1, and each round gives it 0.15, and 0.85 of
# its share of the rank of each page that links to it.
parameters:
  edges: edges.txt # a source and a target on each line; lines that start with # are comments
  rounds: 10
  output: "-"

inputs:
  edges: ${edges}

activities:
  links:
    job: ./link
    from: edges
    fields: {page: string, targets: text}
  start:
    job: {map: 'extract:^[^\t]*', template: '$0\t1.0000000000'}
    from: links
    fields: {page: string, rank: float}
  ranks:
    from: start
    loop:
      limit: ${rounds}
      next: received
      activities:
        ranked:
          job: {reduce: join}
          from: [ranks, links]
        received:
          job: {program: ./spread, split-size: 12MiB} # the larger a split, the more its shares combine
          from: ranked
          fields: {page: string, rank: float}

outputs:
  ranks: ${output}
