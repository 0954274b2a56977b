"""Every class that a stored model may hold, by the tag that stands for it in the workbook.

A class may be renamed or moved freely. Its tag and its fields' names are part of the format.
"""

from xlnn.model import (
    explain,
    features,
    forest,
    graph,
    inputs,
    margins,
    members,
    model,
    predictor,
    reference,
    targets,
)
from xlnn.model.store.codec import Tags
from xlnn.model.text import ngrams
from xlnn.model.text.input import TextInput
from xlnn.model.text.member import WordModel
from xlnn.table.base import ColumnType
from xlnn.table.plausible import Plausible

TAGS: Tags = {
    "Model": model.Model,
    "Head": model.Head,
    "Average": explain.Average,
    # Columns
    "ColumnType": ColumnType,
    "Input": inputs.Input,
    "Plausible": Plausible,
    "NumberTarget": targets.NumberTarget,
    "DateTarget": targets.DateTarget,
    "ClassTarget": targets.ClassTarget,
    # What later rows are compared with
    "Reference": reference.TrainingRecord,
    "Fingerprints": reference.Fingerprints,
    "Histogram": reference.Histogram,
    "Promise": reference.Promise,
    "Estimate": reference.Estimate,
    # A predictor
    "Predictor": predictor.Predictor,
    "Link": predictor.Link,
    "Tails": predictor.Tails,
    "Familiar": predictor.Familiar,
    # Its ranges
    "Margins": margins.Margins,
    "Unknowns": margins.Unknowns,
    "Beyond": margins.Beyond,
    "Lead": margins.Lead,
    "Hedge": margins.Hedge,
    # Its features
    "Cycle": features.Cycle,
    "Weekday": features.Weekday,
    "LevelEffects": features.LevelEffects,
    "Encoder": features.Encoder,
    "QuadraticEncoder": features.QuadraticEncoder,
    # Its members
    "Layer": members.Layer,
    "Layers": members.Layers,
    "Network": members.Network,
    "Kernel": members.Kernel,
    "Forest": forest.Forest,
    "Own": members.OwnModule,
    # Text
    "TextInput": TextInput,
    "Vocabulary": ngrams.Vocabulary,
    "NgramWeights": ngrams.NgramWeights,
    "WordModel": WordModel,
    # A user's own module
    "Graph": graph.Graph,
    "Constant": graph.Constant,
    "Apply": graph.Apply,
    "Pick": graph.Pick,
    "Reduce": graph.Reduce,
    "Product": graph.Product,
}
