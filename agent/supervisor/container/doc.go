// Package container starts a task's command in the site's Apptainer or Singularity.
//
// The task's first process is this program, with the user's rights and in the job's cgroups.
// It gets the image ready, and becomes the runtime. The runtime starts this program again in the
// container, and that becomes the command. So the command's arguments, variables and standard streams
// never pass through the runtime, and the supervisor learns over a [Link] whether the command has
// started and which process it is, which the runtime's exit status could not tell it.
package container
