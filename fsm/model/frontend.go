package model

// Frontend names the command of another scheduler that a job or a step was
// started with. It is empty for xce's own.
type Frontend string

// The front ends.
const (
	Sbatch Frontend = "sbatch"
	Srun   Frontend = "srun"
	Salloc Frontend = "salloc"
)

// Dialect is the set of variables and ids that a job's programs expect. It is empty for xce's own.
type Dialect string

// Slurm is the dialect of sbatch, srun and salloc.
const Slurm Dialect = "slurm"

// Dialect returns the dialect that the front end speaks, which is empty for one that is unknown.
func (f Frontend) Dialect() Dialect {
	switch f {
	case Sbatch, Srun, Salloc:
		return Slurm
	}
	return ""
}
