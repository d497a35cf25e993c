# Debian: mplrs 0.71b.
python3 - <<'END'
import random
random.seed(1)
def write(name, kind, rows):
    lines = [name, f"{kind}-representation", "begin", f"{len(rows)} {len(rows[0])} integer"]
    open(name, "w").write("\n".join([*lines, *(" ".join(map(str, row)) for row in rows), "end", ""]))
write("cube.ine", "H", [[1] + [sign * (i == j) for j in range(14)] for i in range(14) for sign in (1, -1)])
write("cloud.ext", "V", [[1] + [random.randint(-20, 20) for _ in range(6)] for _ in range(50)])
END
program mplrs "Graph Traversal" 0.71b openmpi
job cube "4 8" "vertices of a cube in 14 dimensions" mplrs cube.ine cube.out
job hull "5 10" "convex hull of random points in six dimensions" mplrs cloud.ext cloud.out
