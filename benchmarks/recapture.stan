// Survival and detection of marked animals.
functions {
  int first_seen(array[] int seen) {
    for (t in 1:size(seen)) if (seen[t]) return t;
    return 0;
  }
  int last_seen(array[] int seen) { return size(seen) + 1 - first_seen(reverse(seen)); }
}
data { int N; int T; array[N, T] int seen; vector[N] weight; }
parameters { vector[T - 1] base; real slope; vector<lower=0, upper=1>[T] detection; }
model {
  base ~ normal(0, 2);
  slope ~ normal(0, 1);
  for (n in 1:N) {
    vector[T - 1] survival = inv_logit(base + slope * weight[n]);
    vector[T] unseen_after;
    unseen_after[T] = 1;
    for (back in 1:(T - 1)) {
      int t = T - back;
      unseen_after[t] = 1 - survival[t] + survival[t] * (1 - detection[t + 1]) * unseen_after[t + 1];
    }
    for (t in (first_seen(seen[n]) + 1):last_seen(seen[n])) {
      1 ~ bernoulli(survival[t - 1]);
      seen[n, t] ~ bernoulli(detection[t]);
    }
    target += log(unseen_after[last_seen(seen[n])]);
  }
}
