# Debian: ampliconnoise 1.29.
source "$HERE/alignment.sh"
fasta() { alignment "$@" | awk '{ print ">" $1 "_" (NR % 5 + 1) "\n" $2 }'; }
fasta 40 200 $DNA > long.fa
fasta 150 50 $DNA > short.fa
export SEQ_LOOKUP_FILE=/usr/share/ampliconnoise/Data/Tran.dat
SeqDist -in short.fa > short.seqdist 2> /dev/null
FCluster -in short.seqdist -out short > /dev/null
program ampliconnoise "Dense Linear Algebra" 1.29 openmpi
job distances "3 8" "distances between all pairs of reads (SeqDist)" SeqDist -in long.fa
job denoise "4 6" "removal of errors from reads (SeqNoise)" SeqNoise -in short.fa -din short.seqdist -lin short.list -out clean
