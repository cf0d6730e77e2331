// Choices among offers, with tastes that vary by person.
data { int N; int people; int offers; int K; array[N] matrix[offers, K] x; array[N] int person; array[N] int chosen; }
parameters { vector[K] mu; vector<lower=0>[K] tau; cholesky_factor_corr[K] L; array[people] vector[K] taste; }
model {
  mu ~ normal(0, 2);
  tau ~ normal(0, 1);
  L ~ lkj_corr_cholesky(2);
  taste ~ multi_normal_cholesky(mu, diag_pre_multiply(tau, L));
  for (n in 1:N) chosen[n] ~ categorical_logit(x[n] * taste[person[n]]);
}
