"""Li and Haug's study design on simulated patients: MB, MD and BN, before and after CT and MRI."""

import kbdsl

# Their Table 2, on 72 real patients: non-error rate, Q5 and quadratic score.
PAPER = {
    ("imaging", "mb"): (0.639, -1.70, 0.872),
    ("imaging", "md"): (0.611, -3.20, 0.644),
    ("imaging", "bn"): (0.611, 0.91, 0.681),
    (None, "mb"): (0.764, -2.93, 1.299),
    (None, "md"): (0.694, -6.56, 0.580),
    (None, "bn"): (0.722, -1.39, 0.484),
}
PHASES = {"imaging": 1, None: 2}  # None is the complete data

kb = kbdsl.load("renal")
# Their records held 20 findings on average, a quarter of those that this knowledge base has.
patients = kbdsl.simulate(kb, 72, seed=1, unknown=0.75)
study = kbdsl.evaluate(kb, patients, backends=["mb", "md", "bn"], stages=["imaging"])

print(f"{'':12}{'72 simulated patients':>26}{'the paper':>26}")
print(f"{'':12}" + f"{'NER':>8}{'Q5':>7}{'quadratic':>11}" * 2)
for result in study.results:
    ours, theirs = (result.ner, result.q5, result.quadratic), PAPER[result.stage, result.backend]
    columns = "".join(f"{ner:8.3f}{q5:7.2f}{score:11.3f}" for ner, q5, score in (ours, theirs))
    print(f"Phase {PHASES[result.stage]}  {result.backend.upper()} {columns}")

print("\nDo the back ends differ?")
for test in study.comparisons:
    if test.test in ("mcnemar", "anova") and not test.stages:
        p = "undefined" if test.p is None else f"{test.p:.2g}"
        print(f"Phase {PHASES[test.stage]}  {test.test:8} {', '.join(test.backends):11} p = {p}")
