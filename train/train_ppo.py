"""Train MaskablePPO from a config, then measure it. Short, so that you can read and copy it.

python train/train_ppo.py bistrio-quick --out runs/quick
"""

import argparse
import sys

import ludi_train
from ludi_arena import evaluate
from ludi_envs import LudiError
from ludi_envs.configs import read_assignments
from ludi_train.config import load_config
from ludi_train.run_folder import agent_spec


def main() -> None:
    parser = argparse.ArgumentParser(description="Train MaskablePPO from a config.")
    parser.add_argument("config", help="a YAML file, or the name of a shipped config")
    parser.add_argument("--out", required=True, metavar="DIR", help="a new run folder")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--resume", action="store_true", help="go on from what --out holds")
    arguments = parser.parse_args()

    overrides = read_assignments(arguments.set)
    run = ludi_train.train(arguments.config, arguments.out, overrides, resume=arguments.resume)

    # The run folder is an agent spec.
    config = load_config(run / "config.yaml")
    result = evaluate(config.make_game(), agent_spec(run.absolute(), config), regret=False)
    print(f"{run}: mean return {result['mean']:.3f}, with random play in any other seat")


if __name__ == "__main__":
    try:
        main()
    except (LudiError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt as stop:
        sys.exit(str(stop) or "stopped")
