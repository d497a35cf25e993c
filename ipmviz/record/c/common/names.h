/* Numbers for the symbols that the recorder stands in for, and for the names under which the log has them. */
#pragma once

enum symbol {
#define ENTRY(symbol, ...) SYMBOL_##symbol,
#include "common/calls.h"
    SYMBOLS
};

/* What has a site, but is not in calls.h. */
#define OTHER_NAMES(NAME) \
    NAME(MPI_Init) NAME(MPI_Finalize) NAME(MPI_Abort) NAME(MPI_Pcontrol) \
    NAME(open) NAME(close) NAME(read) NAME(write) NAME(sync) NAME(signal)

enum name {
#define ENTRY(...)
#define FIRST(name) NAME_MPI_##name,
#include "common/calls.h"
#define NUMBER(name) NAME_##name,
    OTHER_NAMES(NUMBER) NAMES
#undef NUMBER
};
