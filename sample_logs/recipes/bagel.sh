# Debian: bagel 1.2.2.
water() {
    cat <<END
{"bagel": [{"title": "molecule", "basis": "$1", "df_basis": "svp-jkfit", "angstrom": true, "geometry": [
{"atom": "O", "xyz": [0, 0, 0]}, {"atom": "H", "xyz": [0.76, 0.59, 0]}, {"atom": "H", "xyz": [-0.76, 0.59, 0]}]}, $2]}
END
}
water svp '{"title": "mp2", "thresh": 1e-5}' > mp2.json
water 3-21g '{"title": "hf", "thresh": 1e-4}, {"title": "fci", "ncore": 2, "norb": 6, "thresh": 1e-5}' > fci.json
export BAGEL_NUM_THREADS=1
program bagel "Dense Linear Algebra" 1.2.2 mpich
job water_mp2 "2 3" "MP2 energy of water" BAGEL mp2.json
job water_fci "2 3" "configuration interaction in an active space of water" BAGEL fci.json
