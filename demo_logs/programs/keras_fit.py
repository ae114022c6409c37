"""A Keras 3 model with a nested, shared encoder and a frozen layer, logged by the default callback."""

import keras
import numpy as np
from keras import layers


def fit(logdir: str) -> None:
    keras.utils.set_random_seed(0)
    encoder = keras.Sequential(
        [
            keras.Input((13, 13, 1), name="image"),
            layers.Conv2D(8, 3, activation="relu", trainable=False, name="frozen_conv"),
            layers.MaxPooling2D(name="pool"),
            layers.Conv2D(16, 3, strides=2, padding="same", activation="relu", name="conv"),
            layers.BatchNormalization(name="norm"),
            layers.Flatten(name="flatten"),
            layers.Dense(32, name="embedding"),
        ],
        name="encoder",
    )
    left, right = (keras.Input((13, 13, 1), name=name) for name in ("left", "right"))
    pair = layers.Concatenate(name="pair")([encoder(left), encoder(right)])
    hidden = layers.Dense(16, activation="relu", name="hidden")(pair)
    model = keras.Model([left, right], layers.Dense(1, activation="sigmoid", name="same")(hidden), name="siamese")
    model.compile("adam", "binary_crossentropy")

    random = np.random.default_rng(0)
    classes = random.integers(2, size=(2, 256))
    images = random.normal(size=(2, 256, 13, 13, 1)) + classes[..., None, None, None]
    same = (classes[0] == classes[1]).astype("float32")
    model.fit(list(images), same, epochs=8, verbose=0, callbacks=[keras.callbacks.TensorBoard(logdir)])
