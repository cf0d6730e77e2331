// A change in a Poisson rate, summed over its date in quadratic time.
data { int T; array[T] int y; }
parameters { real<lower=0> before; real<lower=0> after; }
model {
  vector[T] evidence = zeros_vector(T);
  for (date in 1:T) for (t in 1:T) evidence[date] += poisson_lpmf(y[t] | t < date ? before : after);
  before ~ exponential(0.5);
  after ~ exponential(0.5);
  target += log_sum_exp(evidence);
}
