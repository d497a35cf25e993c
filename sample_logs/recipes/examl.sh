# Debian: examl 3.0.22.
source "$HERE/alignment.sh"
ladder() { local tree=taxon0; for ((n = 1; n < $1 - 2; n++)); do tree="($tree,taxon$n)"; done; echo "($tree,taxon$n,taxon$((n + 1)));"; }
{ echo 12 600; alignment 12 600 $DNA; } > dna.phy
{ echo 7 120; alignment 7 120 $PROTEIN; } > protein.phy
printf 'WAG, a = 1-60\nLG, b = 61-120\n' > parts
ladder 12 > dna.tree
ladder 7 > protein.tree
parse-examl -s dna.phy -m DNA -n dna > /dev/null
parse-examl -s protein.phy -m PROT -q parts -n protein > /dev/null
BEFORE="rm -f ExaML_*"
program examl "Monte Carlo" 3.0.22 openmpi
job dna_search "3 6" "tree search on DNA, per-site rates" /usr/lib/examl/bin/examl-avx -s dna.binary -t dna.tree -m PSR -n run
job protein_parts "2 4" "tree search on two protein partitions, gamma rates" /usr/lib/examl/bin/examl-avx -s protein.binary -t protein.tree -m GAMMA -n run
