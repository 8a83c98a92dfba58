"""The baseline of image_features.py: DEAP's typed GP, with scikit-image run on one image at a time.

It has the learner's primitives, each as its nearest function in scikit-image, SciPy or NumPy, and the published
fitness: the accuracy of a linear SVM in three folds. A program that was seen before is neither run nor counted.
"""

import contextlib
import inspect
import operator
import random
import time
from functools import partial
from typing import Literal, get_args, get_origin

import numpy as np
from deap import algorithms, base, creator, gp, tools
from scipy import ndimage
from skimage import feature, filters, measure, transform
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from eckity_like.vision.learner.sets import SETS
from eckity_like.vision.regions import region_box, square_box


def lbp_map(image, radius=1.5):
    return (feature.local_binary_pattern(image, 8, radius, "nri_uniform") + 0.5) / 59


def histogram(image, bins=32, cells=1):
    codes = (image * bins).clip(0, bins - 1).astype(int)
    boxes = [box for band in np.array_split(codes, cells) for box in np.array_split(band, cells, axis=1)]
    return np.concatenate([np.bincount(box.ravel(), minlength=bins) / max(box.size, 1) for box in boxes])


def hog(image, cells, block=2, bins=9, **options):
    cell = [max(2, side // cells) for side in image.shape]
    return feature.hog(image, bins, cell, (block, block), **options)


def dif(image):
    h, w = image.shape[0] // 2, image.shape[1] // 2
    rows, columns = slice(h // 2, h // 2 + h), slice(w // 2, w // 2 + w)
    parts = [image, image[:h, :w], image[:h, w:], image[h:, :w], image[h:, w:], image[rows, columns]]
    parts += [image[h], image[:, w], image[h, columns], image[rows, w]]
    return np.array([(part.mean(), part.std()) for part in parts]).ravel()


def upright(image):
    mass = np.abs(image - np.median(image[[0, -1]])) + 1e-9
    moments, (down, across) = measure.moments_central(mass, order=2), measure.centroid(mass)
    slant, (height, width) = moments[1, 1] / moments[2, 0], image.shape
    shifts = across - (width - 1) / 2 - slant * (height - 1) / 2, down - (height - 1) / 2
    return transform.warp(image, np.array([[1, slant, shifts[0]], [0, 1, shifts[1]], [0, 0, 1]]))


def weighted_sum(first, a, second, b):
    height, width = np.minimum(first.shape, second.shape)
    return a * first[:height, :width] + b * second[:height, :width]


ONE_AT_A_TIME = {
    "concat": lambda *rows: np.concatenate(rows),
    "concat3": lambda *rows: np.concatenate(rows),
    "dif": dif,
    "histogram": histogram,
    "shade_cells": lambda image, cells: np.sqrt(histogram(image, 16, cells)),
    "uniform_lbp": lambda image: histogram(lbp_map(image), 59),
    "lbp_cells": lambda image, radius, cells: np.sqrt(histogram(lbp_map(image, radius), 59, cells)),
    "hog": hog,
    "sift": partial(hog, cells=4, block=4, bins=8),
    "edge_cells": partial(hog, block=1, bins=12, block_norm="L1-sqrt"),
    "flatten": np.ravel,
    "upright": upright,
    "region": lambda image, *place: region_box(image.shape, *place).cut(image),
    "square": lambda image, *place: square_box(image.shape, *place).cut(image),
    "max_pool": partial(measure.block_reduce, func=np.max),
    "mean_pool": partial(measure.block_reduce, func=np.mean),
    "gaussian": filters.gaussian,
    "gaussian_derivative": lambda image, sigma, *orders: ndimage.gaussian_filter(image, sigma, orders),
    "gabor": lambda image, angle, wavelength: filters.gabor(image, 1 / wavelength, np.radians(angle))[0],
    "laplacian": ndimage.laplace,
    "laplacian_of_gaussian": ndimage.gaussian_laplace,
    "sobel": filters.sobel,
    "sobel_x": filters.sobel_v,
    "sobel_y": filters.sobel_h,
    "mean_filter": partial(ndimage.uniform_filter, size=3),
    "median_filter": partial(ndimage.median_filter, size=3),
    "min_filter": partial(ndimage.minimum_filter, size=3),
    "max_filter": partial(ndimage.maximum_filter, size=3),
    "lbp_map": lbp_map,
    "hog_map": lambda image: hog(image, 7, 1, visualize=True)[1],
    "weighted_sum": weighted_sum,
    "weighted_difference": lambda first, a, second, b: weighted_sum(first, a, second, -b),
    "signed_sqrt": lambda image: np.copysign(np.sqrt(np.abs(image)), image),
    "relu": lambda image: image.clip(0),
    "absolute": np.abs,
}


def primitive_set(name):
    """Give DEAP one of the learner's sets. It wants classes for types."""
    kinds = {}

    def kind(annotation):
        label = str(annotation) if get_origin(annotation) is Literal else annotation.__name__
        return kinds.setdefault(label, type(label, (), {"values": get_args(annotation)}))

    declared = []
    for function in SETS[name]:
        signature = inspect.signature(function)
        takes = [kind(p.annotation) for p in signature.parameters.values() if p.default is p.empty]
        declared.append((function.__name__, takes, kind(signature.return_annotation)))
    pset = gp.PrimitiveSetTyped("main", [kinds["Images"]], kinds["Features"])
    for label, takes, gives in declared:
        pset.addPrimitive(ONE_AT_A_TIME[label.removeprefix("local_").removeprefix("pooled_")], takes, gives, label)
    for constant in kinds.values():
        for value in constant.values:
            pset.addTerminal(value, constant)
    return pset


def grow(pset, type_=None, depth=3):
    """Return a random tree. DEAP's own generators fail on a type that has no terminal."""
    type_ = type_ or pset.ret
    functions, terminals = pset.primitives[type_], pset.terminals[type_]
    if terminals and (depth <= 0 or not functions or random.random() < 0.4):
        return [random.choice(terminals)]
    chosen = random.choice([f for f in functions if depth > 1 or type_ not in f.args] or functions)
    return [chosen, *(node for argument in chosen.args for node in grow(pset, argument, depth - 1))]


creator.create("Accuracy", base.Fitness, weights=(1.0,))
creator.create("Program", gp.PrimitiveTree, fitness=creator.Accuracy)


def run(name, X, y, seconds, seed):
    """Evolve for so many CPU seconds. Return the distinct programs that ran, and the seconds, also without the SVM."""
    random.seed(seed)
    pset, images, scores, svm_seconds = primitive_set(name), X / 255, {}, []
    started = time.process_time()

    def evaluate(tree):
        if time.process_time() - started > seconds:
            raise TimeoutError
        if str(tree) not in scores:
            try:
                features = np.array(list(map(gp.compile(tree, pset), images)))
                before = time.process_time()
                score = cross_val_score(make_pipeline(MinMaxScaler(), LinearSVC()), features, y, cv=3).mean()
                svm_seconds.append(time.process_time() - before)
            except ValueError:  # such as an image too small for a descriptor
                score = 0
            scores[str(tree)] = (score,)
        return scores[str(tree)]

    limited = gp.staticLimit(operator.attrgetter("height"), 8)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=5)
    toolbox.register("mate", limited(gp.cxOnePoint))
    toolbox.register("mutate", limited(partial(gp.mutUniform, expr=partial(grow, depth=2), pset=pset)))
    population = [creator.Program(grow(pset)) for _ in range(40)]
    with contextlib.suppress(TimeoutError):
        algorithms.eaSimple(population, toolbox, 0.8, 0.19, 1000, verbose=False)
    spent = time.process_time() - started
    return len(scores), spent, spent - sum(svm_seconds)
