# Debian: form 4.3.0.
cat > expand.frm <<'END'
Symbols a,b,c,d,e,f;
Local F = (a+b+c+d+e)^10;
.sort
id a = b+f+1;
.sort
id b = c-d;
.end
END
cat > trace.frm <<'END'
Vectors p1,...,p8,q;
Indices m,n;
Local F = g_(1,m,p1,p2,p3,p4,n,m,p5,p6,p7,p8,n);
trace4,1;
.sort
#do i=1,6
id p`i' = p{`i'+1}+q;
.sort
#enddo
Bracket q;
.end
END
program parform "Graph Traversal" 4.3.0 openmpi
job expand "3 6" "substitutions in a large polynomial" parform expand.frm
job trace "4 8" "trace of gamma matrices, then shifts of momenta" parform trace.frm
