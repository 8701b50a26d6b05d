"""The peers' virtual environments. Their requirements conflict with ours."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_TORCH = next(x for x in (ROOT / "constraints.txt").read_text().split() if x.startswith("torch=="))
# imitation brings Stable-Baselines3, and gets our torch so that only the libraries differ.
REQUIREMENTS = {
    "imitation": [_TORCH, "imitation==1.0.1"],
    "econirl": ["econirl==0.1.1"],
    "sbx": [_TORCH, "sbx-rl==0.28.0", "gymnasium[mujoco]"],
    "rltools": ["rltools[mkl]==2.2.1", "gymnasium"],
}


def interpreter(peer):
    """The peer's Python, installed on first use."""
    home, wanted = ROOT / ".venv/peers" / peer, " ".join(REQUIREMENTS[peer])
    python, stamp = home / "bin/python", home / "installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted} into {home}; it takes a few minutes.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        for requirement in REQUIREMENTS[peer]:
            install = [python, "-m", "pip", "install", "--quiet", requirement]
            subprocess.run(install, check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return python
