"""`mcframe fit` on files as people save them."""

import io

import numpy as np
import pandas as pd
import pytest

import mcframe as mc

Z = [0.25, -1.5, np.nan, 4.75]


def fit(project, cli, text, *options, status=0):
    (project.folder / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    result = cli("fit", "in.csv", *options, status=status)
    return result.stderr if status else pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    "text",
    [
        "0.25\n-1.5\nNA\n4.75",
        "\n0,25\n\n-1,5\nNA\n4,75\n\n",
        'score\n0.25\n-1.5\n""\n4.75\n',
        "z\n0,25\n−1,5\n#N/A\n4,75\n",
        "\ufeffgene,z\r\na,0.25\r\nb,-1.5\r\nc,\r\nd,4.75\r\n,\r\n",
        "gene;score\na;0,25\nb;-1,5\nc;NA\nd;4,75\n",
        'gene,score\n"a, b","0,25"\nb,"-1,5"\nc,NA\nd,"4,75"\n',
        '"","x"\n"1",0.25\n"2",-1.5\n"3",NA\n"4",4.75\n',
        '"x"\n"1" 0.25\n"2" -1.5\n"3" NA\n"4" 4.75\n',
        '"x"\n"1" 0,25\n"2" -1,5\n"3" NA\n"4" 4,75\n',
        '"x"\n"1",0.25\n"2",-1.5\n"3",NA\n"4",4.75\n',
        "t\tz\n1\t9\t2.5e-1\n2\t9\t-1.5\n3\t9\tNaN\n4\t9\t+4.75\n",
        ",0\n0,0.25\n1,-1.5\n2,\n3,4.75\n",
        "Results of 2026,\n\nid,score\n1,0.25\n2,-1.5\n3,NA\n4,4.75\n",
        "Results,2026\ngene,z\na,0.25\nb,-1.5\nc,NA\nd,4.75\n",
        "Results of 2026\nscore\n0.25\n-1.5\nNA\n4.75\n",
        "Results; first, second\n# a comment\n0.25\n-1.5\nNA\n4.75\n",
        "sep=;\ngene;z;\na; 0.25 ;\nb;-1.5;\nc;;\nd;4.75;\n",
    ],
)
def test_every_form_gives_the_same_fit(project, cli, text):
    found = fit(project, cli, text)
    assert list(found)[-6:] == ["weight", "mean", "sd", "lower", "upper", "reject"]
    np.testing.assert_allclose(found["mean"], mc.fit(Z).mean, rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1.5,2.5\n0.1,0.2\n", "--column: 'a', 'b'"),
        ("z\n1.5\n2.x\n", "line 3"),
        ("1.x\n2.5\n", "line 1"),
        ("z\n1.5\ninf\n", "line 3"),
        ("g;z\na;1,5\nb;2.5\n", "line 3"),
        ("g;z\na;1.234\nb;2.500\n", "thousands"),
        ("1,25\n2,5\n3,75\n", "one number or two"),
        ("0\n0.25\n1.5\n", "--header"),
        ("g,z\na,1.5\nb,2.5\nc,3,5\n", "line 4 has 3 fields"),
        ("g,z\na,1.5\nb,2.5\nTotal,4\n", "line 4"),
        ("g,b,se\na,1.5,1\nb,2.5,-1\n", "line 3"),
        ("pvalue\n0.5\n0.01\n", "p-values"),
        ("z\n", "no rows"),
        ("", "empty"),
        ("z\n1.5\n".encode("utf-16"), "--encoding"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(project, cli, text, words):
    assert words in fit(project, cli, text, status=2)


def test_other_columns_are_kept_and_the_input_is_safe(project, cli):
    project.write("in.csv", text := "id;note;mean;se\n007;=1+1;1,5;0,5\n008;-x;-9;2\n009;é;3;0\n")
    printed = cli(
        "fit", "in.csv", "--column", "mean", "--tau", 0.5, "-o", "out.csv", "--plot", "plot.png"
    ).stdout
    found, post = pd.read_csv("out.csv", dtype={"id": str}), mc.fit([1.5, -9, 3], sigma=[0.5, 2, 0], tau=0.5)
    assert found[["id", "note", "mean_input"]].values.tolist() == [
        ["007", "'=1+1", 1.5],
        ["008", "'-x", -9],
        ["009", "é", 3],
    ]
    np.testing.assert_allclose(found[["lower", "upper"]].T, post.interval(0.95))
    assert all(
        words in printed for words in ["tau = 0.5", "median is 1.25", f"discoveries: {post.reject.sum()}"]
    )
    (project.folder / "link.csv").hardlink_to("in.csv")
    assert "never overwritten" in cli("fit", "in.csv", "-o", "link.csv", status=2).stderr
    assert (project.folder / "in.csv").read_text() == text and (
        project.folder / "plot.png"
    ).stat().st_size > 1000
