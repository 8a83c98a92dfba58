"""The robustness tests beside exact answers and random search: python benchmarks/robustness.py PART [MNIST.npz]

The parts but "linear" need a file with 28 x 28 digits as X (uint8) and their labels as y. They train their networks.
"""

import argparse

from timing import header, row  # isort: skip

import numpy as np
from scipy.special import softmax

import eckity_like as ek

PATCH_SIZE, CORNER = 10, 2


def published_attack(model, image, label, epsilon, budget, rng):
    """QuEry Attack as published, on an image with its channels first. Return the queries used, or None on failure."""
    channels, height, width = image.shape
    low, high = (image - epsilon).clip(0, 1), (image + epsilon).clip(0, 1)
    population = np.where(rng.random((70, channels, 1, width)) < 0.5, low, high)
    for used in range(70, budget + 1, 70):
        answers = model(population)
        if (answers.argmax(axis=1) != label).any():
            return used
        costs = answers[:, label] - np.delete(answers, label, axis=1).max(axis=1)
        costs = costs + ((population - image) ** 2).mean(axis=(1, 2, 3))
        share = 0.1 / 2 ** np.searchsorted([0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8], used / budget)
        side = int(np.clip(round((share * height * width) ** 0.5), 1, height - 1))
        winners = np.argsort(costs)[rng.integers(70, size=(46, 25)).min(axis=1)]
        children = population[winners].reshape(23, 2, -1)
        for pair, (start, stop) in zip(children, np.sort(rng.integers(image.size, size=(23, 2))), strict=True):
            pair[:, start:stop] = pair[::-1, start:stop].copy()
        children = children.reshape(46, *image.shape)
        corners = rng.integers([height - side + 1, width - side + 1], size=(46, 2))
        steps = rng.choice([-2 * epsilon, 2 * epsilon], (46, channels, 1, 1))
        population = np.concatenate([population[[costs.argmin()]], children[::2], children])
        for mutant, (top, left), step in zip(population[24:], corners, steps, strict=True):
            mutant[:, top : top + side, left : left + side] += step
        population = population.clip(low, high)
    return None


def random_corners(image, epsilon, budget, rng):
    """Yield batches of images whose values are each raised or lowered by epsilon."""
    low, high = (image - epsilon).clip(0, 1), (image + epsilon).clip(0, 1)
    for _ in range(budget // 100):
        yield np.where(rng.integers(2, size=(100, *image.shape), dtype=bool), low, high)


def linear(options):
    header("Image", "Classes", "Epsilon", "Can be flipped", "QueryAttack", "As published")
    rng = np.random.default_rng(options.seed)
    for shape in (1, 8, 8), (1, 28, 28), (3, 32, 32):
        for n_classes in 2, 10:
            size = np.prod(shape)
            weights = rng.normal(size=(n_classes, size)) * 50 / size

            def model(images, weights=weights):
                return softmax((images.reshape(len(images), -1) - 0.5) @ weights.T, axis=1)

            # Each image leans towards a class by its own amount, so some are only just within reach.
            leans = rng.uniform(0, 0.2, (30, 1)) * np.sign(weights[rng.integers(n_classes, size=30)])
            images = (rng.uniform(0.1, 0.9, (30, size)) + leans).clip(0, 1)
            counts = np.zeros((3, 3), int)
            for image, label in zip(images, model(images).argmax(axis=1), strict=True):
                for count, epsilon in zip(counts, (0.02, 0.05, 0.1), strict=True):
                    best = (image + epsilon * np.sign(weights - weights[label])).clip(0, 1)
                    if (model(best).argmax(axis=1) != label).any():
                        ours = ek.QueryAttack(model, epsilon, random_seed=options.seed).run(image.reshape(shape), label)
                        theirs = published_attack(model, image.reshape(shape), label, epsilon, 42_000, rng)
                        count += 1, ours.image is not None, theirs is not None
            columns = (" / ".join(map(str, column)) for column in counts.T)
            row(" x ".join(map(str, shape)), n_classes, "0.02 / 0.05 / 0.1", *columns)


def network(options):
    """Return a new classifier, its training images, and the held-out images that it gets right, with their labels."""
    import digit_models

    X, y, X_test, y_test = digit_models.load(options.digits, options.seed)
    model = digit_models.Classifier(X, y, options.seed)
    right = model(X_test).argmax(axis=1) == y_test
    print(f"Held-out accuracy: {right.mean():.3f}\n")
    return model, X, X_test[right], y_test[right]


def attack(options, budget=2000):
    model, _, images, labels = network(options)
    rng = np.random.default_rng(options.seed)
    header("Epsilon", "QueryAttack", "As published", "Random search", "With gradients")
    for epsilon in 0.05, 0.1, 0.15:
        test, found = ek.QueryAttack(model, epsilon, max_queries=budget, random_seed=options.seed), []
        for image, label in zip(images[:100], labels, strict=False):
            batches = random_corners(image, epsilon, budget, rng)
            ours = test.run(image, label).image is not None
            theirs = published_attack(model, image, label, epsilon, budget, rng) is not None
            chance = any((model(batch).argmax(axis=1) != label).any() for batch in batches)
            found.append([ours, theirs, chance, model.flipped_by_gradients(image, label, epsilon)])
        row(epsilon, *np.sum(found, axis=0))


def explanations(options, budget=2000, count=20):
    model, _, images, labels = network(options)
    rng = np.random.default_rng(options.seed)
    header("Explanation", "AttaXAI", "Random search", "AttaXAI ahead", "Correlation with the target, before and after")
    for explain in model.gradient, model.gradient_times_input:
        test, scores = ek.AttaXAI(model, explain, max_queries=budget, random_seed=options.seed), []
        for image, label in zip(images[:count], labels, strict=False):
            other = rng.choice(np.flatnonzero(labels != label))
            result = test.run(image, explain(images[[other]], labels[other])[0])
            goal, chance = result.target_map.ravel(), 0.0
            gap = ((result.original_map.ravel() - goal) ** 2).sum()
            for batch in random_corners(image, test.epsilon, budget, rng):
                # Full steps often move the prediction too far, so they come in every size.
                batch = image + (batch - image) * rng.random((len(batch), 1, 1, 1), np.float32)
                maps, answers = np.abs(explain(batch, label)).reshape(len(batch), -1), model(batch)
                stays = (np.abs(answers - model(image[None])).max(axis=1) <= 0.05) & (answers.argmax(axis=1) == label)
                steering = 1 - ((maps / maps.sum(axis=1, keepdims=True) - goal) ** 2).sum(axis=1) / gap
                chance = steering[stays].max(initial=chance)
            likeness = np.corrcoef([goal, result.original_map.ravel(), result.steered_map.ravel()])[0, 1:]
            scores.append([result.steering, chance, result.steering > chance, *likeness])
        ours, chance, ahead, before, after = np.mean(scores, axis=0)
        row(explain.__name__, ours, chance, f"{ahead * count:.0f} of {count}", f"{before:.2f}, {after:.2f}")


def patches(options):
    from digit_models import LATENT_SIZE, digit_generator

    model, X, images, labels = network(options)
    generator, rng = digit_generator(X, PATCH_SIZE, options.seed), np.random.default_rng(options.seed)

    def accuracies(made, rows):
        scenes = np.repeat(images[rows][None], len(made), axis=0)
        scenes[..., CORNER : CORNER + PATCH_SIZE, CORNER : CORNER + PATCH_SIZE] = made[:, None]
        return (model(scenes.reshape(-1, 1, 28, 28)).argmax(axis=1).reshape(len(made), -1) == labels[rows]).mean(axis=1)

    def contenders(rows, budget):
        """Return the best patch of each search."""
        settings = {"position": (CORNER, CORNER), "max_queries": budget, "random_seed": int(rng.integers(2**31))}
        best = [ek.LatentPatchSearch(model, generator, LATENT_SIZE, **settings).run(images[rows], labels[rows]).patch]
        shape = budget // len(rows), LATENT_SIZE
        for made in generator(rng.normal(size=shape).clip(-3, 3)), generator(rng.uniform(-3, 3, shape)):
            best.append(made[accuracies(made, rows).argmin()])
        return np.array(best)

    header("Share misread", "LatentPatchSearch", "Random, normal", "Random, uniform")
    own = [accuracies(contenders([image], 1000), [image]) for image in range(200)]
    row("A patch for each of 200 images, 1,000 queries", *1 - np.mean(own, axis=0))
    groups = np.arange(500).reshape(10, 50)
    shared = [contenders(rows, 10_000) for rows in groups]
    row("One patch for 50 images, 10,000 queries", *1 - np.mean(list(map(accuracies, shared, groups)), axis=0))
    row("Those patches on 400 other images", *1 - np.mean([accuracies(p, np.arange(500, 900)) for p in shared], axis=0))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (linear, attack, explanations, patches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("digits", nargs="?")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.part != "linear" and options.digits is None:
        parser.error(f"{options.part} needs the file of digits")
    parts[options.part](options)
