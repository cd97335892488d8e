"""Each of the twenty examples, with many more replications: python benchmarks/bandits.py [TIMES] [NAME...]"""

import inspect
import runpy
import sys
from pathlib import Path

times, names = int(sys.argv[1]) if sys.argv[1:] else 5, sys.argv[2:]
for script in sorted((Path(__file__).parent.parent / "examples" / "bandits").glob("*.py")):
    if script.stem in names or not names:
        regrets = runpy.run_path(str(script))["regrets"]
        replications = times * inspect.signature(regrets).parameters["replications"].default
        rows = [
            f"{name} {row.regret:.3g} ({row.stderr:.2g})" for name, row in regrets(replications).iterrows()
        ]
        print(f"{script.stem}, {replications:,} replications: {'; '.join(rows)}", flush=True)
