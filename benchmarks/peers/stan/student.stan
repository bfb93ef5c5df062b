data {
  int n;
  int terms;
  array[2] matrix[n, terms] series;
}
transformed data {
  vector[terms] orders = linspaced_vector(terms, 0, terms - 1);
}
parameters {
  real<lower=-1, upper=1> rho;
  real<lower=0> excess;
}
model {
  real nu = 2 + excess;
  real rest = 1 - square(rho);
  vector[terms] basis = cos(orders * acos(4 / nu - 1));
  vector[n] x1 = series[1] * basis;
  vector[n] x2 = series[2] * basis;
  vector[n] s1 = square(x1);
  vector[n] s2 = square(x2);
  excess ~ gamma(2, 0.1);
  target += n * (lgamma(nu / 2 + 1) + lgamma(nu / 2) - 2 * lgamma((nu + 1) / 2) - log(rest) / 2)
            - (nu / 2 + 1) * sum(log1p((s1 + s2 - 2 * rho * (x1 .* x2)) / (nu * rest)))
            + (nu + 1) / 2 * (sum(log1p(s1 / nu)) + sum(log1p(s2 / nu)));
}
