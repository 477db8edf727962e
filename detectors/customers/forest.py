"""Decision trees as a torch module, so that they travel in the network's ONNX file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor, nn

_DEEPEST = 24


class Node(NamedTuple):
    """A sample goes left if its `column` is at most `limit`. A leaf is its own two children."""

    column: int
    limit: float
    left: int
    right: int
    value: float


class Forest(nn.Module):
    """The sum of the trees' leaves."""

    roots: Tensor
    columns: Tensor
    limits: Tensor
    next_nodes: Tensor
    values: Tensor

    def __init__(self, trees: Sequence[NDArray[np.float64]], depth: int) -> None:
        """Each tree is nodes x the fields of `Node`."""
        super().__init__()
        self.depth, sizes = depth, [len(tree) for tree in trees]
        roots, nodes = np.cumsum([0, *sizes[:-1]]), torch.from_numpy(np.concatenate(trees))
        self.register_buffer("roots", torch.from_numpy(roots))
        self.register_buffer("columns", nodes[:, 0].short())
        self.register_buffer("limits", nodes[:, 1].clamp(0, 255).to(torch.uint8))
        children = nodes[:, 2:4] + torch.from_numpy(roots.repeat(sizes))[:, None]
        self.register_buffer("next_nodes", children.flatten().int())
        self.register_buffer("values", nodes[:, 4].float())

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: samples x columns, in bytes. Returns samples x 1."""
        trees = len(self.roots)
        at = (self.roots + 0 * tensors[:, :1].long()).flatten()
        for _ in range(self.depth):
            columns = self.columns.gather(0, at).long().reshape(-1, trees)
            right = tensors.gather(1, columns).flatten() > self.limits.gather(0, at)
            at = self.next_nodes.gather(0, 2 * at + right.long()).long()
        return self.values.gather(0, at).reshape(-1, trees).sum(1, keepdim=True)


def boosting(seed: int, trees: int = 300) -> lightgbm.LGBMClassifier:
    return lightgbm.LGBMClassifier(
        n_estimators=trees,
        learning_rate=6 / trees,
        max_depth=10,
        min_child_samples=30,
        colsample_bytree=0.2,
        extra_trees=True,
        max_bin=63,
        random_state=seed,
        deterministic=True,
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )


def boosted_forest(fitted: lightgbm.LGBMClassifier) -> Forest:
    """It gives the logit of theft."""
    trees = []
    for tree in fitted.booster_.dump_model()["tree_info"]:
        nodes: list[Node] = []
        waiting: list[dict[str, Any]] = [tree["tree_structure"]]
        for at, node in enumerate(waiting):
            if "leaf_value" in node:
                nodes.append(Node(0, 0, at, at, node["leaf_value"]))
            else:
                left = len(waiting)
                nodes.append(Node(node["split_feature"], node["threshold"], left, left + 1, 0))
                waiting += [node["left_child"], node["right_child"]]
        trees.append(np.array(nodes))
    return Forest(trees, fitted.max_depth)


def bagging(seed: int, trees: int) -> ExtraTreesClassifier:
    return ExtraTreesClassifier(
        trees,
        criterion="entropy",
        max_depth=_DEEPEST,
        min_samples_leaf=3,
        max_features="sqrt",
        random_state=seed,
    )


def bagged_forest(fitted: ExtraTreesClassifier) -> Forest:
    """It gives the probability of theft."""
    trees = []
    for tree in (estimator.tree_ for estimator in fitted.estimators_):
        own, leaf = np.arange(tree.node_count), tree.children_left < 0
        children = np.where(leaf, own, [tree.children_left, tree.children_right])
        share = tree.value[:, 0, 1] / len(fitted.estimators_)
        trees.append(np.column_stack([tree.feature * ~leaf, tree.threshold, *children, share]))
    return Forest(trees, _DEEPEST)
