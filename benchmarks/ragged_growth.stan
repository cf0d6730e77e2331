// Growth curves of unequal lengths, held end to end in one vector.
data { int N; int J; array[J] int len; vector[N] age; vector[N] y; }
parameters { array[J] vector<lower=0>[2] curve; real<lower=0> sigma; }
model {
  int at = 1;
  sigma ~ exponential(1);
  for (j in 1:J) {
    curve[j] ~ lognormal(0, 1);
    segment(y, at, len[j]) ~ normal(curve[j, 1] * (1 - exp(-curve[j, 2] * segment(age, at, len[j]))), sigma);
    at += len[j];
  }
}
