"""Rust's bus data, beside econirl."""

from benchmark.tables import heading, row

DISCOUNT, ALLOWANCE = 0.9999, 90
NOTE = f"""Rust's group 4 at β = {DISCOUNT}, with standard errors. The first fit of a process pays
    for lazy imports and compilation, and the second does not. The paper has 10.075 and 2.293,
    and a log-likelihood of −163.584. econirl's errors come from the Hessian, and ours, like the
    paper's, from the outer product of the scores."""
TIMINGS = {"command": "Whole command", "first_fit": "First fit", "second_fit": "Second fit"}


def rust(bench):
    folder = bench.file("rust_bus")
    work = {"folder": folder, "discount": DISCOUNT}
    command = ["algo=mce", "reward=linear", "env=tables", f"env.discount={DISCOUNT}"]
    command += [f"env.{name}='{folder / name}.csv'" for name in ("transitions", "features")]
    command += ["demos=file", f"demos.path='{folder}/decisions.csv'", "demos.columns.episode=bus"]
    whole = bench.repeat(lambda _: bench.command(*command))
    ours = bench.medians("our_tabular.rust", **work) | whole | {"command": whole["whole"]}
    peer = bench.medians("peer_econirl.rust", peer="econirl", allowance=ALLOWANCE, **work)

    heading(NOTE, "Figure", "econirl", "torchirl", "Ratio")
    for key, name in TIMINGS.items():
        row(f"{name}, seconds", peer[key], ours[key], peer[key] / ours[key])
    row("MB", peer["megabytes"], ours["megabytes"], peer["megabytes"] / ours["megabytes"])
    sides = peer, ours
    for name in ours["weights"]:
        estimates = (f"{x['weights'][name]:.4f} ± {x['std_errors'][name]:.3f}" for x in sides)
        row(f"`{name}`", *estimates, None)
    row("Log-likelihood", *(f"{side['log_likelihood']:.3f}" for side in sides), None)
    row("Runs", peer["runs"], ours["runs"], None)
