"""Does the gallery teach a classifier faster than labels drawn at random?

A simulated labeller answers from the pathologists' dots on train/: a superpixel is positive when it
holds a lymphocyte. Both arms start from the same four examples of each class, and use the same
features, rotations and network. Every superpixel of test/ is scored.

    python benchmarks/active_learning.py [--json] [--seeds 10]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))  # so that it also runs as a plain script

from benchmarks.lymphocytes import DATA, fit_describer, prepare_field, read_fields
from scanroom.learning.classifier import train
from scanroom.learning.selection import GALLERY_SIZE, PRIMING, next_questions
from scanroom.learning.survey import Candidates, draw_ranks
from scanroom.learning.validation import score

LABELS = 500
MARKS = (8, 32, 56, 104, 152, 200, 250, 298, 346, 394, 442, 500)


def prepare_all(data):
    """The training superpixels with their rotations, the test superpixels, and both truths."""
    fields = read_fields(data, "train")
    with tempfile.TemporaryDirectory() as name:
        describer = fit_describer(fields, Path(name))
        taught = [prepare_field(field, describer, Path(name)) for field in fields]
        unseen = [
            prepare_field(field, describer, Path(name)) for field in read_fields(data, "test")
        ]
        views = []
        for one in taught:
            turned = describer.turned(one.field.slide, one.prepared, one.prepared.cells.tolist())
            views.append(np.concatenate([one.features[:, None], turned], axis=1))
        features = [one.features for one in unseen]
    truths = ([one.truth for one in own] for own in (taught, unseen))
    return [np.concatenate(parts) for parts in (views, features, *truths)]


def simulate(views, truth, seed, active):
    """Yields the classifier at each of MARKS."""
    random, features, everything = np.random.default_rng(seed), views[:, 0], np.arange(len(truth))
    asked = np.concatenate([random.choice(everything[truth == c], PRIMING, False) for c in (0, 1)])
    classifier = train(views[asked], truth[asked].astype(int), 2)
    for mark in MARKS:
        while len(asked) < mark:
            if active:
                ranks = draw_ranks(random, len(truth), classifier.predict(features)[1])
                pool, count = Candidates(everything, features, ranks), mark - len(asked)
                chosen = next_questions([pool], [asked], classifier, features[asked], GALLERY_SIZE)
                more = [number for _, number in chosen[:count]]
            else:
                more = random.choice(np.setdiff1d(everything, asked), mark - len(asked), False)
            asked = np.r_[asked, more]
            classifier = train(views[asked], truth[asked].astype(int), 2)
        yield classifier


def measure(data, seeds):
    views, test_features, truth, test_truth = prepare_all(data)
    figures, curves = {}, {"labels": MARKS}
    for arm in ("active", "random"):
        runs = [
            [
                score(classifier.probabilities(test_features), test_truth.astype(int), 2)
                for classifier in simulate(views, truth, seed, arm == "active")
            ]
            for seed in range(seeds)
        ]
        for name in ("auc", "accuracy"):
            values = np.array([[getattr(scores, name) for scores in run] for run in runs])
            curves[f"{arm}_{name}"] = values.mean(axis=0).round(4).tolist()
            curves[f"{arm}_{name}_sd"] = values.std(axis=0).round(4).tolist()
            figures[f"{arm}_{name}"] = curves[f"{arm}_{name}"][-1]
    reached = zip(MARKS, curves["active_auc"], strict=True)
    matching = next((mark for mark, auc in reached if auc >= figures["random_auc"]), None)
    return figures | {
        "majority_accuracy": round(runs[0][0].majority_accuracy, 4),
        "labels": LABELS,
        "active_labels_to_match_random": matching,
        "seeds": seeds,
        "train_superpixels": len(truth),
        "test_superpixels": len(test_truth),
        "curves": curves,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    result = measure(args.data, args.seeds)
    if args.json:
        print(json.dumps(result))
        return
    curves = result.pop("curves")
    columns = [name for name in curves if not name.endswith("_sd")]
    print(*(f"{name:>16}" for name in columns))
    for row in zip(*(curves[name] for name in columns), strict=True):
        print(*(f"{value:>16}" for value in row))
    print(*(f"{name}: {value}" for name, value in result.items()), sep="\n")


if __name__ == "__main__":
    main()
