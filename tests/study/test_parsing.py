"""Study files, good and bad."""

import numpy as np
import pytest

import mcframe as mc

GOOD = """\
seed = 1
replicates = 10
metrics = ["mp"]

[data]
model = "two_groups"
m = [20, 50]
p = 0.1
psi = "sqrt(2 * log(m))"

[methods]
bh = {}
"""
PSI = '"sqrt(2 * log(m))"'


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("replicates", "replicats", ["replicats", "did you mean 'replicates'"]),
        ("seed = 1\n", "", ["seed is missing"]),
        ("seed = 1", "seed = true", ["seed", "whole number"]),
        ("= 10", "= 2.5", ["replicates", "whole number"]),
        ("= 10", "= 1e10", ["replicates", "GB of disk"]),
        ("p = 0.1", "p = 1.5", ["data", "p must", "1.5"]),
        ("p = 0.1", "p = nan", ["data.p"]),
        ("p = 0.1", "p = []", ["data.p", "empty"]),
        ("p = 0.1", "p = 0,1", ["not valid TOML", "line 8", "p = 0,1"]),
        ("p = 0.1", 'p = "psi / 10"\nq = 3', ["unknown key 'q'"]),
        ("p = 0.1\n", "", ["data.p is missing"]),
        ("p = 0.1", 'p = ["0.1"]', ["p must"]),
        ("p = 0.1", "p = 0.1\nsgima = 2", ["sgima", "did you mean 'sigma'"]),
        ("[20, 50]", "0", ["m must"]),
        ("[20, 50]", "[20, 2e1]", ["data.m", "twice"]),
        ("[20, 50]", "[20, true]", ["data.m", "mix"]),
        ("[20, 50]", "1e12", ["m = 1000000000000", "TB of memory"]),
        ("[20, 50]", '"psi"', ["needs itself"]),
        (PSI, "\"__import__('os').getcwd()\"", ["data.psi", "not an arithmetic formula"]),
        (PSI, '"m.real"', ["data.psi", "not an arithmetic formula"]),
        (PSI, '"m ^ 2"', ["data.psi", "**"]),
        (PSI, '"sqrt(mm)"', ["data.psi", "did you mean 'm'"]),
        (PSI, '"sqr(m)"', ["data.psi", "did you mean 'sqrt'"]),
        (PSI, '"log(m - 20)"', ["data.psi", "m = 20"]),
        (PSI, '"9 ** 9 ** 9"', ["data.psi", "no value"]),
        (PSI, '"2 *"', ["data.psi", "not an arithmetic formula"]),
        ("two_groups", "twogroups", ["data.model", "did you mean 'two_groups'"]),
        ("two_groups", "none.py:f", ["data.model", "no file"]),
        ('"mp"', '"mpp"', ["metrics", "did you mean 'mp'"]),
        ('"mp"', '"mp", "squared_error"', ["squared_error", "applies to no method"]),
        ('metrics = ["mp"]', "", ["metrics is missing"]),
        ("bh = {}", "", ["methods is empty"]),
        ("bh = {}", "horsehoe = {}", ["methods.horsehoe", "did you mean 'horseshoe'"]),
        ("bh = {}", "bh = { alfa = 0.1 }", ["methods.bh", "did you mean 'alpha'"]),
        ("bh = {}", 'bh = { alpha = "m" }', ["methods.bh", "alpha must"]),
        ("bh = {}", 'horseshoe = { tau = "half_cauchi" }', ["methods.horseshoe.tau", "'half_cauchy'"]),
        ("bh = {}", "horseshoe = { tau = -1 }", ["methods.horseshoe", "tau must"]),
        ("bh = {}", 'bh = {}\n[precision]\nmetric = "fdp"\nmcse = 0.1', ["precision.metric"]),
        ("bh = {}", 'bh = {}\n[precision]\nmetric = "mp"\nmcse = 0', ["precision.mcse"]),
        ("seed = 1", 'seed = 1\nexclude = "m > 0"', ["exclude", "no cell"]),
        ("seed = 1", 'seed = 1\nexclude = "m"', ["exclude", "true or false"]),
    ],
)
def test_a_bad_file_is_refused_by_name_and_nothing_is_written(project, cli, old, new, words):
    project.write("study.toml", GOOD.replace(old, new))
    message = cli("run", "study.toml", "--workers", 1, "--quiet", status=2).stderr
    assert all(word in message for word in words), message
    assert message.count("\n") == 1
    assert [path.name for path in project.folder.iterdir()] == ["study.toml"]


def test_a_file_saved_on_windows(project):
    (project.folder / "study.toml").write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert mc.Study.from_toml("study.toml").spec.factors == {"m": (20, 50), "p": (0.1,)}
    (project.folder / "study.toml").write_text(GOOD, encoding="utf-16")
    with pytest.raises(mc.InputError, match="UTF-8"):
        mc.Study.from_toml("study.toml")


def test_lists_of_options_and_formulas_of_formulas():
    study = mc.Study(
        seed=1,
        replicates=1e3,
        metrics=["mp"],
        data={
            "model": "two_groups",
            "psi": "-log(p)",
            "p": "m ** -beta",
            "m": np.array([1e2, 1e4]),
            "beta": 0.5,
        },
        methods={"hs": {"use": "horseshoe", "tau": ["p", 0.1, "mmle"], "sigma": ["jeffreys"]}},
    )
    assert study.spec.labels == [f"hs:sigma=jeffreys,tau={tau}" for tau in ("p", 0.1, "mmle")]
    cell = study.spec.values({"m": 100, "beta": 0.5})
    assert cell == {"m": 100, "beta": 0.5, "p": 0.1, "psi": pytest.approx(np.log(10))}
    assert [method.options_in(cell)["tau"] for method in study.spec.methods] == [0.1, 0.1, "mmle"]


def test_a_factor_does_not_fill_a_priors_option_of_the_same_name():
    data = {"model": "spikes", "m": 30, "p": 0.1, "a": 7}
    study = mc.Study(seed=1, replicates=1, metrics=["tau"], data=data, methods=["dirichlet_laplace"])
    assert study.replay("dirichlet_laplace", 0).values == {"tau": 1 / 30}
