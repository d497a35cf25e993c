#include <AztecOO.h>
#include <Epetra_CrsMatrix.h>
#include <Epetra_Map.h>
#include <Epetra_MpiComm.h>
#include <Epetra_Vector.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    {
        const int n = 60;
        Epetra_MpiComm comm(MPI_COMM_WORLD);
        Epetra_Map rows(n * n, 0, comm);
        Epetra_CrsMatrix a(Copy, rows, 5);
        for (int row = rows.MinMyGID(); row <= rows.MaxMyGID(); row++)
            for (int column : {row - n, row - 1, row, row + 1, row + n}) {
                double value = column == row ? 4 : -1;
                if (column >= 0 && column < n * n) a.InsertGlobalValues(row, 1, &value, &column);
            }
        a.FillComplete();
        Epetra_Vector x(rows), b(rows);
        b.PutScalar(1);
        AztecOO solver(&a, &x, &b);
        solver.Iterate(150, 1e-10);
    }
    return MPI_Finalize();
}
