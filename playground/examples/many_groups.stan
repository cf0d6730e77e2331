// Success rates of many groups, which borrow strength from one another.
// The program simulates its own counts, with mu = -0.5 and tau = 0.8.
data {
  int<lower=1> groups;
  int<lower=1> trials;
}
transformed data {
  array[groups] int successes;
  for (g in 1:groups) {
    successes[g] = binomial_rng(trials, inv_logit(normal_rng(-0.5, 0.8)));
  }
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[groups] log_odds;
}
model {
  mu ~ normal(0, 2);
  tau ~ exponential(1);
  log_odds ~ normal(mu, tau);
  successes ~ binomial_logit(trials, log_odds);
}
