#include <palabos2D.h>
#include <palabos2D.hh>

using namespace plb;

int main(int argc, char **argv) {
    plbInit(&argc, &argv);
    MultiBlockLattice2D<double, descriptors::D2Q9Descriptor> fluid(60, 60, new BGKdynamics<double, descriptors::D2Q9Descriptor>(1.2));
    fluid.periodicity().toggleAll(true);
    initializeAtEquilibrium(fluid, fluid.getBoundingBox(), 1., Array<double, 2>(0.02, 0.));
    fluid.initialize();
    for (int step = 0; step < 100; step++) fluid.collideAndStream();
}
