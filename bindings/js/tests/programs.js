export const SCHOOLS = {
  code: `
    data { int J; vector[J] y; vector<lower=0>[J] sigma; }
    parameters { real mu; real<lower=0> tau; vector[J] z; }
    transformed parameters { vector[J] theta = mu + tau * z; }
    model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); z ~ std_normal(); y ~ normal(theta, sigma); }
    generated quantities { real next = normal_rng(mu, tau); }`,
  data: { J: 8, y: [28, 8, -3, 7, -1, 1, 18, 12], sigma: [15, 10, 16, 11, 9, 11, 10, 18] },
};

export const GAMMA = "parameters { real<lower=0> x; } model { x ~ gamma(3, 2); }";

export const ENDLESS_LOOP = `
  parameters { real x; }
  model { real y = 1; print("looping"); while (y > 0) y = 1 + square(x); x ~ normal(y, 1); }`;

export const ENDLESS_RECURSION = `
  functions { real f(real x) { return x > 0 ? 1 + f(x) : x; } }
  parameters { real x; }
  model { target += f(x); }`;

export const mean = (values) => values.reduce((sum, x) => sum + x, 0) / values.length;
