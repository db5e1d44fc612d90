"""Recognition by comparison with enrolled views."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

RIDGE = 0.01
# More views explain any image better, another object's too. Distances grow by this power of the number of
# viewpoints, which gives few-view objects the accuracy that they have among their equals.
HANDICAP = 0.15
MOST_COUNTED_VIEWPOINTS = 32
# Probabilities fall with this power of the distance.
SHARPNESS = 8.0


@keras.saving.register_keras_serializable(package="viewgen")
class Gallery(keras.layers.Layer):
    """Finds the class whose enrolled views, mixed together, best explain an embedding.

    A new viewpoint shows a blend of what the known ones show, so the distance to a class is the part of the
    embedding that lies outside the span of its views. No class's distance depends on another class.
    `viewgen.enrolment` sets the weights; none is trained.

    Args:
        classes: The number of classes.
        rank: The most directions kept for each.
        signed: Whether each class's first direction points towards its views, and so explains nothing on the
            other side. Without, a class is as near as its opposite, and two classes become opposites in training.
        ridge: Directions that hold less than about this share of a class's embeddings count for little.
        whitened: Whether embeddings first pass through a matrix, which shrinks the directions in which the views
            of one object differ.

    Input shape:
        `(batch, features)`, of unit length.

    Output shape:
        `probabilities` `(batch, classes)`; `distance` `(batch,)` to the nearest class; and boolean `known`
        `(batch,)`, which says whether that distance is within the threshold.
    """

    def __init__(
        self,
        classes: int,
        rank: int = 8,
        signed: bool = False,
        ridge: float = RIDGE,
        whitened: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.classes = classes
        self.rank = rank
        self.signed = signed
        self.ridge = ridge
        self.whitened = whitened
        self.input_spec = keras.InputSpec(ndim=2)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        def fixed(name: str, *shape: int | None) -> keras.Variable:
            return self.add_weight(shape, "zeros", trainable=False, name=name)

        # A class's principal directions, each as long as the root mean square of its embeddings along it.
        self.directions = fixed("directions", self.classes, self.rank, input_shape[-1])
        self.views = fixed("views", self.classes)
        self.viewpoints = fixed("viewpoints", self.classes)
        self.threshold = fixed("threshold")
        if self.whitened:
            self.whitening = fixed("whitening", input_shape[-1], input_shape[-1])

    def compared(self, embeddings: KerasTensor) -> KerasTensor:
        """Embeddings as `directions` holds them and `distances` takes them."""
        return ops.normalize(ops.matmul(embeddings, self.whitening)) if self.whitened else embeddings

    def distances(self, embeddings: KerasTensor) -> KerasTensor:
        """`(batch, classes)`, near 0 for a perfect match."""
        directions = ops.reshape(self.directions, (self.classes * self.rank, -1))
        projections = ops.matmul(embeddings, ops.transpose(directions))
        if self.signed:
            # No projection is below -1, so this clips the first of each class alone.
            projections = ops.maximum(projections, -np.float32(np.arange(self.classes * self.rank) % self.rank > 0))
        shares = ops.square(projections) / (ops.sum(ops.square(directions), axis=-1) + self.ridge)
        explained = ops.sum(ops.reshape(shares, (-1, self.classes, self.rank)), axis=-1)
        return (1 - explained) * self.handicaps()

    def handicaps(self) -> KerasTensor:
        return ops.power(ops.clip(self.viewpoints, 1, MOST_COUNTED_VIEWPOINTS), HANDICAP)

    def call(self, inputs: KerasTensor) -> dict[str, KerasTensor]:
        distances = self.distances(self.compared(inputs))
        nearest = ops.min(distances, axis=-1)
        probabilities = ops.softmax(-SHARPNESS * ops.log(distances))
        return {"probabilities": probabilities, "distance": nearest, "known": nearest <= self.threshold}

    def compute_output_spec(self, inputs: KerasTensor) -> dict[str, KerasTensor]:
        batch = inputs.shape[0]
        return {
            "probabilities": KerasTensor((batch, self.classes)),
            "distance": KerasTensor((batch,)),
            "known": KerasTensor((batch,), "bool"),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "classes": self.classes,
            "rank": self.rank,
            "signed": self.signed,
            "ridge": self.ridge,
            "whitened": self.whitened,
        }
