# Debian: ray 2.3.1.
python3 - <<'END'
import random
random.seed(3)
genome = "".join(random.choices("ACGT", k=1500))
with open("reads.fasta", "w") as file:
    for number in range(400):
        start = random.randrange(len(genome) - 70)
        print(f">read{number}\n{genome[start:start + 70]}", file=file)
END
BEFORE="rm -rf assembly"
program ray "Graph Traversal" 2.3.1 openmpi
job single_k21 "2 3" "assembly of 400 unpaired reads of a random genome, k=21" Ray -k 21 -s reads.fasta -o assembly
