"""The Params of the Trainer and its Model, and how any of Convoy's classes gets its own."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pyspark.ml.param import Param, Params, TypeConverters

from convoy.options import TrainOptions, flag_of, refuse_unknown

_Self = TypeVar("_Self", bound="Configurable")
_Class = TypeVar("_Class", bound=type)


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.capitalize() for word in others)


# The option of convoy.train that each Param stands for. Spark chooses hosts and GPUs; Params has a method `set`.
OPTIONS = {
    {"workers": "numWorkers", "set": "solverFields"}.get(name, _camel_case(name)): name
    for name in ("solver", "val", *TrainOptions.__annotations__)
    if name not in ("hosts", "gpu")
}


def _plain(value: Any) -> Any:
    """As JSON has it, so that it can be saved."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def param(name: str, meaning: str, convert: Callable[[Any], Any] = TypeConverters.toString) -> "Param[Any]":
    return Param(Params._dummy(), name, meaning, convert)


def with_accessors(cls: _Class) -> _Class:
    """Gives the class getName() and setName() for each of its Params, as Spark's have, unless it inherits them."""

    def add(name: str) -> None:
        title = name[0].upper() + name[1:]
        if not hasattr(cls, f"get{title}"):
            setattr(cls, f"get{title}", lambda self: self.value_of(name))
        if not hasattr(cls, f"set{title}"):
            setattr(cls, f"set{title}", lambda self, value: self.setParams(**{name: value}))

    for name in dir(cls):
        if isinstance(getattr(cls, name, None), Param):
            add(name)
    return cls


def with_train_options(cls: _Class) -> _Class:
    for name, option in OPTIONS.items():
        setattr(cls, name, param(name, f"{flag_of(option)} of convoy train", _plain))
    return cls


class Configurable(Params):
    def setParams(self: _Self, **params: Any) -> _Self:
        """None clears a Param."""
        refuse_unknown(params, [one.name for one in self.params])
        for name, value in params.items():
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def value_of(self, name: str) -> Any:
        """A grid can set a Param to None, which stands for its default."""
        value = self.getOrDefault(name) if self.isDefined(name) else None
        return self._defaultParamMap.get(self.getParam(name)) if value is None else value

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # The Params of options, and the accessors.


@with_accessors
class ModelParams(Configurable):
    """A Trainer passes these on to its Model. An output column with an empty name is left out."""

    inputCol = param("inputCol", "Encoded images, Spark's image structs, arrays or vectors")
    inputShape = param("inputShape", "Of a vector or a flat array, where the net states none", TypeConverters.toListInt)
    predictionCol = param("predictionCol", "The number of the class, the tags, the values or each pixel's class")
    probabilityCol = param("probabilityCol", "A vector with the probability of each class or tag")
    predictedLabelCol = param("predictedLabelCol", "The name of the class or the tags, if the labels were names")
    errorCol = param("errorCol", "Why a row could not be read, or null")
    features = param("features", "Blobs of the net, each of which becomes a column", TypeConverters.toListString)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            inputCol="features",
            predictionCol="prediction",
            probabilityCol="probability",
            predictedLabelCol="predictedLabel",
            errorCol="error",
            features=[],
        )

    def setParams(self: _Self, **params: Any) -> _Self:
        if "featuresCol" in params:  # The nearest name is `features`, which means something else.
            raise TypeError("there is no option 'featuresCol'; the column of samples is 'inputCol'")
        return Configurable.setParams(self, **params)
