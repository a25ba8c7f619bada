package rig

import "os"

// Stranger names a user who is on every host, and is not the one who runs the tests.
func Stranger() string {
	const nobody = 65534
	if os.Geteuid() == nobody {
		return "daemon"
	}
	return "nobody"
}
