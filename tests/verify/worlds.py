"""Random vocabularies with their meaning written out in plain Python, and their patients."""

from itertools import product

WORDS = {
    "almost never": 0.02,
    "very seldom": 0.17,
    "seldom": 0.32,
    "medium": 0.67,
    "often": 0.82,
    "very often": 0.97,
    "almost always": 1,
}


class World:
    """`patients` holds every set of names that the declarations allow."""

    def __init__(self, rng, findings=3, diseases=3):
        plain = [f"f{n}" for n in range(findings)]
        self.diseases = [f"d{n}" for n in range(diseases)]
        self.parents = {
            name: [other for other in names[:n] if rng.random() < 0.25]
            for names in (plain, self.diseases)
            for n, name in enumerate(names)
        }
        self.plain, self.lines = plain, []
        low, other_low, start, end, high = (rng.randint(1, 3) for _ in range(5))
        end += start
        self.lines += [
            "finding sex { one of f, m }",
            f"finding x {{ term low to {low} when sex.f; term low to {other_low} when sex.m",
            f"  term mid from {start - 1}..{start + 1} to {end}; term high from {high} }}",
        ]
        self.findings = [*plain, "sex.f", "sex.m", "x.low", "x.mid", "x.high"]
        rules = {}
        for name in ("r0", "r1"):
            text, rules[name] = expression(rng, self.findings, 2)
            self.lines.append(f"rule {name} = {text}")
            self.findings.append(name)
        self.sets = []
        for names in (plain, self.diseases, self.diseases, self.findings):
            if rng.random() < 0.3:
                members, whole = rng.sample(names, rng.randint(2, 3)), rng.random() < 0.3
                self.sets.append((set(members), whole))
                self.lines.append(
                    f"{'exactly' if whole else 'at most'} one of {', '.join(members)}"
                )

        self.patients = []
        free = plain + self.diseases
        for sex, x, *bits in product("fm", range(7), *[(0, 1)] * len(free)):
            has = {name for name, bit in zip(free, bits) if bit} | {f"sex.{sex}"}
            terms = {
                "x.low": x < (low if sex == "f" else other_low),
                "x.mid": start <= x < end,
                "x.high": x >= high,
            }
            has |= {name for name, holds in terms.items() if holds}
            for name, holds in rules.items():
                has |= {name} if holds(has) else set()
            if all(has.issuperset(self.parents[name]) for name in has.intersection(free)) and all(
                whole <= len(members & has) <= 1 for members, whole in self.sets
            ):
                self.patients.append(has)

    def text(self, bodies):
        """The knowledge base, with more statements in the bodies of its findings and diseases."""
        lines = list(self.lines)
        for name, parents in self.parents.items():
            body = [*(f"is a {parent}" for parent in parents), *bodies.get(name, ())]
            keyword = "disease" if name in self.diseases else "finding"
            lines += [f"{keyword} {name} {{", *body, "}"]
        return "\n".join(lines) + "\n"


def expression(rng, names, depth):
    """A rule's text, and a function that evaluates it."""
    if not depth or rng.random() < 0.3:
        name = rng.choice(names)
        return name, lambda has: name in has
    texts, tests = zip(*(expression(rng, names, depth - 1) for _ in range(rng.randint(2, 4))))
    count = rng.randint(1, len(texts) - 1)
    text, holds = rng.choice(
        [
            (f"(not {texts[0]})", lambda values: not values[0]),
            (f"({' and '.join(texts)})", all),
            (f"({' or '.join(texts)})", any),
            (f"at least {count} of ({', '.join(texts)})", lambda values: sum(values) >= count),
            (f"at most {count} of ({', '.join(texts)})", lambda values: sum(values) <= count),
        ]
    )
    return text, lambda has: holds([test(has) for test in tests])


def degree(rng, count, total):
    """A counted share as an author might write it. Only none and all become 0 and 1."""
    if count in (0, total):
        return rng.choice(["always", "100%"] if count else ["never", "0"])
    rounded = min(0.99, max(0.01, round(count / total, 2)))
    word = next(word for word, top in WORDS.items() if rounded <= top)
    return rng.choice([f"{count}/{total}", str(rounded), word])


def counted(rng):
    """A world, and bodies with every number counted from one population of it."""
    while True:
        world = World(rng)
        kinds = rng.sample(world.patients, min(len(world.patients), rng.randint(4, 25)))
        people = [has for has in kinds for _ in range(rng.choice([1, 1, 3, 40]))]
        if all(any(disease in has for has in people) for disease in world.diseases):
            break

    def share(name, group):
        return degree(rng, sum(name in has for has in group), len(group))

    having = {n: [has for has in people if n in has] for n in world.findings + world.diseases}
    seen = [name for name in having if having[name]]
    bodies = {name: [f"base rate {share(name, people)}"] for name in world.plain}
    categories = {parent for disease in world.diseases for parent in world.parents[disease]}
    for disease in world.diseases:
        ill, others = having[disease], [has for has in people if disease not in has]
        bodies[disease] = body = [f"prior {share(disease, people)}"] if others else []
        body.append("profile {")
        body += [f"{name} occurs never" for name in having if name not in seen]
        for name in seen:
            if name != disease and rng.random() < 0.7:
                body.append(
                    f"{name} occurs {share(name, ill)} confirms {share(disease, having[name])}"
                )
        body.append("}")
        if others and disease not in categories and rng.random() < 0.5:
            listed = ["sex.f", "sex.m", "x.mid", "r0", *world.plain]
            if sum(len(members & set(listed)) > 1 for members, _ in world.sets):
                listed = world.plain[:1]  # a frame cannot take sets that overlap
            rows = [f"{n} sens {share(n, ill)} fpr {share(n, others)}" for n in listed if n in seen]
            body += ["frame {", *rows, "}"]
    return world, bodies
