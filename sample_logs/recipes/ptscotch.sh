# Debian: ptscotch and scotch 7.0.3.
gmk_hy 11 cube.grf
gmk_m2 70 70 grid.grf
program ptscotch "Graph Traversal" 7.0.3 openmpi
job ord_hypercube "3 6" "dgord, nested dissection of a hypercube in 11 dimensions" dgord cube.grf cube.ord
job part_grid "4 7" "dgpart, 7 parts of a 70 x 70 grid" dgpart 7 grid.grf grid.map
