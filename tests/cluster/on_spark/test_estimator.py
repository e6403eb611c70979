"""The Trainer and its Model, as Spark ML uses them."""

import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from application import ROOT
from frames import samples, small_frame, small_trainer
from PIL import Image
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator, MultilabelClassificationEvaluator
from pyspark.ml.feature import StandardScaler
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import functions as sql

import convoy
from convoy.spark import Model, Trainer, run_job

GARMENTS = {0: "shirt", 1: "trouser", 7: "sneaker", 8: "bag"}


@pytest.fixture
def store(tmp_path):
    return f"hdfs:///{tmp_path.name}-{os.getpid()}" if "HADOOP_CONF_DIR" in os.environ else tmp_path.as_uri()


def encoded(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def garments(split, count):
    """JPEG files of Fashion-MNIST and their names, sorted by name."""

    def read(name, offset):
        path = ROOT / f"examples/fashion-mnist/data/{split}-{name}-ubyte.gz"
        return np.frombuffer(gzip.decompress(path.read_bytes()), "u1", offset=offset)

    images, labels = read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)
    chosen = sorted(np.flatnonzero(np.isin(labels, list(GARMENTS)))[:count], key=lambda row: GARMENTS[labels[row]])
    return [encoded(images[row], "JPEG") for row in chosen], [GARMENTS[labels[row]] for row in chosen]


def test_resnet18_on_encoded_images_reaches_the_accuracy_of_a_local_run(spark, store, tmp_path):
    train, test = garments("train", 768), garments("t10k", 400)
    schema = "content binary, label string"
    frame = spark.createDataFrame(list(zip(*train, strict=True)), schema)
    trainer = Trainer(net="resnet18", epochs=3, numWorkers=2, inputCol="content", labelCol="label", size=32, batch=16)
    model = trainer.setOut(f"{store}/run").fit(frame)
    unseen = spark.createDataFrame([*zip(*test, strict=True), (b"text", "bad"), (None, "null")], schema)
    model.transform(unseen).write.parquet(f"{store}/scores")

    scores = spark.read.parquet(f"{store}/scores").collect()
    good = [row for row in scores if row.error is None]
    local = convoy.train(net="resnet18", epochs=3, size=32, batch=32, data=train, val=test, out=tmp_path / "local")
    accuracy = np.mean([row.predictedLabel == row.label for row in good])
    print(f"accuracy: {accuracy} on Spark, {local.test['accuracy']} locally")
    assert len(good) == 400
    assert accuracy > max(0.9, local.test["accuracy"] - 0.04)
    assert all(model.classes[row.probability.argmax()] == row.predictedLabel for row in good)
    bad = {row.label: row for row in scores if row.error}
    assert "neither a JPEG" in bad["bad"].error
    assert "it is null" in bad["null"].error
    assert bad["bad"].prediction is bad["bad"].probability is None
    assert model.summary.history[-1]["iteration"] == model.summary.iterations == 72


def test_a_pipeline_of_vectors_is_cross_validated_saved_and_loaded(spark, store, tmp_path):
    frame = small_frame(spark).select(array_to_vector("features").alias("a.b"), sql.col("label").cast("double"))
    frame = frame.withColumn("raw", sql.col("`a.b`"))
    small_trainer(tmp_path, inputCol="scaled", numWorkers=1, features=["conv"]).save(f"{store}/trainer")
    trainer = Trainer.load(f"{store}/trainer")
    pipeline = Pipeline(stages=[StandardScaler(inputCol="raw", outputCol="scaled"), trainer])
    grid = ParamGridBuilder().addGrid(trainer.solverFields, [{"base_lr": 1e-9}, {"base_lr": 0.01}]).build()
    evaluator = MulticlassClassificationEvaluator(metricName="logLoss")
    validator = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2)
    validated = validator.setParallelism(2).fit(frame)  # Two jobs at once.
    assert validated.avgMetrics[1] < 0.3 < 1 < validated.avgMetrics[0]

    validated.bestModel.save(f"{store}/model")
    loaded = PipelineModel.load(f"{store}/model")
    scored = loaded.transform(frame)
    assert scored.columns == ["a.b", "label", "raw", "scaled", "prediction", "probability", "conv", "error"]
    rows = scored.collect()
    assert [row.prediction for row in rows] == pytest.approx(samples()[1])
    with convoy.load(f"{store}/model/stages/1_{loaded.stages[1].uid}/model.safetensors") as local:
        expected = local.score(np.array([row.scaled for row in rows], "f4"), ["conv"])
    assert np.array([row.probability for row in rows]) == pytest.approx(expected.probabilities, abs=1e-5)
    assert np.array([row.conv for row in rows]) == pytest.approx(expected.blobs["conv"].reshape(200, -1), abs=1e-5)


def test_sparks_image_source_gives_what_the_files_do(spark, tmp_path):
    (tmp_path / "images").mkdir()
    random = np.random.default_rng(0)
    for index, channels in enumerate([(), (3,), (4,)] * 4):
        pixels = random.integers(256, size=(9, 7, *channels), dtype="u1")
        (tmp_path / f"images/{index}.png").write_bytes(encoded(pixels, "PNG"))
    (tmp_path / "images/bad.png").write_text("text")
    frame = spark.read.format("image").load((tmp_path / "images").as_uri()).withColumn("label", sql.lit(0.5))
    trainer = small_trainer(tmp_path, inputCol="image", task="regression", epochs=1, skipBad=1)
    (tmp_path / "net.prototxt").write_text((tmp_path / "net.prototxt").read_text().replace("1 dim: 6", "3 dim: 6"))
    model = trainer.fit(frame)
    assert model.summary.report["skipped"] == 1

    rows = {Path(row.image.origin).name: row for row in model.transform(frame).collect()}
    assert rows.pop("bad.png").error
    model.export(tmp_path / "model.safetensors")
    with convoy.load(tmp_path / "model.safetensors") as local:
        expected = local.predict([(tmp_path / "images" / name).read_bytes() for name in rows])
    assert [row.prediction for row in rows.values()] == pytest.approx(expected[:, 0], abs=1e-5)
    assert expected.std() > 1e-3


def test_tags_with_validation_for_a_solver_that_states_no_shape(spark, tmp_path):
    trainer = small_trainer(tmp_path, net=None, solver=tmp_path / "solver.prototxt", files=[f"{tmp_path}/net.prototxt"])
    (tmp_path / "solver.prototxt").write_text('net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed" momentum: 0.9')
    layers = (tmp_path / "net.prototxt").read_text().splitlines()[2:-1]
    layers.insert(0, 'layer { type: "Data" top: "data" top: "label" data_param { batch_size: 8 } }')
    layers.append('layer { type: "SigmoidCrossEntropyLoss" bottom: "score" bottom: "label" top: "loss" }')
    filled = "\n".join(layers).replace("num_output", 'weight_filler { type: "xavier" } num_output')
    (tmp_path / "net.prototxt").write_text(filled)
    frame = small_frame(spark).withColumns(
        {
            "tags": sql.array(sql.concat(sql.lit("tag "), sql.col("label").cast("string"))),
            "held": sql.pmod(sql.hash("features"), sql.lit(5)) == 0,
            "numbers": sql.array(sql.col("label").cast("double")),
        }
    )
    model = trainer.setParams(labelCol="tags", validationIndicatorCol="held", inputShape=[1, 6, 6]).fit(frame)
    assert sum(one["support"] for one in model.summary.report["per_class"]) == frame.where("held").count()
    scored = model.transform(frame).cache()
    assert MultilabelClassificationEvaluator(labelCol="numbers", metricName="subsetAccuracy").evaluate(scored) > 0.95
    assert scored.where("predictedLabel = tags").count() > 190

    with pytest.raises(convoy.InputError, match="column 'prediction' exists already"):
        model.transform(scored)
    with pytest.raises(convoy.InputError, match="fc7"):
        model.copy({model.features: ["fc7"]}).transform(frame)
    path = (tmp_path / "saved").as_uri()
    model.save(path)
    with pytest.raises(convoy.InputError, match="exists already"):
        model.save(path)
    (metadata,) = (tmp_path / "saved/metadata").glob("part*")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"convoyVersion": 2}))
    metadata.with_name(f".{metadata.name}.crc").unlink()
    with pytest.raises(convoy.InputError, match="is of version 2"):
        Model.load(path)


def test_a_job_takes_numbers_and_its_run_is_no_saved_model(spark, tmp_path):
    run = (tmp_path / "run").as_uri()
    words = ["train", "--net", Path(small_trainer(tmp_path).getNet()), "--data", small_frame(spark), "--out", run]
    assert run_job(spark, [*words, "--batch", 20, "--epochs", 0.5], workers=1)["iterations"] == 5
    with pytest.raises(convoy.InputError, match=r"is a run directory, not a saved Model; Model\.of"):
        Model.load(run)


def test_integer_tags_are_predicted_as_themselves_and_none_in_a_grid_is_the_default(spark, tmp_path):
    tags = sql.expr("array(array(2), array(2, 10), array(1), array(30))[label]")
    frame = small_frame(spark).withColumn("label", tags)
    trainer = small_trainer(tmp_path, solverFields={"base_lr": 0.1}, weights="absent", augment="none")
    (tmp_path / "net.prototxt").write_text((tmp_path / "net.prototxt").read_text().replace("Softmax", "Sigmoid"))
    model = trainer.fit(frame, dict.fromkeys([trainer.weights, trainer.files, trainer.predictionCol]))
    assert model.classes == ["1", "10", "2", "30"]
    assert sum(row.prediction == row.label for row in model.transform(frame).collect()) > 180


def test_nested_arrays_are_segmented_and_sparse_vectors_scored(spark, tmp_path):
    images = samples()[0].reshape(-1, 1, 6, 6)
    masks = (images[:, 0] > 1).astype(int)
    rows = list(zip(images.tolist(), masks.tolist(), strict=True))
    frame = spark.createDataFrame(rows, "features array<array<array<float>>>, label array<array<int>>")
    trainer = small_trainer(tmp_path, solverFields={"base_lr": 0.1}, augment="none")
    lines = (tmp_path / "net.prototxt").read_text().splitlines()[:3]
    (tmp_path / "net.prototxt").write_text("\n".join(lines).replace("3 kernel_size: 3", "2 kernel_size: 1"))
    model = trainer.fit(frame)
    maps = np.array([row.prediction for row in model.transform(frame).collect()])
    assert np.mean(maps == masks.reshape(200, 36)) > 0.97

    vectors = spark.createDataFrame([(Vectors.sparse(36, {7: 5}),), (None,), (Vectors.dense([1, 2]),)], ["features"])
    sparse, null, short = model.transform(vectors.coalesce(1)).collect()
    assert np.flatnonzero(sparse.prediction).tolist() == [7]
    assert "it is null" in null.error
    assert "[2]" in short.error
