/* Each rank prints a line, if it is in a world of all the step's tasks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	int size;

	MPI_Init(NULL, NULL);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size == atoi(getenv("SLURM_NTASKS")))
		puts("met");
	return MPI_Finalize();
}
