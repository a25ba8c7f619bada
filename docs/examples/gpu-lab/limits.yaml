limits:
  - name: gpus-per-user
    match: {queues: [train]}
    per: [user]
    max: {gpu: 3}
  - name: spare-jobs
    match: {queues: [spare]}
    per: [user]
    max: {jobs: 16}
