// Package model holds the data types that all parts of xce share: jobs, runs, tasks, workers and policy.
//
// These types are stored in the log and in snapshots under their field names,
// so a field that is renamed keeps its old name in a cbor tag. A value that the state has published is
// never changed in place: a transition copies it and replaces it.
package model
