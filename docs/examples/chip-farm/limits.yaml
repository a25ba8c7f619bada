limits:
  - name: mem-per-user  # nobody takes all of a host's memory
    match: {queues: [normal]}
    per: [user, queue, host]
    max: {mem: 24GB, slots: 6}
  - name: regression-vcs  # one seat stays free for work by hand
    match: {queues: [regression]}
    max: {vcs: 3}
