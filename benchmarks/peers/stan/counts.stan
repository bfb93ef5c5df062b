data {
  int n;
  vector[n] x;
  matrix[n, 2] y;
}
transformed data {
  matrix[n, 2] log_factorial = lgamma(y + 1);
}
parameters {
  real delta;
  vector[2] a;
  vector[2] b;
}
model {
  real whole = expm1(-delta);
  array[2] vector[n] high;
  array[2] vector[n] low;
  for (j in 1 : 2) {
    vector[n] eta = a[j] + b[j] * x;
    vector[n] mu = exp(eta);
    vector[n] cdf = gamma_q(y[ : , j] + 1, mu);
    high[j] = expm1(-delta * cdf);
    low[j] = expm1(-delta * (cdf - exp(y[ : , j] .* eta - mu - log_factorial[ : , j])));
  }
  delta ~ normal(0, 10);
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  target += sum(log(log((whole + high[1] .* high[2]) .* (whole + low[1] .* low[2])
                        ./ ((whole + high[1] .* low[2]) .* (whole + low[1] .* high[2])))
                    / -delta));
}
