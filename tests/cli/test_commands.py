"""init, list and check."""

import pytest

import mcframe as mc
from mcframe import catalog
from mcframe.cli import bundled


@pytest.mark.parametrize("name", bundled.studies())
def test_each_bundled_study_is_valid_where_it_is_copied(project, cli, name):
    assert f"mcframe run {name}.toml" in cli("init", name).stdout
    assert mc.Study.from_toml(f"{name}.toml").spec.name == name
    project.write(f"{name}.toml", "mine")
    cli("init", name, status=2)
    assert (project.folder / f"{name}.toml").read_text() == "mine"


def test_the_example_with_no_shrinkage(project, cli):
    cli("init", "intervals")
    checked = cli("check", "intervals.toml").stdout
    assert all(word in checked for word in ["6 cells", "time:", "memory:", "disk:", "coverage"])
    assert not (project.folder / "storage").exists()
    project.edit("intervals.toml", "2000", "500")
    cli("run", "intervals.toml")
    coverage = mc.performance(mc.open("storage/intervals.zarr"))["estimate"].sel(
        metric="coverage", factor_n=10
    )
    assert (
        coverage.sel({"method": "bootstrap"}) < coverage.sel({"method": "t"})
    ).all() and coverage.max() < 0.93
    project.edit("intervals.toml", "999", "99")
    assert "--recompute bootstrap" in cli("check", "intervals.toml", status=2).stderr


def test_list_names_everything(cli):
    listed = cli("list").stdout
    assert all(f"  {name}(" in listed for name in [*catalog.MODELS, *catalog.METHODS, *catalog.METRICS])
    assert "tau=half_cauchy|" in listed and "new_rule" in listed and "slurm" in listed


def test_help_loads_no_heavy_library(project):
    imported = project("--help", program=["-X", "importtime", "-m", "mcframe"]).stderr
    assert "click" in imported and "numpy" not in imported
