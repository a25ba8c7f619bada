package model

// The formats. Each adds fields and commands to the one before, and a node that
// reads one reads all that are earlier.
const (
	Format1 uint8 = iota + 1
	Format2       // ulimits, private TMPDIRs, shared memory limits, stuck and misplaced launches
)
