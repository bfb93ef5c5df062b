data {
  int n;
  matrix[n, 2] u;
}
transformed data {
  vector[n] u1 = u[ : , 1];
  vector[n] u2 = u[ : , 2];
  real total = sum(u);
}
parameters {
  real delta;
}
model {
  real whole = expm1(-delta);
  delta ~ normal(0, 10);
  target += n * log(-delta * whole) - delta * total
            - sum(log(square(whole + expm1(-delta * u1) .* expm1(-delta * u2))));
}
