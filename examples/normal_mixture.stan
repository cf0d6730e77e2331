// Two groups, with no record of which holds each measurement.
// The data are simulated, with share = 0.35, mu = [-2, 1.5] and sigma = [0.6, 1].
data {
  int<lower=0> N;
  vector[N] y;
}
parameters {
  real<lower=0, upper=1> share;   // of the lower group
  ordered[2] mu;                  // the order keeps the groups from swapping names
  vector<lower=0>[2] sigma;
}
model {
  share ~ beta(4, 4);
  mu ~ normal(0, 3);
  sigma ~ lognormal(0, 0.5);
  for (n in 1:N) {
    target += log_mix(share, normal_lpdf(y[n] | mu[1], sigma[1]), normal_lpdf(y[n] | mu[2], sigma[2]));
  }
}
