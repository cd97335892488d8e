"""Write screen.csv: a simulated coupling screen of 288 conditions, 20 of them measured."""

import csv
import itertools
import math
import random
from pathlib import Path

# Each level's effect on the log-odds of the yield.
LIGANDS = {"XPhos": 1.1, "SPhos": 0.6, "BrettPhos": 0.9, "dppf": -0.4, "PCy3": -0.1, "PPh3": -1.3}
BASES = {"K3PO4": 0.5, "Cs2CO3": 0.3, "KOAc": -0.6, "DBU": -0.9}
SOLVENTS = {"dioxane": 0.4, "toluene": 0.0, "DMF": -0.5}
TEMPERATURES = {60: -1.2, 80: -0.2, 100: 0.3, 120: -0.1}

rng = random.Random(1)
conditions = list(itertools.product(LIGANDS, BASES, SOLVENTS, TEMPERATURES))
measured = set(rng.sample(conditions, 20))
with Path(__file__).with_name("screen.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["Simulated coupling screen: these are not real measurements"])
    writer.writerow(["run", "ligand", "base", "solvent", "temperature", "yield"])
    for run, condition in enumerate(conditions, start=1):
        ligand, base, solvent, temperature = condition
        odds = math.exp(LIGANDS[ligand] + BASES[base] + SOLVENTS[solvent] + TEMPERATURES[temperature] - 0.4)
        result = max(0.0, 100 * odds / (1 + odds) + rng.gauss(0, 3))
        writer.writerow([run, *condition, f"{result:.1f}" if condition in measured else ""])
