#pragma once

#include "common/interface.h"

int record_call(enum symbol symbol, mpi_function next, word *arguments, struct origin origin);
