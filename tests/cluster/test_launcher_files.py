import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from distopt.engine.pools.actors.libraries import LIBRARIES
from tests.helpers import ROOT

CLUSTERS = ROOT / "clusters"


@pytest.mark.parametrize("name", ["aws", "gcp", "own-machines"])
def test_a_launcher_file_fits_rays_schema_and_pins_what_it_installs(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = yaml.safe_load((CLUSTERS / f"{name}.yaml").read_text())
    assert "-c ~/distopt/clusters/versions.txt" in config["setup_commands"][-1]
    validate_config(prepare_config(config))


def test_all_that_nodes_must_agree_on_is_pinned_within_distopts_bounds():
    lines = (CLUSTERS / "versions.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {each.name: each.specifier for each in map(Requirement, needed)}
    job = yaml.safe_load((CLUSTERS / "rayjob.yaml").read_text())

    assert pins.keys() == {"ray", *LIBRARIES}
    assert all(pins[name] in bounds[name] for name in pins)
    assert job["spec"]["rayClusterSpec"]["rayVersion"] == pins["ray"]
