# Debian: hyphy-mpi and hyphy-common 2.5.47.
python3 - <<'END'
import random
random.seed(2)
codons = [a + b + c for a in "ACG" for b in "ACGT" for c in "ACGT"]
found = [random.choices(codons, k=24)]
while len(found) < 5:
    found.append([old[:2] + random.choice("ACGT") if random.random() < 0.3 else old for old in random.choice(found)])
    found[-1][random.randrange(24)] = random.choice(codons)
open("genes.fa", "w").write("".join(f">t{n}\n{''.join(gene)}\n" for n, gene in enumerate(found)))
open("tree", "w").write("((t0,t1),t2,(t3,t4));")
END
HYPHY="/usr/lib/hyphy/bin/HYPHYMPI-avx LIBPATH=/usr/share/hyphy"
program hyphy "Monte Carlo" 2.5.47 openmpi
job fel "3 6" "test of selection at each site (FEL)" $HYPHY CPU=1 fel --alignment genes.fa --tree tree
job gard "4 5" "search for recombination (GARD)" $HYPHY CPU=1 gard --alignment genes.fa --max-breakpoints 1
