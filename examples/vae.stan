// A variational autoencoder (Kingma and Welling, 2014) of black-and-white images. See docs/neural.md.
functions {
  matrix layer(matrix x, matrix w, row_vector b) {
    return x * w + rep_matrix(b, rows(x));
  }
}
data {
  int<lower=1> N;  // images
  int<lower=1> D;  // pixels
  int<lower=1> H;  // units in a hidden layer
  int<lower=1> Z;  // latent dimensions
  matrix<lower=0, upper=1>[N, D] x;
}
parameters {
  matrix[N, Z] z;

  // The guide does not draw the decoder's weights, so they are point estimates.
  matrix[Z, H] w_decode1;  row_vector[H] b_decode1;
  matrix[H, H] w_decode2;  row_vector[H] b_decode2;
  matrix[H, D] w_pixels;   row_vector[D] b_pixels;
}
model {
  matrix[N, H] h1 = log1p_exp(layer(z, w_decode1, b_decode1));
  matrix[N, H] h2 = log1p_exp(layer(h1, w_decode2, b_decode2));
  matrix[N, D] log_odds = layer(h2, w_pixels, b_pixels);
  to_vector(z) ~ std_normal();
  target += x .* log_odds - log1p_exp(log_odds);  // Bernoulli
}
guide parameters {
  matrix[D, H] w_encode1;  row_vector[H] b_encode1;
  matrix[H, H] w_encode2;  row_vector[H] b_encode2;
  matrix[H, Z] w_loc;      row_vector[Z] b_loc;
  matrix[H, Z] w_scale;    row_vector[Z] b_scale;
}
guide {
  matrix[N, H] h1 = log1p_exp(layer(x, w_encode1, b_encode1));
  matrix[N, H] h2 = log1p_exp(layer(h1, w_encode2, b_encode2));
  z ~ normal(layer(h2, w_loc, b_loc), exp(layer(h2, w_scale, b_scale)));
}
