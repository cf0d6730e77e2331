// A self-exciting point process, in quadratic time.
data { int N; vector[N] time; real end; }
parameters { real<lower=0> background; real<lower=0, upper=1> offspring; real<lower=0> decay; }
model {
  background ~ exponential(1);
  decay ~ exponential(1);
  for (i in 1:N) {
    real rate = background;
    for (j in 1:(i - 1)) rate += offspring * decay * exp(-decay * (time[i] - time[j]));
    target += log(rate) - offspring * (1 - exp(-decay * (end - time[i])));
  }
  target += -background * end;
}
