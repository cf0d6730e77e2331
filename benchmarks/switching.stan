// A hidden Markov model of reals, by `hmm_marginal`.
data { int T; int K; vector[T] y; }
parameters { row_stochastic_matrix[K, K] step; simplex[K] start; ordered[K] mu; vector<lower=0>[K] sigma; }
model {
  matrix[K, T] emitted;
  for (t in 1:T) for (k in 1:K) emitted[k, t] = normal_lpdf(y[t] | mu[k], sigma[k]);
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  target += hmm_marginal(emitted, step, start);
}
