/* Every MPI call that is recorded: those that move data, and those that can wait.
 *
 * The including file defines ENTRY(symbol, name, since, arguments, handler, traits, comm). The symbol counts under
 * `name`, and `comm` is the place of the communicator over which the call is collective, or -1. `since` is MPI_3 if
 * every library has the symbol, and LATER if only some do. It may also define FIRST(name), which follows each name
 * once.
 */
#ifndef FIRST
#define FIRST(name)
#endif

#define NAMED(name, since, ...) FIRST(name) ENTRY(MPI_##name, name, since, __VA_ARGS__)
#define CALL(name, arguments, handler) NAMED(name, MPI_3, arguments, handler, 0, -1)
#define NEWER(name, arguments, handler) NAMED(name, LATER, arguments, handler, 0, -1)
#define EXTENSION(name, arguments, handler) FIRST(name) ENTRY(MPIX_##name, name, LATER, arguments, handler, 0, -1)
#define ALIAS(extension, name, arguments, handler, traits) \
    ENTRY(MPIX_##extension, name, LATER, arguments, handler, traits, -1) \
    ENTRY(MPIX_##extension##_c, name, LATER, arguments, handler, traits | LARGE, -1)

/* MPI 4 gives each call that takes a count a twin with 64-bit counts, such as MPI_Send_c. */
#define TWINS(name, since, arguments, handler, traits, comm) \
    NAMED(name, since, arguments, handler, traits, comm) \
    ENTRY(MPI_##name##_c, name, LATER, arguments, handler, traits | LARGE, comm)
#define COUNTED(name, arguments, handler) TWINS(name, MPI_3, arguments, handler, 0, -1)
#define SENDS(name, immediate) \
    COUNTED(name, 6, on_send) TWINS(immediate, MPI_3, 7, on_send, IMMEDIATE, -1) \
    TWINS(name##_init, MPI_3, 7, on_send_init, PERSISTENT, -1)

/* The blocking, the non-blocking and the persistent form, each with its number of arguments. */
#define COLLECTIVE(name, arguments, immediate, with_request, with_info, handler) \
    TWINS(name, MPI_3, arguments, handler, 0, arguments - 1) \
    TWINS(immediate, MPI_3, with_request, handler, IMMEDIATE, arguments - 1) \
    TWINS(name##_init, LATER, with_info, handler, PERSISTENT, arguments - 1) \
    ENTRY(MPIX_##name##_init, name##_init, LATER, with_info, handler, PERSISTENT, arguments - 1)
#define NEW_COMM(name, arguments) NAMED(name, MPI_3, arguments, on_new_comm, 0, 0)

SENDS(Send, Isend) SENDS(Ssend, Issend) SENDS(Rsend, Irsend) SENDS(Bsend, Ibsend)
COUNTED(Recv, 7, on_recv) TWINS(Irecv, MPI_3, 7, on_irecv, IMMEDIATE, -1)
TWINS(Recv_init, MPI_3, 7, on_recv_init, PERSISTENT, -1)
COUNTED(Sendrecv, 12, on_sendrecv) COUNTED(Sendrecv_replace, 9, on_sendrecv)
TWINS(Isendrecv, LATER, 12, on_isendrecv, IMMEDIATE, -1) TWINS(Isendrecv_replace, LATER, 9, on_isendrecv, IMMEDIATE, -1)
NAMED(Psend_init, LATER, 9, on_psend_init, PERSISTENT, -1) NAMED(Precv_init, LATER, 9, on_precv_init, PERSISTENT, -1)
NEWER(Pready, 2, timed) NEWER(Pready_range, 3, timed) NEWER(Pready_list, 3, timed) NEWER(Parrived, 3, on_flag_last)
CALL(Probe, 4, on_probe) CALL(Iprobe, 5, on_iprobe) CALL(Mprobe, 5, on_mprobe) CALL(Improbe, 6, on_improbe)
COUNTED(Mrecv, 5, on_mrecv) COUNTED(Imrecv, 5, on_mrecv)
ALIAS(Stream_send, Send, 8, on_send, 0) ALIAS(Stream_isend, Isend, 9, on_send, IMMEDIATE)
ALIAS(Stream_recv, Recv, 9, on_recv, 0) ALIAS(Stream_irecv, Irecv, 9, on_irecv, IMMEDIATE)
ALIAS(Send_enqueue, Send, 6, on_send, 0) ALIAS(Isend_enqueue, Isend, 7, on_send, 0)
EXTENSION(Stream_progress, 1, timed)

CALL(Start, 1, on_start) CALL(Startall, 2, on_startall) CALL(Request_free, 1, on_request_free)
CALL(Wait, 2, on_wait) CALL(Waitany, 4, on_waitany) CALL(Waitall, 3, on_waitall) CALL(Waitsome, 5, on_some)
CALL(Test, 3, on_test) CALL(Testany, 5, on_testany) CALL(Testall, 4, on_testall) CALL(Testsome, 5, on_some)
CALL(Cancel, 1, timed) CALL(Request_get_status, 3, on_flag_before_status)
NEWER(Request_get_status_all, 4, on_flag_before_status) NEWER(Request_get_status_any, 5, on_flag_before_status)
NEWER(Request_get_status_some, 5, on_get_status_some)

NAMED(Barrier, MPI_3, 1, timed, 0, 0) NAMED(Ibarrier, MPI_3, 2, timed, IMMEDIATE, 0)
NAMED(Barrier_init, LATER, 3, timed, PERSISTENT, 0)
ENTRY(MPIX_Barrier_init, Barrier_init, LATER, 3, timed, PERSISTENT, 0)
COLLECTIVE(Bcast, 5, Ibcast, 6, 7, on_bcast)
COLLECTIVE(Reduce, 7, Ireduce, 8, 9, on_reduce)
COLLECTIVE(Gather, 8, Igather, 9, 10, on_gather)
COLLECTIVE(Gatherv, 9, Igatherv, 10, 11, on_gatherv)
COLLECTIVE(Scatter, 8, Iscatter, 9, 10, on_scatter)
COLLECTIVE(Scatterv, 9, Iscatterv, 10, 11, on_scatterv)
COLLECTIVE(Allreduce, 6, Iallreduce, 7, 8, on_allreduce)
COLLECTIVE(Scan, 6, Iscan, 7, 8, on_allreduce)
COLLECTIVE(Exscan, 6, Iexscan, 7, 8, on_allreduce)
COLLECTIVE(Reduce_scatter, 6, Ireduce_scatter, 7, 8, on_reduce_scatter)
COLLECTIVE(Reduce_scatter_block, 6, Ireduce_scatter_block, 7, 8, on_allreduce)
COLLECTIVE(Allgather, 7, Iallgather, 8, 9, on_allgather)
COLLECTIVE(Allgatherv, 8, Iallgatherv, 9, 10, on_allgatherv)
COLLECTIVE(Alltoall, 7, Ialltoall, 8, 9, on_alltoall)
COLLECTIVE(Alltoallv, 9, Ialltoallv, 10, 11, on_alltoallv)
COLLECTIVE(Alltoallw, 9, Ialltoallw, 10, 11, on_alltoallw)
COLLECTIVE(Neighbor_allgather, 7, Ineighbor_allgather, 8, 9, on_neighbor_blocks)
COLLECTIVE(Neighbor_allgatherv, 8, Ineighbor_allgatherv, 9, 10, on_neighbor_allgatherv)
COLLECTIVE(Neighbor_alltoall, 7, Ineighbor_alltoall, 8, 9, on_neighbor_blocks)
COLLECTIVE(Neighbor_alltoallv, 9, Ineighbor_alltoallv, 10, 11, on_neighbor_alltoallv)
COLLECTIVE(Neighbor_alltoallw, 9, Ineighbor_alltoallw, 10, 11, on_neighbor_alltoallw)

COUNTED(Put, 8, on_put_or_get) COUNTED(Rput, 9, on_put_or_get)
COUNTED(Get, 8, on_put_or_get) COUNTED(Rget, 9, on_put_or_get)
COUNTED(Accumulate, 9, on_accumulate) COUNTED(Raccumulate, 10, on_accumulate)
COUNTED(Get_accumulate, 12, on_get_accumulate) COUNTED(Rget_accumulate, 13, on_get_accumulate)
CALL(Fetch_and_op, 7, on_fetch_and_op) CALL(Compare_and_swap, 7, on_compare_and_swap)
TWINS(Win_create, MPI_3, 6, timed, 0, 4) TWINS(Win_allocate, MPI_3, 6, timed, 0, 3)
TWINS(Win_allocate_shared, MPI_3, 6, timed, 0, 3) NAMED(Win_create_dynamic, MPI_3, 3, timed, 0, 1)
CALL(Win_free, 1, timed) CALL(Win_fence, 2, timed) CALL(Win_sync, 1, timed) CALL(Win_set_info, 2, timed)
CALL(Win_post, 3, timed) CALL(Win_start, 3, timed) CALL(Win_complete, 1, timed) CALL(Win_wait, 1, timed)
CALL(Win_test, 2, on_flag_last) CALL(Win_lock, 4, timed) CALL(Win_unlock, 2, timed) CALL(Win_lock_all, 2, timed)
CALL(Win_unlock_all, 1, timed) CALL(Win_flush, 2, timed) CALL(Win_flush_all, 1, timed)
CALL(Win_flush_local, 2, timed) CALL(Win_flush_local_all, 1, timed)

NAMED(Comm_rank, MPI_3, 2, on_question, LOCAL, -1) NAMED(Comm_size, MPI_3, 2, on_question, LOCAL, -1)
NAMED(Comm_group, MPI_3, 2, timed, LOCAL, -1) NAMED(Comm_compare, MPI_3, 3, timed, LOCAL, -1)
NEW_COMM(Comm_dup, 2) NEW_COMM(Comm_dup_with_info, 3) NEW_COMM(Comm_create, 3) NEW_COMM(Comm_split, 4)
NEW_COMM(Comm_split_type, 5) NEW_COMM(Intercomm_create, 6) NEW_COMM(Intercomm_merge, 3) NEW_COMM(Cart_create, 6)
NEW_COMM(Cart_sub, 3) NEW_COMM(Graph_create, 6) NEW_COMM(Dist_graph_create, 9) NEW_COMM(Dist_graph_create_adjacent, 10)
NAMED(Comm_idup, MPI_3, 3, timed, IMMEDIATE, 0) NAMED(Comm_idup_with_info, LATER, 4, timed, IMMEDIATE, 0)
CALL(Comm_create_group, 4, on_new_comm) CALL(Comm_free, 1, timed) CALL(Comm_set_info, 2, timed)
CALL(Comm_spawn, 8, timed) CALL(Comm_spawn_multiple, 9, timed) CALL(Comm_accept, 5, timed) CALL(Comm_connect, 5, timed)
CALL(Comm_join, 2, timed) CALL(Comm_disconnect, 1, timed)
CALL(Lookup_name, 3, timed) CALL(Publish_name, 3, timed) CALL(Unpublish_name, 3, timed)
NEWER(Session_init, 3, on_session_init) NEWER(Session_finalize, 1, on_session_finalize)
NEWER(Comm_create_from_group, 5, on_comm_of_session) NEWER(Intercomm_create_from_groups, 8, on_comm_of_session)
EXTENSION(Comm_agree, 2, timed) EXTENSION(Comm_iagree, 3, timed) EXTENSION(Comm_shrink, 2, on_new_comm)
EXTENSION(Stream_comm_create, 3, on_new_comm) EXTENSION(Stream_comm_create_multiplex, 4, on_new_comm)

COUNTED(Buffer_attach, 2, timed) COUNTED(Buffer_detach, 2, timed) NEWER(Buffer_flush, 0, timed)
NEWER(Buffer_iflush, 1, timed) NEWER(Comm_flush_buffer, 1, timed) NEWER(Comm_iflush_buffer, 2, timed)
NEWER(Session_flush_buffer, 1, timed) NEWER(Session_iflush_buffer, 2, timed)
TWINS(Comm_detach_buffer, LATER, 3, timed, 0, -1) TWINS(Session_detach_buffer, LATER, 3, timed, 0, -1)

NAMED(File_open, MPI_3, 5, timed, 0, 0) CALL(File_close, 1, timed) CALL(File_delete, 2, timed) CALL(File_sync, 1, timed)
CALL(File_set_view, 6, timed) CALL(File_set_size, 2, timed) CALL(File_preallocate, 2, timed)
CALL(File_set_info, 2, timed) CALL(File_set_atomicity, 2, timed) CALL(File_seek, 3, timed)
CALL(File_seek_shared, 3, timed) CALL(File_get_size, 2, timed) CALL(File_get_position_shared, 2, timed)
#define FILE_CALLS(verb) \
    COUNTED(File_##verb, 5, on_file) COUNTED(File_##verb##_at, 6, on_file_at) \
    COUNTED(File_##verb##_all, 5, on_file) COUNTED(File_##verb##_at_all, 6, on_file_at) \
    COUNTED(File_i##verb, 5, on_file) COUNTED(File_i##verb##_at, 6, on_file_at) \
    TWINS(File_i##verb##_all, LATER, 5, on_file, 0, -1) TWINS(File_i##verb##_at_all, LATER, 6, on_file_at, 0, -1) \
    COUNTED(File_##verb##_shared, 5, on_file) COUNTED(File_i##verb##_shared, 5, on_file) \
    COUNTED(File_##verb##_ordered, 5, on_file) COUNTED(File_##verb##_ordered_begin, 4, on_file) \
    COUNTED(File_##verb##_all_begin, 4, on_file) COUNTED(File_##verb##_at_all_begin, 5, on_file_at) \
    CALL(File_##verb##_ordered_end, 3, timed) CALL(File_##verb##_all_end, 3, timed) \
    CALL(File_##verb##_at_all_end, 3, timed)
FILE_CALLS(read) FILE_CALLS(write)

#undef ENTRY
#undef FIRST
