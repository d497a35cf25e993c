# Debian: tachyon-bin-nox and libtachyon-mpich-0 0.99b6.
# scene WIDTH HEIGHT RINGS
scene() {
    echo "BEGIN_SCENE RESOLUTION $1 $2 CAMERA ZOOM 1 ASPECTRATIO 1 ANTIALIASING 1 RAYDEPTH 4"
    echo "CENTER 0 0 -9 VIEWDIR 0 0 1 UPDIR 0 1 0 END_CAMERA LIGHT CENTER 4 4 -6 RAD 0.1 COLOR 1 1 1"
    for ((n = 0; n < $3; n++)); do
        echo "RING CENTER $((n % 7 - 3)) $((n % 5 - 2)) $n NORMAL 0 1 1 INNER 0.4 OUTER 0.9"
        echo "TEXTURE AMBIENT 0.1 DIFFUSE 0.7 SPECULAR 0.2 OPACITY 0.6 COLOR 1 0.5 0.2 TEXFUNC 0"
    done
    echo END_SCENE
}
scene 640 200 30 > rings.dat
program tachyon "Monte Carlo" 0.99b6 mpich
job mpich_rings "2 4" "ray tracing of 30 translucent rings, 640x200" tachyon-nox rings.dat -numthreads 1 -o rings.tga
