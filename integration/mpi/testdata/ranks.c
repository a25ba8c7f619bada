/* Each rank prints its place in the world. The arguments are a thing to do, and the rank that is to do it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *what = "";
static int chosen = -1;
static volatile sig_atomic_t signalled;

static int told(const char *to, int rank) { return !strcmp(what, to) && (chosen < 0 || rank == chosen); }

static void note(int signal) { signalled = signal; }

int main(int argc, char **argv)
{
	int rank, size, one = 1, met = 0, task = atoi(getenv("XCE_RANK"));

	if (argc > 1)
		what = argv[1];
	if (argc > 2)
		chosen = atoi(argv[2]);
	if (told("absent", task))
		return 0;
	while (told("late", task) && access("go", F_OK))
		usleep(20000);

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Allreduce(&one, &met, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (told("share", rank)) {
		MPI_Comm host;
		MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
		MPI_Allreduce(&one, &met, 1, MPI_INT, MPI_SUM, host);
	}
	if (told("abort", rank))
		MPI_Abort(MPI_COMM_WORLD, 7);
	if (told("crash", rank))
		raise(SIGKILL);
	if (told("leave", rank))
		return 0;
	if (told("stay", rank)) {
		signal(SIGUSR1, note);
		printf("pid %d\n", getpid());
		fflush(stdout);
		while (!signalled)
			usleep(20000);
	}
	while (told("eat", rank))
		memset(malloc(1 << 24), 1, 1 << 24);
	MPI_Barrier(MPI_COMM_WORLD);
	printf("%d/%d met %d task %d on %s\n", rank, size, met, task, getenv("XCE_HOST"));
	MPI_Finalize();
	if (told("fail", rank))
		return 5;
	if (!strcmp(what, "fail") && rank == 3) {
		/* Open MPI's launcher goes with rank 0, and a rank that still needed it would be ended 2 s later. */
		sleep(getenv("OMPI_COMM_WORLD_RANK") ? 5 : 0);
		puts("lasted");
	}
	return 0;
}
