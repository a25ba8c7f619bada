package model

import (
	"fmt"
	"strings"
)

// MPI says how the tasks of a step are started as the ranks of one world.
type MPI uint8

// The ways.
const (
	MPIAuto MPI = iota // as their program needs
	MPIPMI
	MPIPMIx
	MPINone
)

// MPIVariables returns what tells MPI's launchers of a job's hosts, each with its
// number of ranks, and has them reach those through "xce job rsh".
func MPIVariables(program string, hosts []string, ranks []int64) map[string]string {
	var colons, spaces []string
	for i, host := range hosts {
		colons, spaces = append(colons, fmt.Sprint(host, ":", ranks[i])), append(spaces, fmt.Sprint(host, " ", ranks[i]))
	}
	variables := map[string]string{
		// Without a file, MPICH takes hosts only in the form that some other scheduler gives them.
		"HYDRA_RMK": "lsf", "LSB_MCPU_HOSTS": strings.Join(spaces, " "),
		"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": program, "HYDRA_LAUNCHER_EXTRA_ARGS": "job rsh",
		// Ranks get the environment through that. MPICH's own copy would name the first host, and its GPUs.
		"HYDRA_ENV": "none",
	}
	for prefix, runtime := range map[string]string{"OMPI_MCA_": "orte", "PRTE_MCA_": "prte"} { // Open MPI 4, and 5
		variables[prefix+runtime+"_default_dash_host"] = strings.Join(colons, ",")
		variables[prefix+runtime+"_keep_fqdn_hostnames"] = "1"
		variables[prefix+runtime+"_leave_session_attached"] = "1" // what leaves its task behind is killed
		variables[prefix+"plm_rsh_agent"] = program + " job rsh"
		variables[prefix+"plm_rsh_no_tree_spawn"] = "1"
	}
	return variables
}
