"""Do income and spending on food move together? Engel's 235 Belgian households of 1857.

The data are in the public domain, and come with statsmodels.
"""

import arviz as az
import pymc as pm
import statsmodels.api as sm

import pymc_copula_pc as cp


def main():
    u = cp.pseudo_observations(sm.datasets.engel.load_pandas().data)
    print(cp.exact_posterior(u), cp.independence_test(u), sep="\n\n", end="\n\n")

    with pm.Model():
        rho = cp.PCCorrelation("rho")
        cp.GaussianCopula("u", rho=rho, observed=u)
        nuts = pm.sample(chains=4, random_seed=1, progressbar=False)
        smc = pm.sample_smc(chains=4, random_seed=1, progressbar=False)

    print("\nThe same posterior by NUTS", az.summary(nuts, round_to=4), sep="\n", end="\n\n")
    print(cp.log_evidence(smc), end="\n\n")
    print("The most probable families", cp.compare_copulas(u).head(3), sep="\n")


if __name__ == "__main__":
    main()
