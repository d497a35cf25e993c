/* The tables of frames and sites. All of this needs the lock. */
#pragma once

#include "rank/tables/own.h"

enum { NO_FRAME = -1 };

/* NO_FRAME if the table is full. */
int native_frame(const char *file, uint64_t address);
int python_frame(const char *file, const char *function, int line);

/* When the table fills up, sites keep only their innermost frame, and in the end only their name. */
int site_number(struct site site);
int site_without_stack(int site);
