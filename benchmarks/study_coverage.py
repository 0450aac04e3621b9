"""How often the 95% intervals of a reader study cover a known truth.

The truth is each figure's value in a very large simulated population. Every row then counts the
simulated studies, of the given size, whose interval holds it.
"""

import argparse
import json

import numpy as np

from scanroom.study import estimates
from scanroom.study.bootstrap import Bootstrap
from scanroom.study.simulation import Population, simulate

SIZES = ((10, 60), (5, 19), (3, 19), (2, 60))


def figures(study, bootstrap):
    _, alone, helped = study.grades
    truth, model = study.consensus, study.model
    references = np.array(list(study.references.values()))
    everywhere = np.ones(alone.shape, bool)
    significant = everywhere & (truth >= 2)
    return {
        "QWK against the consensus": estimates.mean_kappa(bootstrap, alone, truth[None]),
        "Mean QWK against each reference": estimates.mean_kappa(bootstrap, alone, references),
        "QWK between readers": estimates.mean_pairwise_kappa(bootstrap, [alone]),
        "QWK of the model": estimates.mean_kappa(bootstrap, model[None], truth[None]),
        "QWK difference": estimates.kappa_difference(bootstrap, alone, helped, truth[None]),
        "Overgraded": estimates.share(bootstrap, alone > truth, everywhere),
        "Sensitivity for cancer": estimates.share(bootstrap, alone >= 1, everywhere & (truth >= 1)),
        "Sensitivity for GG2+": estimates.share(bootstrap, alone >= 2, significant),
        "Sensitivity difference": estimates.share_difference(
            bootstrap, alone >= 2, helped >= 2, significant
        ),
        "Followed a wrong AI": estimates.share(
            bootstrap, helped == model, (alone == truth) & (model != truth)
        ),
        "Time per slide": estimates.geometric_mean(bootstrap, study.seconds[1]),
        "Time ratio": estimates.geometric_mean(bootstrap, study.seconds[2] / study.seconds[1]),
    }


def true_values(population, repeats=400):
    """Few readers on many cases, many times over: kappa needs the cases to lose its bias."""
    bootstrap = Bootstrap(4000, resamples=0)
    found = [
        figures(simulate(population, 10, 4000, seed=10**6 + seed), bootstrap)
        for seed in range(repeats)
    ]
    return {name: float(np.mean([each[name].value for each in found])) for name in found[0]}


def coverage(population, truths, readers, cases, studies, resamples, first_seed=0):
    """Per figure: the share of intervals that cover, and the share of studies that gave one."""
    hits = {name: [] for name in truths}
    for seed in range(first_seed, first_seed + studies):
        study = simulate(population, readers, cases, seed)
        for name, found in figures(study, Bootstrap(cases, resamples, seed)).items():
            if found.low is not None:
                hits[name].append(found.low <= truths[name] <= found.high)
    return {
        name: {"covered": float(np.mean(each)), "with_interval": len(each) / studies}
        for name, each in hits.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--resamples", type=int, default=2000)
    parser.add_argument("--noise", type=float, default=Population.noise)
    parser.add_argument("--trust", type=float, default=Population.trust)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    population = Population(noise=args.noise, trust=args.trust)
    truths = true_values(population)
    results = {
        f"{readers} x {cases}": coverage(
            population, truths, readers, cases, args.studies, args.resamples, args.seed
        )
        for readers, cases in SIZES
    }
    if args.json:
        print(json.dumps({"truth": truths, "coverage": results}, indent=2))
        return
    print(f"| Figure | Truth | {' | '.join(results)} |\n|---|---|{'---|' * len(results)}")
    for name, truth in truths.items():
        cells = " | ".join(f"{each[name]['covered']:.1%}" for each in results.values())
        print(f"| {name} | {truth:.3f} | {cells} |")
    fewest = min(row["with_interval"] for each in results.values() for row in each.values())
    print(
        f"\n{args.studies} studies per size; each figure had an interval in {fewest:.1%} or more."
    )


if __name__ == "__main__":
    main()
