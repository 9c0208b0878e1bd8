# One small parser, plain and inside each thing that real programs have around theirs.
version: 1
targets:
  - {name: plain, command: made/wrapped plain @@, seeds: made/settings}
  - {name: thread, command: made/wrapped thread @@, seeds: made/settings}
  - {name: pool, command: made/wrapped pool @@, seeds: made/settings}
  - {name: timer, command: made/wrapped timer @@, seeds: made/settings}
  - {name: spin, command: made/wrapped spin @@, seeds: made/settings}
  - {name: count, command: made/wrapped count @@, seeds: made/settings}
  - {name: sleep, command: made/wrapped sleep @@, seeds: made/settings}
  - {name: temporary, command: made/wrapped temporary @@, seeds: made/settings}
  - {name: folder, command: made/wrapped folder @@, seeds: made/settings}
  - {name: log, command: made/wrapped log @@, seeds: made/settings}
  - {name: events, command: made/wrapped events @@, seeds: made/settings}
  - {name: signal, command: made/wrapped signal @@, seeds: made/settings}
