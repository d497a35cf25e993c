/* Every MPI call that is recorded: its name, its number of arguments, and its handler in recorder.h.
 *
 * The including file defines ENTRY(name, suffix, arguments, handler, persistent). Calls that move no message are
 * here for their time, and because MPI's own code may call MPI inside them, which must not count.
 */

#define CALL(name, arguments, handler) ENTRY(name, , arguments, handler, false)

/* MPI 4 gives each call that takes a count a twin with 64-bit counts, such as MPI_Send_c. */
#if MPI_VERSION >= 4
#define TWINS(name, ...) ENTRY(name, , __VA_ARGS__) ENTRY(name, _c, __VA_ARGS__)
#else
#define TWINS(name, ...) ENTRY(name, , __VA_ARGS__)
#endif
#define COUNTED(name, arguments, handler) TWINS(name, arguments, handler, false)
#define PERSISTENT(name, arguments, handler) TWINS(name, arguments, handler, true)

#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define SINCE_MPI_4(...) __VA_ARGS__
#else
#define SINCE_MPI_4(...)
#endif

/* The blocking, the non-blocking and the persistent form, each with its number of arguments. */
#define COLLECTIVE(name, arguments, immediate, with_request, with_info, handler) \
    COUNTED(name, arguments, handler) COUNTED(immediate, with_request, handler) \
    SINCE_MPI_4(PERSISTENT(name##_init, with_info, handler))

COUNTED(Send, 6, on_send) COUNTED(Isend, 7, on_send) PERSISTENT(Send_init, 7, on_send_init)
COUNTED(Ssend, 6, on_send) COUNTED(Issend, 7, on_send) PERSISTENT(Ssend_init, 7, on_send_init)
COUNTED(Rsend, 6, on_send) COUNTED(Irsend, 7, on_send) PERSISTENT(Rsend_init, 7, on_send_init)
COUNTED(Bsend, 6, on_send) COUNTED(Ibsend, 7, on_send) PERSISTENT(Bsend_init, 7, on_send_init)
COUNTED(Recv, 7, on_recv) COUNTED(Irecv, 7, on_irecv) PERSISTENT(Recv_init, 7, on_recv_init)
COUNTED(Sendrecv, 12, on_sendrecv) COUNTED(Sendrecv_replace, 9, on_sendrecv)
SINCE_MPI_4(COUNTED(Isendrecv, 12, on_isendrecv) COUNTED(Isendrecv_replace, 9, on_isendrecv))
SINCE_MPI_4(ENTRY(Psend_init, , 9, on_psend_init, true) ENTRY(Precv_init, , 9, on_precv_init, true))
SINCE_MPI_4(CALL(Pready, 2, timed) CALL(Pready_range, 3, timed) CALL(Pready_list, 3, timed) CALL(Parrived, 3, timed))
CALL(Probe, 4, timed) CALL(Iprobe, 5, timed) CALL(Mprobe, 5, on_mprobe) CALL(Improbe, 6, on_improbe)
COUNTED(Mrecv, 5, on_mrecv) COUNTED(Imrecv, 5, on_mrecv)

CALL(Start, 1, on_start) CALL(Startall, 2, on_startall) CALL(Request_free, 1, on_request_free)
CALL(Wait, 2, on_wait) CALL(Waitany, 4, on_any) CALL(Waitall, 3, on_waitall) CALL(Waitsome, 5, on_some)
CALL(Test, 3, on_test) CALL(Testany, 5, on_any) CALL(Testall, 4, on_testall) CALL(Testsome, 5, on_some)
CALL(Cancel, 1, timed) CALL(Request_get_status, 3, timed)

CALL(Barrier, 1, timed) CALL(Ibarrier, 2, timed) SINCE_MPI_4(CALL(Barrier_init, 3, timed))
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
COLLECTIVE(Reduce_scatter_block, 6, Ireduce_scatter_block, 7, 8, on_reduce_scatter_block)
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
COUNTED(Win_create, 6, timed) COUNTED(Win_allocate, 6, timed) COUNTED(Win_allocate_shared, 6, timed)
CALL(Win_create_dynamic, 3, timed) CALL(Win_free, 1, timed) CALL(Win_fence, 2, timed) CALL(Win_sync, 1, timed)
CALL(Win_post, 3, timed) CALL(Win_start, 3, timed) CALL(Win_complete, 1, timed) CALL(Win_wait, 1, timed)
CALL(Win_test, 2, timed) CALL(Win_lock, 4, timed) CALL(Win_unlock, 2, timed) CALL(Win_lock_all, 2, timed)
CALL(Win_unlock_all, 1, timed) CALL(Win_flush, 2, timed) CALL(Win_flush_all, 1, timed)
CALL(Win_flush_local, 2, timed) CALL(Win_flush_local_all, 1, timed)

CALL(Comm_rank, 2, on_question) CALL(Comm_size, 2, on_question) CALL(Comm_group, 2, timed)
CALL(Comm_compare, 3, timed) CALL(Comm_dup, 2, timed) CALL(Comm_dup_with_info, 3, timed) CALL(Comm_idup, 3, timed)
CALL(Comm_create, 3, timed) CALL(Comm_create_group, 4, timed) CALL(Comm_split, 4, timed)
CALL(Comm_split_type, 5, timed) CALL(Comm_free, 1, timed) CALL(Intercomm_create, 6, timed)
CALL(Intercomm_merge, 3, timed) CALL(Cart_create, 6, timed) CALL(Cart_sub, 3, timed) CALL(Graph_create, 6, timed)
CALL(Dist_graph_create, 9, timed) CALL(Dist_graph_create_adjacent, 10, timed) CALL(Comm_spawn, 8, timed)
CALL(Comm_spawn_multiple, 9, timed) CALL(Comm_accept, 5, timed) CALL(Comm_connect, 5, timed)
CALL(Comm_disconnect, 1, timed) COUNTED(Buffer_attach, 2, timed) COUNTED(Buffer_detach, 2, timed)

CALL(File_open, 5, timed) CALL(File_close, 1, timed) CALL(File_delete, 2, timed) CALL(File_sync, 1, timed)
CALL(File_set_view, 6, timed) CALL(File_set_size, 2, timed) CALL(File_preallocate, 2, timed)
CALL(File_set_info, 2, timed) CALL(File_set_atomicity, 2, timed) CALL(File_seek, 3, timed)
CALL(File_seek_shared, 3, timed) CALL(File_get_size, 2, timed) CALL(File_get_position_shared, 2, timed)
#define FILE_CALLS(verb) \
    COUNTED(File_##verb, 5, on_file) COUNTED(File_##verb##_at, 6, on_file_at) \
    COUNTED(File_##verb##_all, 5, on_file) COUNTED(File_##verb##_at_all, 6, on_file_at) \
    COUNTED(File_i##verb, 5, on_file) COUNTED(File_i##verb##_at, 6, on_file_at) \
    COUNTED(File_i##verb##_all, 5, on_file) COUNTED(File_i##verb##_at_all, 6, on_file_at) \
    COUNTED(File_##verb##_shared, 5, on_file) COUNTED(File_i##verb##_shared, 5, on_file) \
    COUNTED(File_##verb##_ordered, 5, on_file) COUNTED(File_##verb##_ordered_begin, 4, on_file) \
    COUNTED(File_##verb##_all_begin, 4, on_file) COUNTED(File_##verb##_at_all_begin, 5, on_file_at) \
    CALL(File_##verb##_ordered_end, 3, timed) CALL(File_##verb##_all_end, 3, timed) \
    CALL(File_##verb##_at_all_end, 3, timed)
FILE_CALLS(read) FILE_CALLS(write)

#undef ENTRY
