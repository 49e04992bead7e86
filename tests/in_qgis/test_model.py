from qgis.core import (
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFile,
)

from tests.in_qgis.layers import RUN_OUTPUTS, files_in, opened, rows, run
from tests.shared_files import shared_file

COUNT, SEED = 400, 7
# Each step's inputs: a value, or "step.OUTPUT".
CHAIN = {
    "loadmap": {},
    "reconstructroads": {"INPUT": "loadmap.ROADS"},
    "generatebuildings": {"INPUT": "loadmap.BUILDINGS"},
    "buildscene": {
        "ROADS": "reconstructroads.OUTPUT",
        "AREAS": "loadmap.AREAS",
        "BUILDINGS": "generatebuildings.OUTPUT",
        "OBSTACLES": "loadmap.OBSTACLES",
    },
    "buildpathtopology": {"SCENE": "buildscene.OUTPUT", "ROADS": "loadmap.ROADS"},
    "placepeople": {"SCENE": "buildscene.OUTPUT", "ZONE": "loadmap.ZONE", "COUNT": COUNT, "SEED": SEED},
    "runevacuation": {
        "SCENE": "buildscene.OUTPUT",
        "ZONE": "loadmap.ZONE",
        "PEOPLE": "placepeople.OUTPUT",
        "TOPOLOGY": "buildpathtopology.EDGES",
        "SEED": SEED,
        "FRAME_INTERVAL": 5,
    },
}


def save_model(path):
    source, model = QgsProcessingModelChildParameterSource, QgsProcessingModelAlgorithm("chain", "tests")
    model.addModelParameter(QgsProcessingParameterFile("MAP"), QgsProcessingModelParameter("MAP"))
    for step, inputs in CHAIN.items():
        child = QgsProcessingModelChildAlgorithm(f"crowd:{step}")
        child.setChildId(step)
        for name, value in inputs.items():
            link = (
                source.fromChildOutput(*value.split(".")) if isinstance(value, str) else source.fromStaticValue(value)
            )
            child.addParameterSources(name, [link])
        if step == "loadmap":
            child.addParameterSources("MAP", [source.fromModelParameter("MAP")])
        if step == "runevacuation":
            outputs = {name: QgsProcessingModelOutput(name, name) for name in RUN_OUTPUTS}
            for name, output in outputs.items():
                output.setChildId(step)
                output.setChildOutputName(name)
            child.setModelOutputs(outputs)
        model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    assert model.toFile(str(path))
    return {output.description(): output.name() for output in model.destinationParameterDefinitions()}


def everything(path):
    layer = opened(path)
    return list(zip(rows(layer, *layer.fields().names()), (f.geometry().asWkb() for f in layer.getFeatures())))


def check_chain(host, street_map, tmp_path):
    (tmp_path / "chain").mkdir()
    chained, whole = files_in(tmp_path / "chain", *RUN_OUTPUTS), files_in(tmp_path, *RUN_OUTPUTS)
    names = save_model(tmp_path / "chain.model3")
    finished = host.process(
        str(tmp_path / "chain.model3"), MAP=street_map, **{names[key]: chained[key] for key in names}
    )
    assert finished.returncode == 0, finished.stderr
    assert run("evacuatemap", MAP=str(street_map), COUNT=COUNT, SEED=SEED, FRAME_INTERVAL=5, **whole)["EVACUATED"] > 380
    for name in RUN_OUTPUTS:
        assert everything(chained[name]) == everything(whole[name]), name


def test_the_chain_gives_the_result_of_evacuatemap_on_the_sample_town(host, town, tmp_path):
    check_chain(host, town, tmp_path)


def test_the_chain_gives_the_result_of_evacuatemap_on_a_real_map(host, tmp_path):
    check_chain(host, shared_file("maps/heidelberg_oldtown.osm.pbf"), tmp_path)
