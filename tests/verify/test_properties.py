"""The verifier against populations, planted faults, brute force and linear programs."""

import os
import re
from collections import Counter
from itertools import combinations, pairwise, product
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from kbdsl.verify.catalogue import checks
from tests.verify.helpers import codes, errors, lines, marked, reviewed
from tests.verify.worlds import World, counted

seeds = given(st.integers(0, 2**32).map(Random))
many = settings(max_examples=int(os.environ.get("KBDSL_EXAMPLES", "80")))


@many
@seeds
def test_a_counted_knowledge_base_gets_no_error(rng):
    world, bodies = counted(rng)
    assert errors(world.text(bodies)) == []


@many
@seeds
def test_a_planted_chain_gets_one_error_with_just_its_steps(rng):
    world, bodies = counted(rng)
    length = rng.randint(2, 30)
    kinds = ["disease", *rng.choices(["disease", "finding", "rule"], k=length - 1)]
    kinds = [
        "finding" if kind == "rule" and before != "disease" else kind
        for before, kind in pairwise(["", *kinds])
    ]
    names = [f"c{number}" for number in range(length)]
    own = {name: [] for name in names}
    rows = {name: [] for name in names}
    formulas = {name: f"spare_{name}" for name in names}
    for (a, kind), (b, next_kind) in pairwise(zip(names, kinds)):
        if kind == next_kind:
            own[a].append(f"is a {b}  # !")
        elif kind == "disease":
            rows[a].append(f"{b} occurs always  # !")
        elif next_kind == "disease":
            rows[b].append(f"{a} confirms always  # !")
        else:
            formulas[a] = f"{b} and spare_{a}  # !"
    if length == 2 and rows["c0"]:
        rows["c0"] = ["c1 occurs always confirms never  # !"]
    else:
        rows["c0"].append(f"{names[-1]} occurs never  # !")
    declarations = ["finding other", *(f"finding spare_{name}" for name in names)]
    counted_rows = (line.split() for body in bodies.values() for line in body if "occurs" in line)
    certain = ("always", "100%", "never", "0")
    varying = ["other", *(row[0] for row in counted_rows if row[2] not in certain)]
    for name, kind in zip(names, kinds):
        if kind == "disease":  # rows that tie the chain to the counted part, and are not at fault
            rows[name].append(f"{rng.choice(varying)} occurs 0.5")
            own[name] += ["profile {", *rows[name], "}"]
        body = "\n".join([f"{kind} {name} {{", *own[name], "}"])
        declarations.append(f"rule {name} = {formulas[name]}" if kind == "rule" else body)
    rng.shuffle(declarations)
    text = world.text(bodies) + "\n".join(declarations)
    (error,) = errors(text)
    assert (error.code, lines(error)) == ("contradiction", marked(text))


@many
@seeds
def test_the_logical_verdict_is_that_of_brute_force(rng):
    world = World(rng)
    rows, bodies = [], {}
    for disease in world.diseases:
        bodies[disease] = ["profile {"]
        others = [name for name in world.findings + world.diseases if name != disease]
        for name in rng.sample(others, rng.randint(0, 2)):
            occurs = rng.choice([0, 1, 1, 0.5, 0.5])
            confirms = rng.choice([None, None, None, 1, 0.5] if occurs else [None, 0])
            rows.append((disease, name, occurs, confirms))
            more = "" if confirms is None else f" confirms {confirms}"
            bodies[disease].append(f"{name} occurs {occurs}{more}")
        bodies[disease].append("}")

    def obeying(degree, given, then, patients):
        return [
            p for p in patients if degree not in (0, 1) or given not in p or (then in p) == degree
        ]

    def under(rows, confirming=True):
        patients = world.patients
        for disease, name, occurs, confirms in rows:
            patients = obeying(occurs, disease, name, patients)
            if confirming or confirms != 1:
                patients = obeying(confirms, name, disease, patients)
        return patients

    def but_for_its_rows(subject):
        own = [(d, n, 1 if o == 1 else None, None) for d, n, o, _ in rows if n == subject]
        return any(subject in p for p in under([*own, *(r for r in rows if r[1] != subject)]))

    patients = under(rows)
    possible, but_for_confirms = set().union(*patients), set().union(*under(rows, False))
    listed = Counter(name for _, name, _, _ in rows)
    seen = {name for _, name, occurs, confirms in rows if occurs or confirms}
    unseen = {name for name in listed.keys() - seen if listed[name] > 1}
    for name in world.plain:  # parents come first
        if (unseen - possible).intersection(world.parents[name]):
            unseen.add(name)
    consistent = possible.issuperset(world.diseases) and all(
        (name in possible | unseen or not (name in but_for_confirms and but_for_its_rows(name)))
        and (occurs != 0.5 or len({name in p for p in patients if disease in p}) == 2)
        and (confirms != 0.5 or len({disease in p for p in patients if name in p}) == 2)
        for disease, name, occurs, confirms in rows
    )
    found = codes(reviewed(world.text(bodies)))
    assert ("contradiction" not in found) == consistent
    if consistent:
        assert ("impossible-finding" not in found) == possible.issuperset(world.findings)


@many
@seeds
def test_the_numeric_verdict_is_that_of_a_program_over_all_patients(rng):
    names = [f"f{number}" for number in range(5)]
    links = [(b, a) for a, b in combinations(names, 2) if rng.random() < 0.15]
    sets = [rng.sample(names, rng.randint(2, 3)) for _ in range(rng.randint(0, 4))]
    shares = {name: rng.randint(5, 60) / 100 for name in names}
    if rng.random() < 0.4:  # pairs that each fit, so that only their crossing can be at fault
        links, sets = links[:1], rng.sample(list(combinations(names, 2)), rng.randint(3, 6))
        shares = {name: rng.randint(25, 45) / 100 for name in names}
    text = "".join(
        f"finding {name} {{ {'; '.join(f'is a {b}' for a, b in links if a == name)} }}\n"
        for name in names
    )
    text += "".join(f"at most one of {', '.join(members)}\n" for members in sets)
    text += (
        f"disease d {{ profile {{ {'; '.join(f'{n} occurs {s}' for n, s in shares.items())} }} }}"
    )
    patients = [
        has
        for has in (dict(zip(names, bits)) for bits in product((0, 1), repeat=len(names)))
        if all(has[a] <= has[b] for a, b in links)
        if all(sum(has[name] for name in members) <= 1 for members in sets)
    ]
    program = linprog(
        [0] * len(patients),
        A_ub=[[sign * has[name] for has in patients] for name in names for sign in (1, -1)],
        b_ub=[sign * shares[name] + 0.01 for name in names for sign in (1, -1)],
        A_eq=[[1] * len(patients)],
        b_eq=[1],
    )
    assert (errors(text) == []) == program.success


def test_no_mutilation_of_the_tour_is_a_crash(tour):
    rng, words = Random(0), re.split(r"(\s+)", tour.read_text("utf-8"))
    spare = [*words, *["never", "always", "0", "1", "1e-99", "0.999999999999"] * 30]
    for _ in range(many.max_examples):
        changed = list(words)
        for _ in range(rng.randint(1, 6)):
            changed[rng.randrange(len(words))] = rng.choice(spare)
        assert set(codes(reviewed("".join(changed)))) <= checks().keys()
