// Factor analysis, with the scores integrated out.
data { int N; int D; int K; array[N] vector[D] y; }
parameters { matrix[D, K] loading; vector<lower=0>[D] noise; vector[D] mu; }
model {
  to_vector(loading) ~ std_normal();
  noise ~ lognormal(0, 1);
  y ~ multi_normal(mu, add_diag(tcrossprod(loading), square(noise)));
}
