// Repeated counts at sites, summed over each unknown abundance.
data { int sites; int visits; int most; array[sites, visits] int y; vector[sites] cover; }
parameters { real a; real b; real<lower=0, upper=1> detection; }
model {
  [a, b] ~ normal(0, 2);
  for (s in 1:sites) {
    int least = max(y[s]);
    vector[most - least + 1] terms;
    for (n in least:most)
      terms[n - least + 1] = poisson_log_lpmf(n | a + b * cover[s]) + binomial_lpmf(y[s] | n, detection);
    target += log_sum_exp(terms);
  }
}
