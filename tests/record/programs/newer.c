/* Calls that only some libraries have, for two ranks. The first argument picks one. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static int me;

/* As mpi4py's wheels do, it takes the large-count call only if the library has it. */
extern int MPI_Bcast_c(void *, MPI_Count, MPI_Datatype, int, MPI_Comm) __attribute__((weak));

static void weak(void) {
    int value = me ? 0 : 42;
    if (MPI_Bcast_c)
        MPI_Bcast_c(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    else
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (me) printf("%d\n", value);
}

static void persistent(void) {
    static int out[2000], in[2000];
    MPI_Request request;
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
    MPIX_Alltoall_init(out, 1000, MPI_INT, in, 1000, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
#else
    MPI_Alltoall_init(out, 1000, MPI_INT, in, 1000, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
#endif
    for (int i = 0; i < 10; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

#ifdef MPI_SESSION_NULL
static void greet(MPI_Comm comm) {
    int value = 0;
    if (me == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, comm);
    if (me == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
}

/* Rank 1 waits for rank 0 while they make a communicator, which then outlives MPI_Finalize. */
static int session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm, copy;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    if (me == 0) usleep(500000);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    greet(MPI_COMM_WORLD);
    greet(comm);
    MPI_Finalize();
    greet(comm);
    MPI_Comm_dup(comm, &copy);
    greet(copy);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
}
#endif

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    if (!strcmp(words[1], "weak")) weak();
    if (!strcmp(words[1], "persistent")) persistent();
#ifdef MPI_SESSION_NULL
    if (!strcmp(words[1], "session")) return session();
#endif
    return MPI_Finalize();
}
