// Package gpu tests that jobs get their own GPUs, and no others. It needs root, but no GPU:
//
//	go test -tags full ./integration/gpu
//
// Each worker runs in a mount namespace, with device nodes and driver files that its test makes.
// The kernel refuses a fenced node with EPERM before it looks for a driver.
package gpu
