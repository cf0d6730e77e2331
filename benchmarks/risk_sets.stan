// A partial likelihood, with the rows in descending order of time.
data { int N; int K; matrix[N, K] x; array[N] int died; }
parameters { vector[K] b; }
model {
  vector[N] risk = x * b;
  real at_risk = negative_infinity();
  b ~ normal(0, 1);
  for (n in 1:N) {
    at_risk = log_sum_exp(at_risk, risk[n]);
    if (died[n]) target += risk[n] - at_risk;
  }
}
