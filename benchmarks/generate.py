"""Write made-up IPM logs of any size: a periodic 3-D stencil with 26 neighbours. Each says that it is generated."""

import itertools
import random
from pathlib import Path

HEAD = """<task ipm_version="2.0.6" cookie="nocookie" mpi_rank="{rank}" mpi_size="{ranks}" \
stamp_init="1700000000.000000" stamp_final="1700000100.000000" username="generated" allocationname="generated" \
flags="0" pid="{rank}" >
<job nhosts="{hosts}" ntasks="{ranks}" start="1700000000" final="1700000100" cookie="nocookie" code="unknown" \
>generated</job>
<host mach_name="generated" mach_info="x86_64_Linux" >node{host:04d}</host>
<perf wtime="1.00000e+02" utime="9.00000e+01" stime="2.00000e+00" mtime="{mpi:.5e}" gflop="0.00000e+00" \
gbyte="{memory:.5e}" omp_num_threads="1"></perf>
<modules nmod="1">
<module name="MPI" time="{mpi:.5e}" ></module>
</modules>
<switch bytes_tx="0.00000e+00" bytes_rx="0.00000e+00" ></switch>
<cmdline realpath="generated" md5sum="0" >./generated-not-a-real-run --seed {seed} </cmdline>
<regions n="1" >
<region label="ipm_noregion" nexits="1" wtime="1.00000e+02" utime="9.00000e+01" stime="2.00000e+00" \
mtime="{mpi:.5e}" id="0">
{totals}</region>
</regions>
<hash nlog="{calls}" nkey="{keys}" >
"""
CALL_IDS = {"MPI_Isend": 0x024, "MPI_Irecv": 0x038, "MPI_Waitall": 0x04C, "MPI_Allreduce": 0x0BC}
RANKS_PER_HOST = 64


def write_log(path: Path, shape: tuple[int, int, int], *, sizes: int = 7, seed: int = 0) -> Path:
    """Each rank logs `sizes` message sizes to and from each neighbour: 52 * sizes + 2 entries."""
    rng = random.Random(seed)
    times = [f"{t * 40:.4e} {t / 2:.4e} {t * 3:.4e}" for t in (rng.uniform(1e-6, 1e-3) for _ in range(1009))]
    nx, ny, nz = shape
    ranks = nx * ny * nz
    steps = [step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)]
    with path.open("w") as file:
        file.write('<?xml version="1.0" encoding="iso-8859-1"?>\n<ipm_job_profile>\n')
        for rank in range(ranks):
            x, y, z = rank % nx, rank // nx % ny, rank // (nx * ny)
            entries = [("MPI_Allreduce", 8, 0, 100), ("MPI_Waitall", 0, 0, 300)]
            for dx, dy, dz in steps:
                peer = (x + dx) % nx + (y + dy) % ny * nx + (z + dz) % nz * nx * ny
                base = 2 ** (19 - 5 * (abs(dx) + abs(dy) + abs(dz)))
                for level in range(sizes):
                    size, count = (base << level // 4) * (4 + level % 4) // 4, 10 + (rank + peer + level) % 90
                    entries += [("MPI_Isend", size, peer, count), ("MPI_Irecv", size, peer, count)]
            rng.shuffle(entries)
            totals = "".join(
                f'<func name="{call}" count="{sum(e[3] for e in entries if e[0] == call)}" bytes="0.0000e+00" >'
                " 1.0000e+00 </func>\n"
                for call in CALL_IDS
            )
            file.write(
                HEAD.format(
                    rank=rank,
                    ranks=ranks,
                    hosts=-(-ranks // RANKS_PER_HOST),
                    host=rank // RANKS_PER_HOST,
                    mpi=rng.uniform(5, 9),
                    memory=rng.uniform(0.5, 0.6),
                    seed=seed,
                    totals=totals,
                    calls=sum(entry[3] for entry in entries),
                    keys=len(entries),
                )
            )
            file.writelines(
                f'<hent key="{CALL_IDS[call]:03X}0010000000000{size:08X}{peer:08X}" call="{call}" bytes="{size}" '
                f'orank="{peer}" region="0" callsite="0" count="{count}" tid="0" >{rng.choice(times)}</hent>\n'
                for call, size, peer, count in entries
            )
            file.write("</hash>\n</task>\n")
        file.write("</ipm_job_profile>\n")
    return path
