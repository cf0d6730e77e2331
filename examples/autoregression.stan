// A series that drifts back to its level, and a forecast of it.
// The data are simulated, with level = 10, rho = 0.7 and sigma = 1.5.
data {
  int<lower=2> N;
  vector[N] y;
  int<lower=0> horizon;            // steps to forecast
}
parameters {
  real level;
  real<lower=-1, upper=1> rho;     // how much of a departure from the level is left a step later
  real<lower=0> sigma;
}
model {
  level ~ normal(0, 20);
  sigma ~ exponential(0.5);
  y[1] ~ normal(level, sigma / sqrt(1 - square(rho)));
  y[2:N] ~ normal(level + rho * (y[1:N - 1] - level), sigma);
}
generated quantities {
  vector[horizon] forecast;
  for (h in 1:horizon) {
    real last = h == 1 ? y[N] : forecast[h - 1];
    forecast[h] = normal_rng(level + rho * (last - level), sigma);
  }
}
