// An outbreak, as a differential equation for the susceptible and the ill.
// The counts are simulated, with contact = 1.1, recovery = 0.35 and first = 3.
functions {
  vector flow(real t, vector y, real contact, real recovery) {
    real infections = contact * y[1] * y[2];
    return [-infections, infections - recovery * y[2]]';
  }
}
data {
  int<lower=1> days;
  int<lower=1> population;
  array[days] int<lower=0> ill;
}
parameters {
  real<lower=0> contact;
  real<lower=0> recovery;
  real<lower=0, upper=population> first;   // ill on day 0
  real<lower=0> phi;
}
model {
  vector[2] start = [population - first, first]' / population;
  array[days] vector[2] y
    = ode_rk45(flow, start, 0, linspaced_array(days, 1, days), contact, recovery);
  contact ~ lognormal(0, 0.5);
  recovery ~ lognormal(-1, 0.5);
  first ~ lognormal(1, 1);
  phi ~ gamma(2, 0.05);
  ill ~ neg_binomial_2(population * to_vector(y[:, 2]), phi);
}
generated quantities {
  real R0 = contact / recovery;
}
