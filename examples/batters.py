"""Who should bat: a veteran whose average is known, or a rookie who has had three turns?

The figures are made up. Run with a file name ending in .svg to draw the tree.
"""

import sys
from pathlib import Path

import optlearn as ol

batters = ol.beliefs.BetaBernoulli(alpha=[36, 1], beta=[64, 2])  # hits and outs: .360 and .333
names = ["veteran", "rookie"]

tree = ol.decision_tree(batters, horizon=3, labels=names)
print(tree.text(best_only=True))
print(
    f"\nStart with the {names[tree.root.best[0]]}: a hit would make him the better bet for the other turns."
)

print("\nturns  expected hits  first up  tree nodes  belief states")
for turns in range(1, 7):
    solved = ol.decision_tree(batters, turns)
    first = names[solved.root.best[0]]
    print(f"{turns:5}  {solved.value:13.4f}  {first:8}  {solved.nodes:10,}  {solved.states:13,}")

if len(sys.argv) > 1:
    Path(sys.argv[1]).write_text(tree.svg(), encoding="utf-8")
