# What the cases in launch.txt share.
exec </dev/null

# job runs sbatch, waits for the job, and prints what it wrote.
job() {
	sbatch -Q -W -o out "$@"
	local status=$?
	cat out 2>/dev/null
	return $status
}

# script writes a batch script with a line for each argument.
script() { printf '%s\n' '#!/bin/sh' "$@" >job.sh; }

# anonymous hides job ids.
anonymous() { sed -E 's/[0-9]+/N/g'; }

# gpus prints how many a job held in all.
gpus() { sacct -nPX -j "$1" -o AllocTRES | sed 's/.*gres.gpu=\([0-9]*\).*/\1/'; }
