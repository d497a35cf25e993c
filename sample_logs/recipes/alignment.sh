# alignment TAXA SITES LETTERS: random related sequences, one name and sequence per line. Other recipes use it.
alignment() {
    python3 - "$@" <<'END'
import random, sys
taxa, sites, letters = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
random.seed(taxa)
found = [random.choices(letters, k=sites)]
while len(found) < taxa:
    found.append([random.choice(letters) if random.random() < 0.12 else old for old in random.choice(found)])
for number, sequence in enumerate(found):
    print(f"taxon{number}", "".join(sequence))
END
}
DNA=ACGT PROTEIN=ACDEFGHIKLMNPQRSTVWY
