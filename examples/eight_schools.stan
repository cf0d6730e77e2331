// How much does coaching raise test scores? Eight schools each ran an experiment (Rubin, 1981).
data {
  int<lower=0> J;             // schools
  vector[J] y;                // estimated effects
  vector<lower=0>[J] sigma;   // their standard errors
}
parameters {
  real mu;                    // the mean effect
  real<lower=0> tau;          // how much the schools differ
  vector[J] eta;              // each school's offset, in units of tau
}
transformed parameters {
  vector[J] theta = mu + tau * eta;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  eta ~ std_normal();
  y ~ normal(theta, sigma);
}
