"""The tables. Those with memory import nothing heavy: a job's peak starts at its parent's size."""

#: By name: the module that has a function of this name, and what it measures.
SPEED = {
    "gail": ("imitating", "GAIL on Pendulum, beside imitation's"),
    "airl": ("imitating", "AIRL on Pendulum, beside imitation's"),
    "bc": ("imitating", "BC on Pendulum, beside imitation's"),
    "rl": ("rl", "PPO and SAC, beside Stable-Baselines3's"),
    "update": ("rl", "One update of SAC, beside SBX's and RLtools'"),
    "mce": ("mce", "Exact MCE, beside imitation's"),
    "textbook": ("mce", "Robust MCE, beside the textbook schedule"),
    "rust": ("rust", "Rust's bus records, beside econirl"),
    "scale": ("scale", "Whole commands, up to a million states"),
    "roil": ("scale", "ROIL beside the direct LPs, and on other large models"),
    "loading": ("loading", "Ten million rows, beside polars' bare read"),
    "waiting": ("cores", "A simulator that waits, beside serial stepping"),
    "cores": ("cores", "What a second core brings"),
    "all_algorithms": ("all_algorithms", "Every algorithm, as a command and from Python"),
    "limits": ("limits", "Our speed as a share of the machine's"),
}
SECTIONS = SPEED | {
    "release": ("release", "GAIL's time, beside the checkout in --baseline"),
    "mismatch": ("tabular", "Robust MCE's scores, and its choice of α"),
    "fragments": ("tabular", "MCE's weights from episodes of three steps"),
    "toy_text": ("tabular", "MCE on FrozenLake, CliffWalking and Taxi"),
    "roil_c": ("tabular", "roil_c's scores from few samples"),
    "estimated": ("estimated", "Weights and intervals from a log alone"),
    "pendulum": ("sampled", "GAIL and BC on pendulum.npz, from one episode and from all"),
    "endings": ("sampled", "GAIL where episodes end"),
    "rewards": ("sampled", "RE-IRL, AIRL and sampled MCE"),
    "learners": ("sampled", "The steps that GAIL needs with PPO and with SAC"),
    "transfer": ("sampled", "Retraining on a recovered reward in another world"),
    "opponent": ("sampled", "What the opponent does in a simulator"),
    "control": ("control", "Default settings on other people's experts"),
    "mujoco": ("control", "Default settings on the built-in MuJoCo experts"),
    "figures": ("figures", "The presets: their tables, and the plots in docs/figures"),
}
