// A dose response that starts at an unknown dose, and noise that grows with the mean.
functions {
  real response(real dose, real start, real most, real half, real steepness) {
    if (dose <= start) return 0;
    return most / (1 + (half / (dose - start)) ^ steepness);
  }
}
data { int N; array[N] real dose; array[N] real y; }
parameters { real<lower=0> base; real<lower=0, upper=10> start; real<lower=0> most; real<lower=0> half; real<lower=0> steepness; real<lower=0> cv; }
model {
  [base, most, half, steepness, cv] ~ lognormal(0, 1);
  for (n in 1:N) {
    real mu = base + response(dose[n], start, most, half, steepness);
    y[n] ~ normal(mu, cv * mu) T[0, ];
  }
}
