/* The node's sites. Its ranks number theirs each in its own order, but most have the same ones. */
#pragma once

#include "keeper/node.h"
#include "keeper/text.h"

int node_site(struct rank *rank, int site); /* -1 stays -1 */
void learn_sites(struct rank *rank);        /* early, while the rank's libraries are still on disk */
void put_sites(struct text *table);
