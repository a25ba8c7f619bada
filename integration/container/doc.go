// Package container tests jobs in the real Apptainer, with images that it builds and a registry that it serves. It needs root:
//
//	integration/container/install.sh && go test -tags full ./integration/container
package container
