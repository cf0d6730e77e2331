// A mixture of multivariate normals.
data { int N; int D; int K; array[N] vector[D] y; }
parameters { simplex[K] share; array[K] vector[D] mu; array[K] cholesky_factor_cov[D] L; }
model {
  for (k in 1:K) mu[k] ~ normal(0, 5);
  for (k in 1:K) L[k] ~ wishart_cholesky(D + 1, identity_matrix(D));
  for (point in y) {
    vector[K] terms = log(share);
    for (k in 1:K) terms[k] += multi_normal_cholesky_lpdf(point | mu[k], L[k]);
    target += log_sum_exp(terms);
  }
}
