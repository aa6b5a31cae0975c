"""One case of a noisy-OR network in pyAgrum, pgmpy and ProbLog, each with its best set-up.

Unobserved findings are pruned, absent ones are folded into the priors, diseases that no present
finding touches are left out, and each noisy-OR is a chain of nodes with two parents at most.
Each function builds its peer's network and returns the inference, which alone is timed.
"""

import numpy as np


def reduced(network, case):
    """The folded priors of the touched diseases, and each present finding's leak and links."""
    present = [int(name[1:]) for name, value in case.items() if value]
    absent = [int(name[1:]) for name, value in case.items() if not value]
    odds = network.priors / (1 - network.priors) * (1 - network.strengths[:, absent]).prod(axis=1)
    findings = {
        f"f{j}": (
            network.leaks[j],
            {f"d{i}": q for i, q in enumerate(network.strengths[:, j]) if q},
        )
        for j in present
    }
    touched = np.flatnonzero(network.strengths[:, present].any(axis=1))
    return {f"d{i}": odds[i] / (1 + odds[i]) for i in touched}, findings


def chains(findings):
    """Nodes as (name, parents, P(off) for each state of the parents, the first varying slowest)."""
    for finding, (leak, links) in findings.items():
        previous = None
        for number, (disease, q) in enumerate(links.items(), 1):
            name = finding if number == len(links) else f"{finding}_{number}"
            if previous is None:
                yield name, [disease], [1 - leak, (1 - leak) * (1 - q)]
            else:
                yield name, [previous, disease], [1, 1 - q, 0, 0]
            previous = name


def pyagrum(network, case):
    import pyagrum as gum

    priors, findings = reduced(network, case)
    net = gum.BayesNet()
    for name, prior in priors.items():
        net.add(name, 2)
        net.cpt(name).fillWith([1 - prior, prior])
    for name, parents, off in chains(findings):
        net.add(name, 2)
        for parent in reversed(parents):
            net.addArc(parent, name)
        net.cpt(name).fillWith([float(p) for each in off for p in (each, 1 - each)])

    def infer():
        engine = gum.LazyPropagation(net)
        engine.setNumberOfThreads(1)
        engine.setEvidence(dict.fromkeys(findings, 1))
        engine.setTargets(set(priors))
        engine.makeInference()
        return {name: engine.posterior(name)[1] for name in priors}

    return infer


def pgmpy(network, case):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    priors, findings = reduced(network, case)
    nodes = list(chains(findings))
    net = DiscreteBayesianNetwork([(p, name) for name, parents, _ in nodes for p in parents])
    net.add_cpds(*(TabularCPD(name, 2, [[1 - prior], [prior]]) for name, prior in priors.items()))
    for name, parents, off in nodes:
        net.add_cpds(TabularCPD(name, 2, [off, [1 - p for p in off]], parents, [2] * len(parents)))

    def infer():
        engine, seen = VariableElimination(net), dict.fromkeys(findings, 1)
        return {name: engine.query([name], seen, show_progress=False).values[1] for name in priors}

    return infer


def problog(network, case):
    from problog import get_evaluatable
    from problog.program import PrologString

    priors, findings = reduced(network, case)
    lines = [f"{prior:.20f}::{name}. query({name})." for name, prior in priors.items()]
    for finding, (leak, links) in findings.items():
        lines.append(f"{leak:.17f}::{finding}. evidence({finding}).")
        lines += [f"{q:.17f}::{finding} :- {disease}." for disease, q in links.items()]
    program = PrologString("\n".join(lines))

    def infer():
        answers = get_evaluatable().create_from(program).evaluate()
        return {str(term): probability for term, probability in answers.items()}

    return infer


PEERS = {"pyAgrum": pyagrum, "pgmpy": pgmpy, "ProbLog": problog}
