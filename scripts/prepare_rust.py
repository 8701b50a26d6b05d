"""Turn one of John Rust's raw bus files into decisions.csv, transitions.csv and features.csv.

    python scripts/prepare_rust.py a530875.asc FOLDER

The file is group 4 of "Optimal Replacement of GMC Bus Engines", Econometrica 55(5), 1987.
"""

import argparse
from pathlib import Path

import numpy as np

from torchirl.core.arrays import Array
from torchirl.data.writing import write_csv

BLOCK_LENGTH = 128
HEADER_LENGTH = 11
REPLACEMENT_READINGS = [5, 8]  # positions in a bus's header; 0 there means no replacement
MILES_A_STATE = 5_000
N_STATES = 90
MILEAGE_SCALE = 0.001  # makes the mileage weight the paper's θ11
ACTIONS = np.array(["keep", "replace"])


def read_buses(path: Path) -> tuple[Array, Array, Array]:
    """Each bus's number, (B,), and its state and whether it got a new engine, (B, months)."""
    # Some copies end with DOS's end-of-file character.
    numbers = np.array(path.read_text(encoding="ascii").strip("\x1a \r\n").split(), dtype=int)
    if len(numbers) == 0 or len(numbers) % BLOCK_LENGTH:
        raise ValueError(f"it has {len(numbers)} numbers, not {BLOCK_LENGTH} for each bus")
    blocks = numbers.reshape(-1, BLOCK_LENGTH)
    odometer, replaced_at = blocks[:, HEADER_LENGTH:], blocks[:, None, REPLACEMENT_READINGS]
    engine_since = np.where(replaced_at <= odometer[..., None], replaced_at, 0).max(axis=2)
    replaced = np.diff(engine_since, append=engine_since[:, -1:]) > 0
    return blocks[:, 0], (odometer - engine_since) // MILES_A_STATE, replaced


def decisions(buses: Array, states: Array, replaced: Array) -> dict[str, Array]:
    """The paper leaves out month 0."""
    months = np.arange(1, states.shape[1])
    return {
        "bus": buses.repeat(len(months)),
        "month": np.tile(months, len(buses)),
        "state": states[:, 1:].ravel(),
        "action": ACTIONS[replaced[:, 1:].ravel().astype(int)],
    }


def transitions(states: Array, replaced: Array) -> dict[str, Array]:
    """Mileage rises alike in every state, and from state 0 after a replacement."""
    # The paper counts the rise after a replacement as the next state plus one.
    rises = np.where(replaced[:, :-1], states[:, 1:] + 1, np.diff(states))
    model = np.zeros((N_STATES, len(ACTIONS), N_STATES))
    origins = np.arange(N_STATES)
    for rise, share in enumerate(np.bincount(rises.ravel()) / rises.size):
        model[origins, 0, np.minimum(origins + rise, N_STATES - 1)] += share
        model[:, 1, rise] += share
    state, action, next_state = model.nonzero()
    return {
        "state": state,
        "action": ACTIONS[action],
        "next_state": next_state,
        "probability": model[state, action, next_state],
    }


def features() -> dict[str, Array]:
    """Costs are negative, so that the weights are the paper's positive RC and θ11."""
    state, replaces = np.divmod(np.arange(N_STATES * len(ACTIONS)), len(ACTIONS))
    return {
        "state": state,
        "action": ACTIONS[replaces],
        "replacement_cost": -replaces,
        "mileage_cost": (state * (replaces - 1) * MILEAGE_SCALE).round(12),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("raw_file", type=Path, help="Rust's a530875.asc")
    parser.add_argument("folder", type=Path, help="where to write the three tables")
    arguments = parser.parse_args()
    try:
        buses, states, replaced = read_buses(arguments.raw_file)
        tables = {
            "decisions.csv": decisions(buses, states, replaced),
            "transitions.csv": transitions(states, replaced),
            "features.csv": features(),
        }
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for name, columns in tables.items():
            write_csv(arguments.folder / name, columns)
    except (OSError, ValueError) as error:
        parser.exit(1, f"Cannot prepare {arguments.raw_file}: {error}.\n")
    print(f"Wrote {', '.join(tables)} to {arguments.folder}, for {len(buses)} buses.")


if __name__ == "__main__":
    main()
