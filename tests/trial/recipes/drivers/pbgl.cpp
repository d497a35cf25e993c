#include <boost/graph/use_mpi.hpp>

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/distributed/adjacency_list.hpp>
#include <boost/graph/distributed/mpi_process_group.hpp>
#include <boost/graph/erdos_renyi_generator.hpp>
#include <boost/random/linear_congruential.hpp>

using namespace boost;
using Graph = adjacency_list<vecS, distributedS<graph::distributed::mpi_process_group, vecS>, undirectedS>;
using Edges = sorted_erdos_renyi_iterator<minstd_rand, Graph>;

int main(int argc, char **argv) {
    mpi::environment environment(argc, argv);
    minstd_rand random;
    Graph graph(Edges(random, 2000, 0.003), Edges(), 2000);
    for (int start = 0; start < 4; start++) breadth_first_search(graph, vertex(start, graph), visitor(bfs_visitor<>()));
}
