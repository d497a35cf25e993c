# Debian: libopenmpi-dev. The runs on two ranks need two idle cores. Their rows go in the samples' faults.csv.
mpicc.openmpi -O2 -g "$HERE/faults.c" -o faults
program faults "" "" openmpi
job none 16 "a halo exchange with no fault" ./faults none
job heavy_row 16 "the last row of the grid has twice the work" ./faults heavy_row
job heavy_corner 16 "four ranks in a corner of the grid have twice the work" ./faults heavy_corner
job hot_rank 8 "rank 0 prepares tasks too slowly for its workers" ./faults hot_rank
job tiny_sums 2 "400,000 sums of one number" ./faults tiny_sums
job tiny_messages 2 "400,000 exchanges of one number" ./faults tiny_messages
