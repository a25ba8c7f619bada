// Package container starts a task's command in the site's Apptainer or Singularity.
//
// The task's first process is xce itself, running as the user in the job's cgroups. It prepares the image, and execs
// the runtime. The runtime starts xce again inside the container, and that process execs the command. So the command's
// arguments, variables and standard streams never pass through the runtime. The supervisor learns over a [Link] whether
// the command has started and what its pid is, which the runtime's exit status could not tell it.
package container
