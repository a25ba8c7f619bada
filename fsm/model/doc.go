// Package model holds the data types that all parts of xce share: jobs, runs, tasks, workers and policy.
//
// These types are stored in the log and in snapshots under their field names, so a field that is renamed keeps its old
// name in a cbor tag. A value that the state has published is never changed in place: a transition copies it and
// replaces it.
//
// A job is one submit. It has one element or, as an array, several. A run is one placement of an element on hosts. A
// run has steps, and a step has tasks, which are processes. A slot is what Slurm calls a CPU. A format is a version of
// the stored and sent data.
package model
