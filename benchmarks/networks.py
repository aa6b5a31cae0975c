"""Seeded noisy-OR networks, written as frames, and cases for them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class NoisyOr:
    priors: np.ndarray  # by disease
    leaks: np.ndarray  # by finding
    strengths: np.ndarray  # diseases × findings; 0 where there is no link

    @classmethod
    def random(cls, diseases, findings, links, *, seed=0, popular=False):
        """With `popular`, a finding's share of the links is proportional to 1 / (rank + 20)."""
        rng = np.random.default_rng(seed)
        shares = 1 / (np.arange(findings) + 20) if popular else np.ones(findings)
        strengths = np.zeros((diseases, findings))
        each = round(links / diseases)
        for row in strengths:
            chosen = rng.choice(findings, each, replace=False, p=shares / shares.sum())
            row[chosen] = rng.uniform(0.05, 0.9, each)
        priors = np.exp(rng.uniform(np.log(0.001), np.log(0.05), diseases))
        return cls(priors, rng.uniform(0.005, 0.05, findings), strengths)

    def declarations(self):
        """The findings as one text, then a text for each disease."""
        factors = 1 - self.priors[:, None] * self.strengths
        absent = (1 - self.leaks) * factors.prod(axis=0)
        yield "".join(f"finding f{j}\n" for j in range(len(self.leaks)))
        for i, prior in enumerate(self.priors):
            rows = []
            for j in np.flatnonzero(self.strengths[i]):
                fpr = 1 - absent[j] / factors[i, j]
                sens = 1 - (1 - fpr) * (1 - self.strengths[i, j])
                rows.append(f"    f{j}  sens {sens:.15g}  fpr {fpr:.15g}\n")
            yield f"disease d{i} {{\n  prior {prior:.15g}\n  frame {{\n{''.join(rows)}  }}\n}}\n"

    def text(self):
        return "\n".join(self.declarations())

    def case(self, present, absent, *, seed=0):
        """A simulated patient with two diseases: half the present findings are theirs."""
        rng = np.random.default_rng(seed)
        linked = self.strengths > 0
        own = np.flatnonzero(linked[rng.choice(len(linked), 2, replace=False)].any(axis=0))
        chosen = list(rng.choice(own, min(present // 2, len(own)), replace=False))
        weights = linked.sum(axis=0).astype(float)
        weights[chosen] = 0
        more = present - len(chosen)
        chosen += list(rng.choice(len(weights), more, replace=False, p=weights / weights.sum()))
        others = rng.permutation(np.setdiff1d(np.arange(len(weights)), chosen))[:absent]
        return {f"f{j}": True for j in chosen} | {f"f{j}": False for j in others}
