# A chip-design farm, where licences are scarcer than cores.
admins:
  groups: [cad]

resources:              # seats on the licence server
  vcs: 4
  calibre: 1

queues:
  - name: normal
    default: true
    priority: 10
    default_time: 8h
    max_time: 3d
    default_mem: 1GB
  - name: regression    # takes what is idle, and gives it back
    max_time: 12h
    default_mem_per_slot: 1GB
  - name: urgent
    priority: 100
    groups: [tapeout]
    max_time: 2h
    default_mem: 1GB
    preempts: [regression]

shares:
  projects: {cpu: 3, modem: 1}
