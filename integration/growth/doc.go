// Package growth benchmarks how the cost of each command grows with its size, and for how long
// the largest requests hold the state machine. It drives the state itself, with no processes.
package growth
