"""A replicate end to end through `mcframe run` on one worker: generate, fit, score and store."""

from collections.abc import Iterator

from benchmarks.common import Row, draw_time, run, study_file

PAPER = [0.01, 0.0644, 0.1189, 0.1733, 0.2278, 0.2822, 0.3367, 0.3911, 0.4456, 0.5]
WIDE = [1e-5, 0.003, 0.07, 0.35, 0.9]


def draws(m: int, shares: list[float], methods: str, observations: float = 1.5e8) -> float:
    """Draws per observation, from the difference between a long run and a short one."""
    counts = [max(1, round(observations / m / len(shares) * part)) for part in (0.1, 1.1)]
    short, long = (
        min(run(study_file(n, f"m = {m}\np = {shares}", methods), 1).seconds for _ in range(2))
        for n in counts
    )
    return (long - short) / ((counts[1] - counts[0]) * len(shares) * m) / draw_time()


def rows() -> Iterator[Row]:
    horseshoe, unit = "horseshoe = {}", "draws per observation"
    run(study_file(1, "m = 200\np = 0.1", horseshoe), 1)  # compiles
    alone = draws(200, PAPER, horseshoe)
    yield Row("horseshoe, m = 200, the paper's p", alone, unit, at_most=3.5)
    for m, target in (10, None), (200, 3.5), (10**4, 2), (10**6, 2), (10**7, 2):
        cost = draws(m, WIDE, horseshoe, 1e7 if m == 10 else 2e8)
        yield Row(f"horseshoe, m = {m:,}, p from 1e-5 to 0.9", cost, unit, at_most=target)
    for name, options in [
        ("horseshoe", 'sigma = "jeffreys"'),
        ("laplace", 'sigma = "jeffreys"'),
        ("point_mass", 'size = "complexity"'),
    ]:
        cost = draws(200, PAPER, f"{name} = {{ {options} }}", 3e7) / draws(200, PAPER, horseshoe)
        yield Row(f"{name}, {options}, m = 200", cost, "× horseshoe", at_most=20)
    for rule in ("oracle", "bh", "bonferroni"):
        copies = "\n".join(f'{rule}{n} = {{ use = "{rule}" }}' for n in range(4))
        added = (draws(200, PAPER, f"{horseshoe}\n{copies}") - alone) / 4
        yield Row(f"adding {rule}, m = 200", added, unit, at_most=1)
