/* The handlers that calls.h names. */
#pragma once

#include "rank/mpi/call.h"

typedef void handler(struct call *call);

/* others.c */
extern int open_sessions;
handler timed, on_question, on_new_comm, on_comm_of_session, on_session_init, on_session_finalize, on_file, on_file_at,
    on_flag_last, on_flag_before_status, on_get_status_some;
/* messages.c */
handler on_send, on_send_init, on_recv, on_irecv, on_recv_init, on_sendrecv, on_isendrecv, on_psend_init,
    on_precv_init, on_probe, on_iprobe, on_mprobe, on_improbe, on_mrecv;
/* requests.c */
handler on_start, on_startall, on_request_free, on_wait, on_test, on_waitany, on_testany, on_waitall, on_testall,
    on_some;
/* collectives.c */
handler on_bcast, on_reduce, on_gather, on_gatherv, on_scatter, on_scatterv, on_allreduce, on_reduce_scatter,
    on_allgather, on_allgatherv, on_alltoall, on_alltoallv, on_alltoallw, on_neighbor_blocks, on_neighbor_allgatherv,
    on_neighbor_alltoallv, on_neighbor_alltoallw;
/* onesided.c */
handler on_put_or_get, on_accumulate, on_get_accumulate, on_fetch_and_op, on_compare_and_swap;
