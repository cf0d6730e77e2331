// Goals in football matches, from attack and defence.
data { int N; int teams; array[N] int home; array[N] int away; array[N, 2] int goals; }
parameters { sum_to_zero_vector[teams] attack; sum_to_zero_vector[teams] defence; real base; real advantage; }
model {
  attack ~ normal(0, 0.5);
  defence ~ normal(0, 0.5);
  for (n in 1:N) {
    goals[n, 1] ~ poisson(exp(base + advantage + attack[home[n]] - defence[away[n]]));
    goals[n, 2] ~ poisson(exp(base + attack[away[n]] - defence[home[n]]));
  }
}
