// Package fidelity has only tests. They hold the simulated kernel of the snapshot
// and fork executors to the real one.
package fidelity
