// Logistic regression on a design in compressed rows.
data { int N; int K; int entries; vector[entries] w; array[entries] int v; array[N + 1] int u; array[N] int y; }
parameters { vector[K] b; real<lower=0> tau; }
model {
  tau ~ exponential(1);
  b ~ double_exponential(0, tau);
  y ~ bernoulli_logit(csr_matrix_times_vector(N, K, w, v, u, b));
}
